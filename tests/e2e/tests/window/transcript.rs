//! Reading a long conversation.

use pidesk_e2e::{Home, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

fn list(limit: u32) -> Turn {
    Turn::tool("ls", json!({"limit": limit})).with_text("Looking.")
}

#[test]
fn routine_steps_fold_and_what_went_wrong_does_not() {
    let mut turns: Vec<_> = (1..=5).map(list).collect();
    turns.extend([
        Turn::bash("echo fine"),
        Turn::bash("exit 3"),
        list(6),
        Turn::bash("rm -rf /"),
        Turn::text("Done."),
    ]);
    let model = ScriptedModel::in_order(turns);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.ask("Find out why the nightly export of the invoices has been failing since Tuesday");
    window.wait_for(".turn-end");

    window.inspect("folded");
    assert_eq!(window.texts(".step .badge"), ["exit 3", "blocked"]);
    assert_eq!(window.texts(".step").len(), 3);
    assert_eq!(window.text("h1"), "Find out why the nightly export of the invoices has been…");

    window.press("6 steps: 5 reads, 1 command");
    window.wait_for_count(".step", 9);
}

#[test]
fn text_is_found_in_rows_that_are_folded_or_not_on_screen() {
    let model = ScriptedModel::start(|request| match request.position() {
        2 => Turn::bash("seq 90; echo Nee''dle in the output"),
        step @ ..40 => list(step as u32 + 1),
        _ => Turn::text("No needle is left."),
    });
    let home = Home::new().with_env(model.env());
    home.set_settings("[limits]\nmax_steps = 100");
    let id = home.new_session(&[]);
    home.cli(&["ask", "--session", &id, "Look"]).succeeded();
    let window = Window::open(&home);
    window.wait_for_text(".answer", "No needle");

    window.shortcut("ctrl+f");
    window.fill("Find in the conversation", "NEEDLE");
    window.wait_for_text(".find", "2 of 2");
    window.wait_for_text(".row.spot", "No needle");
    window.press("Earlier match");
    window.wait_for_text(".row.spot .terminal", "Needle in the output");
    window.wait_until("[...CSS.highlights.get('found')].join() == 'Needle'");
    window.inspect("find");
    window.fill("Find in the conversation", "absent");
    window.wait_for_text(".find", "Not found");
}

#[test]
fn a_toast_stays_with_its_session() {
    let home = Home::new();
    home.new_session(&["--ephemeral"]);
    let window = Window::open(&home);
    window.shortcut("ctrl+r");
    window.wait_for_text(".toast.bad", "keeps no checkpoints");
    window.shortcut("ctrl+n");
    window.wait_for_count(".toast", 0);
}
