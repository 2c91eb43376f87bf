use std::{
    collections::HashSet,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use parking_lot::Mutex;
use pidesk_board::{
    run::{Scoring, estimate},
    select, stored,
};
use pidesk_jev::JevClient;
use pidesk_protocol::board::CardQuery;
use pidesk_record::{
    board::{Card, Run, RunEnding},
    jev::{Answer, Question},
    session::Spend,
};
use pidesk_scripted::{JevRequest, JevTurn, ScriptedJev};
use pidesk_settings::{JevRoute, JevSettings};
use tokio_util::sync::CancellationToken;

use crate::Session;

const CONCURRENCY: usize = 4;

fn numbered(count: u64) -> String {
    (1..=count).fold("id,kind\n".into(), |csv, id| format!("{csv}{id},ticket\n"))
}

fn id(request: &JevRequest) -> u64 {
    request.state["id"].as_str().unwrap().parse().unwrap()
}

/// A probability that tells which card it was given for.
fn answer(request: &JevRequest) -> JevTurn {
    JevTurn::ok().noul("needs_action", id(request) as f64 / 1000.0)
}

fn client(server: &ScriptedJev) -> JevClient {
    let route = Some(JevRoute::JevGateway);
    let settings = JevSettings { route, base_url: server.base_url(), ..JevSettings::default() };
    JevClient::new(&settings, Some("key".into())).unwrap()
}

impl Session {
    async fn run_until(&self, server: &ScriptedJev, stop: &CancellationToken) -> Run {
        let (jev, board, store) = (client(server), self.board(), &self.store);
        let cards = stored::unscored(store, &board, jev.model()).unwrap();
        let run = store.commit(|commit| stored::begin_run(commit, &board, jev.model())).unwrap();
        let scoring =
            Scoring { jev: &jev, questions: &board.questions, concurrency: CONCURRENCY, stop };
        let save = |batch| store.commit(|commit| stored::save(commit, run, &batch));
        let ending = scoring.score(cards, save).await.unwrap();
        store.commit(|commit| stored::end_run(commit, run, &ending)).unwrap().run.unwrap()
    }

    async fn run(&self, server: &ScriptedJev) -> Run {
        self.run_until(server, &CancellationToken::new()).await
    }

    fn cards(&self) -> Vec<Card> {
        select(&self.store, &self.board(), &CardQuery::default()).unwrap().cards
    }
}

#[tokio::test]
async fn rate_limits_lose_no_card_and_repeat_none() {
    let refused = Mutex::new(HashSet::new());
    let server = ScriptedJev::start(move |request| {
        match id(request).is_multiple_of(3) && refused.lock().insert(id(request)) {
            true => JevTurn::rate_limited(Duration::from_millis(5)),
            false => answer(request),
        }
    });
    let session = Session::with(numbered(60));
    let (board, jev) = (session.board(), client(&server));
    let unscored = stored::unscored(&session.store, &board, jev.model()).unwrap();
    let expected = estimate(&jev, &board.questions, &unscored);
    let run = session.run(&server).await;

    assert_eq!(
        (run.scored, run.ending, server.request_count()),
        (60, Some(RunEnding::Finished), 80)
    );
    for card in session.cards() {
        let own = Answer::Noul { noul: card.card as f64 / 1000.0 };
        assert_eq!(card.answers.get("needs_action"), Some(&own));
    }
    assert_eq!(server.requests()[0].consumer.as_deref(), Some("pidesk-board"));
    assert_eq!(session.store.ledger().after(0, 999).unwrap().len(), 80);
    assert!((session.store.get::<Spend>().unwrap().cost_usd - run.cost_usd).abs() < 1e-9);
    assert!(expected.calls == 60 && (expected.cost_usd / run.cost_usd - 1.0).abs() < 0.1);
}

#[tokio::test]
async fn nothing_is_sent_during_the_wait_that_jev_asks_for() {
    let wait = Duration::from_millis(300);
    let server = ScriptedJev::in_order([JevTurn::rate_limited(wait), JevTurn::ok()]);
    assert_eq!(Session::with(numbered(1)).run(&server).await.scored, 1);
    let requests = server.requests();
    assert!(requests[1].arrived - requests[0].arrived >= wait);
}

#[tokio::test]
async fn only_what_changed_is_paid_for() {
    let (server, session) = (ScriptedJev::start(answer), Session::with(numbered(3)));
    session.run(&server).await;
    assert_eq!((session.run(&server).await.scored, server.request_count()), (3, 3));

    session.import("kind,id\nticket,3\nbug,2\nticket,1\nbug,2\n");
    assert_eq!((session.run(&server).await.scored, server.request_count()), (4, 4));
    assert_eq!(session.cards()[0].answers.get("needs_action"), Some(&Answer::Noul { noul: 0.003 }));

    let (board, spam) = (session.board().id, [("spam", Question::noul("Is it spam?"))].into());
    session.store.commit(|commit| stored::set_questions(commit, board, &spam)).unwrap();
    assert!(session.cards()[0].answers.get("urgency").is_some(), "until the next run");
    assert_eq!((session.run(&server).await.scored, server.request_count()), (4, 7));
    assert_eq!(session.cards()[0].answers.len(), 1);
}

#[tokio::test]
async fn a_failed_card_is_marked_and_tried_by_the_next_run() {
    static MENDED: AtomicBool = AtomicBool::new(false);
    let server = ScriptedJev::start(|request| match id(request) {
        _ if MENDED.load(SeqCst) => answer(request),
        2 => JevTurn::firewall(),
        3 => JevTurn::error(500, "oops"),
        4 => JevTurn::ok().noul("needs_action", 1.5),
        _ => answer(request),
    });
    let session = Session::with(numbered(5));
    let run = session.run(&server).await;
    assert_eq!((run.scored, run.failed, run.ending), (2, 3, Some(RunEnding::Finished)));
    for (card, cause) in session.cards()[1..].iter().zip(["firewall", "oops", "outside 0 to 1"]) {
        assert!(
            card.answers.is_empty() && card.error.as_ref().unwrap().contains(cause),
            "{card:?}"
        );
    }
    MENDED.store(true, SeqCst);
    let before = server.request_count();
    let run = session.run(&server).await;
    assert_eq!((run.scored, run.failed, server.request_count() - before), (5, 0, 3));
}

#[tokio::test]
async fn a_fault_that_is_not_the_cards_ends_the_run_early() {
    for (turn, cause) in [
        (JevTurn::error(401, "no"), "refused the key"),
        (JevTurn::error(400, "unknown model"), "unknown model"),
        (JevTurn::error(503, "down").header("retry-after-ms", "1"), "unavailable"),
        (JevTurn::rate_limited(Duration::from_secs(3600)), "try again in 3600 s"),
    ] {
        let server = ScriptedJev::in_order([turn]);
        let run = Session::with(numbered(500)).run(&server).await;
        assert!(
            matches!(&run.ending, Some(RunEnding::Failed(why)) if why.contains(cause)),
            "{run:?}"
        );
        assert!(server.request_count() < 50, "{cause}: {}", server.request_count());
    }
}

#[tokio::test]
async fn a_stop_keeps_what_was_answered_and_outwaits_no_call() {
    let stop = CancellationToken::new();
    let stopper = stop.clone();
    let server = ScriptedJev::start(move |request| {
        if id(request) != 10 {
            return answer(request);
        }
        stopper.cancel();
        JevTurn::hang()
    });
    let session = Session::with(numbered(500));
    let stopped = session.run_until(&server, &stop).await;
    assert!(stopped.ending == Some(RunEnding::Stopped) && (6..499).contains(&stopped.scored));

    let again = ScriptedJev::start(answer);
    assert_eq!(session.run(&again).await.scored, 500);
    assert_eq!(again.request_count() as u64, 500 - stopped.scored);
}
