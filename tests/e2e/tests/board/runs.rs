use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use pidesk_e2e::{assert_contains, of_kind, wait_until};
use pidesk_scripted::{JevTurn, ScriptedJev};
use serde_json::json;

use crate::{Desk, score_ticket, ticket};

/// The default of `board_concurrency`.
const AT_ONCE: usize = 8;

/// Answers the first 20 tickets, and of the others only a second request.
fn stalling() -> ScriptedJev {
    let seen = parking_lot::Mutex::new(std::collections::HashSet::new());
    ScriptedJev::start(move |request| match ticket(request) {
        Some(id @ 21..=28) if seen.lock().insert(id) => JevTurn::hang(),
        _ => score_ticket(request),
    })
}

#[test]
fn without_jev_the_board_loads_and_says_that_it_is_unscored() {
    let desk = Desk::new([]);
    desk.board("show", &[]).failed_with("has no board");
    desk.home.write("a.csv", "\u{feff}Q3 deals;\r\n;\r\nname;zip\r\n\"Zoë\r\nLtd\";00501\r\n");
    let imported = desk.board("import", &["a.csv"]).succeeded();
    assert_eq!(imported.stdout, "1 card from a.csv, unscored\n");
    assert_contains(&imported.stderr, "Left out row 1 (\"Q3 deals\")");
    let cards = [json!({"card": 1, "fields": {"name": "Zoë\nLtd", "zip": "00501"}, "answers": {}})];
    assert_eq!(desk.cards(), cards);

    desk.board("run", &[]).failed_with("Jev is not set up");
    desk.home.write("bad.csv", "name\n\"open\n");
    desk.board("import", &["bad.csv"]).failed_with("row 2 has a quote");
    assert_eq!(desk.cards(), cards);
}

#[test]
fn edited_questions_are_estimated_run_filtered_and_exported() {
    let jev = ScriptedJev::start(|request| {
        JevTurn::ok().noul("late", ticket(request).unwrap_or(0) as f64 / 10.0)
    });
    let desk = Desk::new(jev.env()).with_tickets(4);
    desk.home.write(
        "bad.json",
        r#"{"size": {"type": "score", "instructions": "?", "criteria": ["S"]}}"#,
    );
    desk.board("questions", &["bad.json"]).failed_with("a score needs 2 to 10 levels");
    desk.home.write("late.json", r#"{"late": {"type": "noul", "instructions": "Is it late?"}}"#);
    desk.board("questions", &["late.json"]).succeeded();
    assert_contains(
        &desk.board("run", &["--estimate"]).succeeded().stdout,
        "4 cards to score, about $0.0001",
    );
    assert_eq!(jev.request_count(), 0);

    assert_contains(&desk.board("run", &[]).succeeded().stdout, "4 scored by jev-1.14.0 in run 1");
    assert_eq!(desk.cards()[2]["answers"], json!({"late": {"type": "noul", "noul": 0.3}}));
    desk.board("show", &["--filter", "jev.late > 0.2", "--sort", "amount", "--csv", "out.csv"])
        .succeeded();
    let csv = fs::read_to_string(desk.home.path("out.csv")).unwrap();
    assert_eq!(
        csv,
        "\u{feff}#,id,amount,jev.status,jev.late\n4,4,\"1,000\",scored,0.4\n3,3,\"2,000\",scored,0.3\n"
    );

    let seq = desk.home.entries(&desk.id).len().to_string();
    let fork = desk.home.cli(&["fork", &desk.id, &seq]).succeeded().stdout;
    let fork = Desk { id: fork.trim().into(), home: desk.home };
    assert_contains(&fork.board("run", &[]).succeeded().stdout, "4 scored");
    assert_eq!(jev.request_count(), 4);
}

#[test]
fn a_killed_run_is_resumed_and_repeats_only_the_calls_that_were_out() {
    let jev = stalling();
    let desk = Desk::new(jev.env()).with_tickets(40);
    let running = desk.home.start_cli(&["board", "run", &desk.id]);
    wait_until("every place to be taken", || jev.request_count() == 20 + AT_ONCE);
    running.kill();
    assert_contains(&desk.board("show", &["--limit", "1"]).succeeded().stdout, "20 scored");
    assert_eq!(desk.home.cli(&["sessions", "--json"]).json()[0]["status"], "interrupted");

    desk.home.cli(&["resume", &desk.id]).succeeded();
    for (id, card) in (1..=40).zip(desk.cards()) {
        assert_eq!(card["answers"]["needs_action"]["noul"], f64::from(id) / 1000.0);
    }
    assert_eq!(jev.request_count(), 40 + AT_ONCE);
    let entries = desk.home.entries(&desk.id);
    let run = &of_kind(&entries, "board")[1]["board"]["run"];
    assert_eq!((&run["id"], &run["ending"]), (&json!(1), &json!("finished")));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_run_and_the_next_one_goes_on() {
    let jev = stalling();
    let desk = Desk::new(jev.env()).with_tickets(40);
    let running = desk.home.start_cli(&["board", "run", &desk.id]);
    wait_until("every place to be taken", || jev.request_count() == 20 + AT_ONCE);
    running.signal(rustix::process::Signal::INT);
    assert_contains(&running.finish().failed_with("was stopped").stdout, "20 scored");
    desk.home.cli(&["resume", &desk.id]).succeeded();
    assert_eq!(jev.request_count(), 20 + AT_ONCE);
    assert_contains(&desk.board("run", &[]).succeeded().stderr, "20 cards to score");
}

#[test]
fn a_failed_card_says_why_and_is_retried() {
    static REFUSED: AtomicBool = AtomicBool::new(false);
    let jev = ScriptedJev::start(|request| match ticket(request) {
        Some(2) if !REFUSED.swap(true, SeqCst) => JevTurn::firewall(),
        _ => score_ticket(request),
    });
    let desk = Desk::new(jev.env()).with_tickets(3);
    desk.board("run", &[]).failed_with("some cards failed");
    let failed = desk.board("show", &["--filter", "jev.status = failed"]).succeeded().stdout;
    assert_contains(&failed, "#2\n  id: 2\n  amount: 2,000\n  failed: a firewall");
    desk.board("run", &[]).succeeded();
    assert_eq!((desk.cards()[1].get("error"), jev.request_count()), (None, 4));
}

#[test]
fn a_run_past_the_budget_does_not_start() {
    let jev = ScriptedJev::start(score_ticket);
    let desk = Desk::new(jev.env()).with_tickets(100);
    desk.home.set_settings("[limits]\nsession_cost_usd = 0.001\n");
    desk.board("run", &[]).failed_with("$0.0010 of the budget is left");
    assert_eq!(jev.request_count(), 0);
}
