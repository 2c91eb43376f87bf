use std::fs;

use pidesk_e2e::{Home, assert_contains, window::Window};
use pidesk_scripted::{JevRequest, JevTurn, Request, ScriptedJev, ScriptedModel, Turn};
use serde_json::json;

use crate::gateway;

const EXPECTED_VALUE: &str = r#"python3 - <<'PY'
import json
value = lambda card: float(card["fields"]["amount_usd"]) * card["answers"]["closes"]["noul"]
best = max(json.load(open("/mnt/pidesk/board.json")), key=value)
print(f"best: #{best['card']} at ${value(best):,.0f}")
PY"#;

/// By stage, so that the best deal is not simply the largest.
fn judge(request: &JevRequest) -> JevTurn {
    let closes = match request.state["stage"].as_str() {
        Some("Contract") => 0.9,
        Some("Negotiation") => 0.6,
        _ => 0.1,
    };
    JevTurn::ok().noul("closes", closes).noul("replies", 0.64)
}

/// The answer repeats what Python printed, so it is right only if the whole chain is.
fn agent(request: &Request) -> Turn {
    let replies = json!({"type": "noul", "instructions": "Will they reply this week?"});
    let mut lines = request.tool_results().into_iter().flat_map(str::lines);
    let best = lines.find_map(|line| line.strip_prefix("best: ")).unwrap_or("nothing");
    match request.results_since_user() {
        0 => Turn::tool("deal_board", json!({"sort": "jev.closes", "descending": true})),
        1 => Turn::bash(EXPECTED_VALUE),
        2 => Turn::tool("jev_decide", json!({"state": best, "questions": {"replies": replies}})),
        3 => Turn::tool("write", json!({"path": "email.md", "content": format!("Re: {best}\n")})),
        _ => Turn::text(format!("Chase {best} expected, then card 1. There is no #99.")),
    }
}

#[test]
fn the_sample_is_scored_by_itself_and_the_answer_cites_its_cards() {
    let (jev, model) = (ScriptedJev::start(judge), ScriptedModel::start(agent));
    let home = Home::new().with_env(model.env()).with_env(gateway(&jev));
    let id = home.new_session(&[]);
    let window = Window::open(&home);
    window.press("Board");
    window.inspect("board-empty");
    window.press("Load the sample");
    window.wait_for_text(".board-status", "25 fictional cards");
    window.wait_for_text(".board-status", "Unscored");
    window.wait_for_text(".board-run", "25 cards to score");
    window.wait_for_text(".board-sent", "amount_usd");
    window.inspect("board-unscored");
    window.press("← Conversation");
    assert_eq!(jev.request_count(), 0);

    window.ask("Which deals should I chase?");
    window.wait_for_text(".answer", "Chase #18 at $105,600 expected");
    window.wait_for(".turn-end");
    assert_eq!(window.texts(".step .tool"), ["deal_board", "bash", "jev_decide", "write"]);
    assert_contains(&window.text(".step .bar"), "64%");
    let calls_by = |consumer| {
        jev.requests().iter().filter(|call| call.consumer.as_deref() == Some(consumer)).count()
    };
    assert_eq!(["pidesk-board", "pidesk-gate", "pidesk-tool"].map(calls_by), [25, 1, 1]);
    let email = fs::read_to_string(home.workspace(&id).join("email.md")).unwrap();
    assert_eq!(email, "Re: #18 at $105,600\n");
    window.press("Board");
    window.wait_for_text(".board-status", "25 scored");
    window.wait_for(".card-row progress");
    window.inspect("board-scored");
    window.fill("Filter", "closes > 50%");
    let likely = jev
        .requests()
        .iter()
        .filter(|it| ["Contract", "Negotiation"].iter().any(|stage| it.state["stage"] == *stage))
        .count();
    window.wait_for_count(".card-stretch .card-row", likely);
    window.press("Cards");
    window.wait_for_count(".card-tile", likely);
    window.inspect("board-tiles");
    window.press("← Conversation");

    assert_eq!(window.texts(".answer [data-card]"), ["#18", "card 1"]);
    window.click(".answer [data-card='18']");
    window.wait_for_text("dialog", "Rookhaven Logistics");
    assert_contains(&window.text("dialog .bars"), "60%");
    window.inspect("board-card");
    window.press("Close");

    // An older answer still leads to the cards that it spoke of.
    window.press("Board");
    window.press("Import…");
    window.choose_path("Import a board", &home.write("other.csv", "name\nOnly\n"));
    window.wait_for_text(".board-status", "1 card from other.csv");
    window.press("← Conversation");
    window.press("card 1");
    window.wait_for_text("dialog", "Alder Quay Freight");
}

#[test]
fn the_board_imports_edits_runs_sorts_filters_and_exports() {
    let jev = ScriptedJev::start(|request| match request.state["name"].as_str() {
        Some("Ash") => JevTurn::ok().noul("late", 0.2),
        Some("<b>Birch</b>") => JevTurn::ok().noul("late", 0.7),
        Some("=Cedar") => JevTurn::ok().noul("late", 0.9),
        _ => JevTurn::firewall(),
    });
    let home = Home::new().with_env(jev.env());
    home.new_session(&[]);
    let file = home.write("a.csv", "Trees\n\nname\nAsh\n<b>Birch</b>\n=Cedar\nDogwood\n");
    let window = Window::open(&home);
    window.press("Board");
    window.press("Import…");
    window.choose_path("Import a board", &file);
    window.wait_for_text("dialog", "could hold the column names");
    window.inspect("board-import");
    window.fill("Header row", "3");
    window.press("Import");
    window.wait_for_count(".card-stretch .card-row", 4);

    window.press("Questions…");
    window.inspect("board-questions");
    window.press("Remove question 1");
    window.fill("Name", "is late");
    window.press("Yes or no");
    window.fill("Question", "Is it late?");
    window.press("Save");
    window.wait_for_text("dialog", "cannot name a question");
    window.fill("Name", "late");
    window.press("Save");
    window.wait_for_count("dialog", 0);
    window.press("Run");
    window.wait_for_text(".board-status", "3 scored · 1 failed");
    assert_eq!(
        json!(jev.requests()[0].questions),
        json!({"late": {"type": "noul", "instructions": "Is it late?"}})
    );
    window.wait_for_text(".card-row", "failed");
    window.press("Retry");
    pidesk_e2e::wait_until("the failed card alone", || jev.request_count() == 5);

    window.press("Sort by late");
    window.fill("Filter", "jev.late > 0.5");
    assert_eq!(
        window.wait_for_count(".card-stretch .card-row > :nth-child(2)", 2),
        ["=Cedar", "<b>Birch</b>"]
    );
    window.inspect("board-filtered");
    window.press("Export CSV…");
    window.choose_path("Export the board", &home.path("out.csv"));
    let csv = pidesk_e2e::wait_for("the export", || fs::read_to_string(home.path("out.csv")).ok());
    let expected =
        "\u{feff}#,name,jev.status,jev.late\n3,'=Cedar,scored,0.9\n2,<b>Birch</b>,scored,0.7\n";
    assert_eq!(csv.replace('"', ""), expected);
}

#[test]
fn a_huge_board_scrolls_sorts_and_totals_in_a_small_page_without_jev() {
    let home = Home::new();
    let id = home.new_session(&[]);
    home.write(
        "big.csv",
        (1..=100_000).fold("name,amount\n".to_owned(), |csv, row| {
            csv + &format!("n{row},{}.25\n", row % 1000)
        }),
    );
    home.cli(&["board", "import", &id, "big.csv"]).succeeded();
    let window = Window::open(&home);
    let is_small = "document.querySelectorAll('*').length < 3000";
    window.press("Board");
    window.wait_for_text(".board-totals", "49,975,000.00");
    assert_contains(&window.text(".board-run"), "Without Jev the board still sorts");
    window.wait_for_text(".board-run button", "Sign in with OpenRouter");
    window.script("document.querySelector('.board-cards .long-list').scrollTop = 1e9", &[]);
    window.wait_for_text(".card-stretch", "n100000");
    window.wait_until(is_small);
    window.inspect("board-huge");
    window.press("Sort by amount");
    window.wait_until("document.querySelector('.card-stretch .card-row')?.dataset.card == 999");
    window.fill("Filter", "amount >= 999");
    window.wait_for_text(".board-totals", "99,925.00");
    window.wait_until(is_small);
}

#[test]
fn hidden_and_unticked_columns_never_reach_jev() {
    let jev = ScriptedJev::start(|_| JevTurn::ok());
    let home = Home::new().with_env(jev.env());
    home.new_session(&[]);
    let mut book = rust_xlsxwriter::Workbook::new();
    let rows = [
        ["Name", "Salary", "Email"],
        ["A", "high", "a@example.invalid"],
        ["B", "low", "b@example.invalid"],
    ];
    book.add_worksheet()
        .write_row_matrix(0, 0, rows)
        .and_then(|it| it.set_column_hidden(1)?.set_row_hidden(2))
        .unwrap();
    book.save(home.path("staff.xlsx")).unwrap();
    let window = Window::open(&home);
    window.press("Board");
    window.press("Import…");
    window.choose_path("Import a board", &home.path("staff.xlsx"));
    window.wait_for_text(".board-notes", "the hidden column \"Salary\"");
    window.wait_for_text(".board-sent", "Name, Email.");
    window.press("Leave some out…");
    window.press("Email");
    window.inspect("board-columns");
    window.press("Save");
    window.wait_for_text(".board-sent", "Left out: Email.");
    window.inspect("board-hidden");
    window.press("Run");
    window.wait_for_text(".board-status", "1 scored");
    assert_eq!(
        jev.requests().iter().map(|it| it.state.clone()).collect::<Vec<_>>(),
        [json!({"Name": "A"})]
    );

    window.press("Import again with what is hidden…");
    window.choose_path("Import a board", &home.path("staff.xlsx"));
    window.wait_for_text(".board-sent", "Name, Salary. Left out: Email.");
    window.wait_for_count(".card-stretch .card-row", 2);
}
