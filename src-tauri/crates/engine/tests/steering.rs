//! Messages that are typed while a turn runs. Only the owner's process can send them.

use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use pidesk_engine::{Client, Config, Desk, Session};
use pidesk_protocol::input::Input;
use pidesk_record::{pending::TurnLimits, session::Delivery};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::Notify;

/// A turn whose first reply is held back until `release` is dropped.
struct PausedTurn {
    model: ScriptedModel,
    session: Arc<Session>,
    release: mpsc::Sender<()>,
    _home: TempDir,
}

fn prompt(text: &str) -> Input {
    Input::Prompt(text.into())
}

impl PausedTurn {
    async fn start() -> Self {
        let (release, released) = mpsc::channel();
        let (released, asked) = (Mutex::new(released), Arc::new(Notify::new()));
        let arrived = asked.clone();
        let model = ScriptedModel::start(move |request| {
            if request.position() > 0 {
                return Turn::text("Answered.");
            }
            arrived.notify_one();
            let _ = released.lock().recv();
            Turn::tool("ls", json!({})).and_tool("ls", json!({}))
        });
        let home = TempDir::new().expect("a scratch folder");
        let variables = model.env().map(|(name, value)| (name.to_owned(), value));
        let desk = Desk::open(Config::new(home.path().into(), Client::Cli, variables)).await;
        let session = desk.new_session(false).expect("a session");
        let turn = Self { model, session, release, _home: home };
        turn.send("first", Delivery::FollowUp).await;
        asked.notified().await;
        turn
    }

    async fn send(&self, text: &str, delivery: Delivery) {
        self.session
            .ask(&prompt(text), Vec::new(), None, delivery, TurnLimits::default())
            .await
            .expect("an ask");
    }
}

#[tokio::test]
async fn steering_arrives_after_the_results_and_a_follow_up_after_the_answer() {
    let turn = PausedTurn::start().await;
    turn.send("later", Delivery::FollowUp).await;
    turn.send("steer", Delivery::Steer).await;
    let queued = turn.session.view().unwrap().queued;
    assert_eq!(
        queued.into_iter().map(|job| job.input).collect::<Vec<_>>(),
        ["later", "steer"].map(prompt)
    );

    drop(turn.release);
    turn.session.settled().await.unwrap();

    let requests = turn.model.requests();
    let said = requests[2].messages().iter().map(|message| match message.role.as_str() {
        "user" => message.text.as_str(),
        role => role,
    });
    assert_eq!(
        said.collect::<Vec<_>>(),
        ["first", "assistant", "tool", "tool", "steer", "assistant", "later"]
    );
    assert_eq!(requests.len(), 3);
}

#[tokio::test]
async fn stop_hands_back_what_was_queued_and_sends_none_of_it() {
    let turn = PausedTurn::start().await;
    turn.send("steer", Delivery::Steer).await;
    turn.send("!later", Delivery::FollowUp).await;

    assert_eq!(turn.session.stop().unwrap(), ["steer", "!later"].map(prompt));
    turn.session.settled().await.unwrap();

    assert_eq!(turn.model.request_count(), 1);
    assert!(turn.session.view().unwrap().queued.is_empty());
}
