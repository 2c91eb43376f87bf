use pidesk_e2e::{assert_contains, of_kind, wait_until};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{Desk, gateway, results, score_ticket, ticket};

fn calling(arguments: impl IntoIterator<Item = Value>) -> ScriptedModel {
    let calls = arguments.into_iter().map(|arguments| Turn::tool("deal_board", arguments));
    ScriptedModel::steps_per_ask(calls.chain([Turn::text("Chase #1.")]).collect::<Vec<_>>())
}

fn cards_in(result: &str) -> Vec<Value> {
    result.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn numbers_in(result: &str) -> Vec<u64> {
    cards_in(result).iter().filter_map(|card| card["card"].as_u64()).collect()
}

/// Each `board` entry's event and run.
fn board_events(entries: &[Value]) -> Value {
    let boards = of_kind(entries, "board").into_iter();
    boards.map(|entry| json!([entry["event"], entry["board"]["run"]["id"]])).collect()
}

#[test]
fn the_first_ask_starts_a_run_and_each_ask_records_the_latest() {
    let jev = ScriptedJev::start(score_ticket);
    let model = calling([json!({"sort": "jev.needs_action", "descending": true, "limit": 2})]);
    let desk = Desk::new(gateway(&jev).into_iter().chain(model.env())).with_tickets(5);
    let entries = desk.ask();
    assert_eq!(board_events(&entries), json!([["run_ended", 1], ["asked", 1]]));
    let result = results(&entries)[0];
    assert_eq!(numbers_in(result), [5, 4]);
    assert_eq!(cards_in(result)[0]["answers"]["needs_action"]["noul"], 0.005);
    assert_contains(result, "Shown: 2 of 5 matching cards. Go on with offset 2.");
    assert!(jev.requests().iter().all(|call| call.consumer.as_deref() == Some("pidesk-board")));
    assert_contains(
        &model.requests()[0].system(),
        "one-sentence recommendation, and cite each card",
    );

    assert_eq!(board_events(&desk.ask()), json!([["asked", 1]]));
    assert_eq!(jev.request_count(), 5);
    desk.home.write("late.json", r#"{"needs_action": {"type": "noul", "instructions": "Late?"}}"#);
    desk.board("questions", &["late.json"]).succeeded();
    desk.board("run", &[]).succeeded();
    let entries = desk.ask();
    assert_eq!(board_events(&entries), json!([["asked", 2]]));
    assert_contains(results(&entries)[0], "Late?");
}

#[test]
fn with_no_scores_the_model_is_told_to_state_a_formula() {
    let refusing = ScriptedJev::in_order([JevTurn::error(401, "bad key")]);
    for (jev, state) in [(None, "unscored"), (Some(refusing.env()), "Jev refused the key")] {
        let (model, has_jev) = (calling([json!({})]), jev.is_some());
        let desk = Desk::new(jev.into_iter().flatten().chain(model.env())).with_tickets(2);
        let entries = desk.ask();
        assert_contains(results(&entries)[0], state);
        let answers: Value =
            cards_in(results(&entries)[0]).iter().map(|card| card["answers"].clone()).collect();
        assert_eq!(answers, json!([{}, {}]));
        let request = &model.requests()[0];
        assert_contains(
            &request.system(),
            "rank by a formula over the fields, and state the formula",
        );
        assert_eq!(request.tools().contains(&"jev_decide"), has_jev);
    }
}

#[test]
fn without_a_board_there_is_no_board_tool() {
    let model = calling([json!({})]);
    assert_contains(results(&Desk::new(model.env()).ask())[0], "has no board");
    assert!(!model.requests()[0].tools().contains(&"deal_board"));
}

#[test]
fn a_large_board_comes_in_pages_that_fit_and_miss_no_card() {
    let model = ScriptedModel::start(|request| {
        let Some(page) = request.last_tool_result() else {
            return Turn::tool("deal_board", json!({"limit": 9999, "filter": null}));
        };
        match page
            .rsplit_once("offset ")
            .and_then(|(_, n)| n.trim_end_matches('.').parse::<u64>().ok())
        {
            Some(offset) => Turn::tool("deal_board", json!({"limit": 9999, "offset": offset})),
            None => Turn::text("Done."),
        }
    });
    let desk = Desk::new(model.env());
    desk.home
        .write("long.csv", format!("notes\n{}", format!("{}\n", "x".repeat(9_000)).repeat(100)));
    desk.board("import", &["long.csv"]).succeeded();
    let entries = desk.ask();
    let pages = results(&entries);
    assert!(pages.len() > 1 && pages.iter().all(|page| page.len() < 25_000));
    assert!(pages.iter().flat_map(|page| numbers_in(page)).eq(1..=100));
}

#[test]
fn a_wrong_query_says_how_to_mend_it() {
    let model = calling([
        json!({"sort": "value"}),
        json!({"filter": ["amount"]}),
        json!({"page": 2}),
        json!({"filter": ["amount >= 2000"]}),
    ]);
    let entries = Desk::new(model.env()).with_tickets(3).ask();
    let results = results(&entries);
    assert_contains(results[0], "no column `value`; it has #, id, amount");
    assert_contains(results[1], "COLUMN OP VALUE");
    assert_contains(results[2], "unknown field `page`, expected one of `filter`");
    assert_eq!(numbers_in(results[3]), [1, 2]);
}

#[test]
fn an_ask_that_is_killed_during_its_run_finishes_both() {
    let first = std::sync::Once::new();
    let jev = ScriptedJev::start(move |request| {
        let mut turn = score_ticket(request);
        if ticket(request) == Some(3) {
            first.call_once(|| turn = JevTurn::hang());
        }
        turn
    });
    let model = calling([json!({})]);
    let desk = Desk::new(jev.env().into_iter().chain(model.env())).with_tickets(3);
    let asking = desk.home.start_cli(&["ask", "--session", &desk.id, "Which first?"]);
    wait_until("two scores", || {
        desk.board("show", &[]).stdout.contains("2 scored") && jev.request_count() == 3
    });
    asking.kill();
    assert_eq!(desk.home.cli(&["resume", &desk.id]).succeeded().stdout, "Chase #1.\n");
    assert_contains(results(&desk.home.entries(&desk.id))[0], "3 scored by jev-1.14.0 in run 1");
    assert_eq!(jev.request_count(), 4);
}

#[test]
fn scores_of_earlier_questions_are_made_anew_or_called_old() {
    let (jev, model) = (ScriptedJev::start(score_ticket), calling([json!({})]));
    let desk = Desk::new(jev.env().into_iter().chain(model.env())).with_tickets(2);
    let change = |desk: &Desk, text: &str| {
        desk.home.write(
            "new.json",
            json!({"needs_action": {"type": "noul", "instructions": text}}).to_string(),
        );
        desk.board("questions", &["new.json"]).succeeded();
    };
    desk.board("run", &[]).succeeded();
    change(&desk, "Late?");
    assert_eq!(board_events(&desk.ask()), json!([["run_ended", 2], ["asked", 2]]));

    change(&desk, "Early?");
    let desk = Desk { home: desk.home.with_env(jev.env().map(|(name, _)| (name, ""))), ..desk };
    assert_contains(results(&desk.ask())[0], "the questions have changed since");
    assert_contains(
        &model.requests().pop().unwrap().system(),
        "never present the answers as current",
    );
}

#[test]
fn an_answer_is_filtered_as_its_card_shows_it() {
    let jev = ScriptedJev::start(|request| match ticket(request) {
        Some(1) => {
            JevTurn::ok().noul("needs_action", 0.617).score("urgency", &[0.45, 0.0, 0.0, 0.55])
        }
        Some(2) => JevTurn::ok().noul("needs_action", 0.5).score("urgency", &[0.0, 0.1, 0.9, 0.0]),
        _ => JevTurn::ok().noul("needs_action", 0.07).score("urgency", &[1.0, 0.0, 0.0, 0.0]),
    });
    let desk = Desk::new(jev.env()).with_tickets(3);
    desk.board("run", &[]).succeeded();
    for (filter, cards) in [
        ("needs_action > 50%", &[1][..]),
        ("needs_action = 62%", &[1]),
        ("needs_action <= 7%", &[3]),
        ("urgency = Today", &[1]),
        ("urgency >= this week", &[1, 2]),
        ("urgency > 1.8", &[2]),
    ] {
        let shown = desk.board("show", &["--json", "--filter", filter]).succeeded().json();
        let numbers: Vec<_> =
            shown.as_array().unwrap().iter().filter_map(|it| it["card"].as_u64()).collect();
        assert_eq!(numbers, cards, "{filter}");
    }
}
