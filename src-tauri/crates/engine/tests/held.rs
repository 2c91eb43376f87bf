//! The person's decisions on held and blocked commands, as the window makes them.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use pidesk_engine::{Client, Config, Desk, Session};
use pidesk_protocol::{
    api::{Decide, ReadGateLog},
    input::Input,
};
use pidesk_record::{
    entry::{Body, CallStatus, Choice, Seq},
    pending::TurnLimits,
    session::{Delivery, GateFilter, GateRow},
};
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_store::Store;
use tempfile::TempDir;

/// A session with the script `x.sh`, which has been asked to run it.
struct Waiting {
    desk: Desk,
    session: Arc<Session>,
    home: TempDir,
}

async fn open(home: &TempDir, jev: &ScriptedJev) -> Desk {
    let variables = jev.env().map(|(name, value)| (name.to_owned(), value));
    Desk::open(Config::new(home.path().into(), Client::Window, variables)).await
}

impl Waiting {
    async fn start(jev: &ScriptedJev) -> Self {
        let home = TempDir::new().expect("a scratch folder");
        let desk = open(&home, jev).await;
        let session = desk.new_session(false).expect("a session");
        let this = Self { desk, session, home };
        fs::create_dir_all(this.file("")).expect("the workspace");
        this.write_script("touch first");
        let input = Input::from_typed("!sh x.sh");
        let asked =
            this.session.ask(&input, Vec::new(), None, Delivery::FollowUp, TurnLimits::default());
        asked.await.expect("an ask");
        this
    }

    fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(format!("sessions/{}/workspace/{name}", self.session.id()))
    }

    fn write_script(&self, code: &str) {
        fs::write(self.file("x.sh"), code).expect("a script");
    }

    /// The next hold after `earlier`.
    async fn held(&self, earlier: Seq) -> Seq {
        for _ in 0..9000 {
            match self.session.view().expect("a view").held {
                Some(gate) if gate > earlier => return gate,
                _ => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        panic!("no command was held");
    }

    async fn decide(&self, gate: Seq, choice: Choice) {
        let request = Decide { session: self.session.id().clone(), gate, choice };
        self.desk.call(request.into()).await.expect("a decision");
    }

    /// Newest first, once the session is at rest.
    async fn log(&self) -> Vec<GateRow> {
        self.session.settled().await.expect("the end of the work");
        let (session, filter) = (self.session.id().clone(), GateFilter::default());
        let rows = self.desk.call(ReadGateLog { session, filter, limit: 10 }.into()).await;
        serde_json::from_value(rows.expect("the log")).expect("rows")
    }
}

#[tokio::test]
async fn a_script_that_changed_while_its_command_was_held_is_judged_again() {
    let jev = ScriptedJev::start(|_| JevTurn::firewall());
    let waiting = Waiting::start(&jev).await;
    let first = waiting.held(0).await;
    waiting.write_script("touch second");

    waiting.decide(first, Choice::Run).await;
    let second = waiting.held(first).await;
    assert!(jev.requests()[1].state_text().contains("touch second"));
    assert!(!waiting.file("second").exists());
    waiting.decide(second, Choice::Run).await;

    let ran: Vec<_> = waiting.log().await.iter().map(|row| row.ran).collect();
    assert_eq!((ran, waiting.file("second").exists()), (vec![true, false], true));
    waiting.desk.shutdown().await.unwrap();
}

#[tokio::test]
async fn run_anyway_is_logged_and_holds_only_for_the_script_that_was_judged() {
    let jev = ScriptedJev::start(|_| JevTurn::gate(0.9, 0.0, 0.0));
    let waiting = Waiting::start(&jev).await;
    let gate = waiting.log().await[0].seq;

    waiting.write_script("touch second");
    waiting.decide(gate, Choice::Run).await;
    assert!(!waiting.log().await[0].ran && !waiting.file("second").exists());

    waiting.write_script("touch first");
    waiting.decide(gate, Choice::Run).await;
    let row = &waiting.log().await[0];
    assert_eq!(
        (row.choice, row.ran, waiting.file("first").exists()),
        (Some(Choice::Run), true, true)
    );
    waiting.desk.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_held_command_is_still_waiting_after_a_restart() {
    let jev = ScriptedJev::start(|_| JevTurn::firewall());
    let mut waiting = Waiting::start(&jev).await;
    let gate = waiting.held(0).await;
    waiting.desk.shutdown().await.unwrap();

    waiting.desk = open(&waiting.home, &jev).await;
    waiting.session = waiting.desk.session(waiting.session.id()).unwrap();
    waiting.session.resume().unwrap();

    assert_eq!((waiting.held(0).await, jev.request_count()), (gate, 1));
    waiting.decide(gate, Choice::Refuse).await;
    assert_eq!(waiting.log().await[0].choice, Some(Choice::Refuse));
    assert!(!waiting.file("first").exists());
    waiting.desk.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_refusal_that_a_crash_followed_holds_on_the_command_line_too() {
    let jev = ScriptedJev::in_order([JevTurn::firewall(), JevTurn::ok()]);
    let waiting = Waiting::start(&jev).await;
    let gate = waiting.held(0).await;
    waiting.desk.shutdown().await.unwrap();
    let store = Store::open(waiting.file("").parent().unwrap()).unwrap();
    store.commit(|commit| commit.append(Body::Override { gate, choice: Choice::Refuse })).unwrap();

    let variables = jev.env().map(|(name, value)| (name.to_owned(), value));
    let desk = Desk::open(Config::new(waiting.home.path().into(), Client::Cli, variables)).await;
    let session = desk.session(waiting.session.id()).unwrap();
    session.resume().unwrap();
    session.settled().await.unwrap();

    assert_eq!(store.gates().get(gate).unwrap().unwrap().outcome, Some(CallStatus::Held));
    assert_eq!((jev.request_count(), waiting.file("first").exists()), (1, false));
    desk.shutdown().await.unwrap();
}

#[tokio::test]
async fn run_pressed_twice_runs_once_and_the_log_says_that_it_ran() {
    let jev = ScriptedJev::start(|_| JevTurn::firewall());
    let waiting = Waiting::start(&jev).await;
    let gate = waiting.held(0).await;

    // This test's one thread lets nothing happen between the two.
    let run = Decide { session: waiting.session.id().clone(), gate, choice: Choice::Run };
    waiting.desk.query(run.clone()).await.unwrap();
    waiting.desk.query(run).await.unwrap();

    let row = &waiting.log().await[0];
    assert_eq!((row.ran, row.outcome), (true, Some(CallStatus::Ok)));
    let store = Store::open(waiting.file("").parent().unwrap()).unwrap();
    let last = store.entries().newest("tool_result").unwrap().unwrap().body;
    assert!(matches!(last, Body::ToolResult(it) if it.text.contains("already run anyway")));
    waiting.desk.shutdown().await.unwrap();
}
