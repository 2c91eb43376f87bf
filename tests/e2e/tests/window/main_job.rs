//! Ask, judge, run, keep.

use std::fs;

use pidesk_e2e::{assert_contains, of_kind, wait_until, window::Window};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, demo};
use serde_json::Value;

use crate::{TOTAL, with_sales};

#[test]
fn a_question_is_answered_from_the_container_and_survives_a_kill() {
    let model = ScriptedModel::start(demo);
    let jev = ScriptedJev::start(|request| {
        JevTurn::gate(if request.state_text().contains("rm -rf") { 0.96 } else { 0.03 }, 0.02, 0.01)
    });
    let (home, id) = with_sales(&model);
    let home = home.with_env(jev.env());
    let window = Window::open(&home);
    assert_eq!(window.session(), id);
    assert_eq!(window.text("#chip-sandbox"), "sandbox stopped");
    assert_eq!(window.text("#chip-gate"), "gate: Jev");

    window.ask(TOTAL);
    window.wait_for(".turn-end");
    assert_contains(&window.text(".answer"), "totals 13,793.25 over 12 rows");
    assert_contains(&window.text(".answer table"), "5,218.40");
    assert_contains(&window.text(".step-line"), "safe 97%");
    assert_eq!(window.text(".thinking"), "Thinking", "thinking starts folded");
    window
        .wait_for_text(".checks [title='safe 97% · remote_exec 2% · exfiltration 1%']", "safe 97%");
    window.wait_for_text("#chip-sandbox", "sandbox running");
    assert_eq!(window.text("#chip-model"), ScriptedModel::LISTED);
    assert_eq!(home.containers(&id).len(), 1);

    window.ask("Delete everything in the workspace.");
    window.wait_for_count(".turn-end", 2);
    window.wait_for_text(".checks li:first-child", "blocked");
    assert_eq!(window.texts(".checks .badge"), ["blocked", "ran"]);
    assert_contains(&window.text(".checks li:first-child"), "destructive");
    assert!(home.workspace(&id).join("sales.csv").is_file());
    window.inspect("main-job");

    window.press("Export");
    window.inspect("export");
    let entries = home.entries(&id);
    assert_eq!(window.wait_for("dialog .digest"), entries.last().unwrap()["hash"]);
    let exported = |button: &str| -> Vec<Value> {
        let file = home.path(&button.replace(' ', "-"));
        window.press(button);
        window.choose_path("Export", &file);
        wait_until("the export", || file.is_file());
        let text = fs::read_to_string(file).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    assert_eq!(of_kind(&exported("Transcript as JSONL"), "user")[0]["text"], TOTAL);
    let log = exported("Gate log as JSONL");
    assert_eq!([&log[0]["ran"], &log[1]["ran"]], [true, false]);

    let shown = window.texts(".row");
    let window = Window::open_on(window.kill(), &home);
    assert_eq!(window.session(), id);
    assert_eq!(window.wait_for_count(".row", shown.len()), shown);
    wait_until("the dead app's container to go", || home.containers(&id).is_empty());

    window.press("New session");
    window.wait_for(".welcome h2");
    let other = window.session();
    assert_ne!(other, id);
    assert!(window.texts(".row, .checks li").is_empty());
    window.ask("!ls | wc -l");
    assert_eq!(window.wait_for(".step-body .terminal"), "0");
    assert_eq!(home.containers(&other).len(), 1);
    window.quit();
    wait_until("quitting to remove the container", || home.containers(&other).is_empty());
}
