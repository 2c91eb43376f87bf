//! Typing.

use std::fs;

use pidesk_e2e::{
    Home, assert_contains, wait_until,
    window::{TAB, UP, Window},
};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

const PASTE: &str = "
    const input = document.getElementById('prompt');
    input.value = arguments[0];
    input.dispatchEvent(new Event('input', { bubbles: true }));";

/// Returns whether the composer left the key to the input method.
const CONFIRM_COMPOSITION: &str = "
    const event = { key: 'Enter', bubbles: true, cancelable: true, ...arguments[0] };
    return document.getElementById('prompt').dispatchEvent(new KeyboardEvent('keydown', event));";

#[test]
fn completion_history_long_pastes_and_the_draft() {
    let model = ScriptedModel::steps_per_ask([Turn::text("Noted.")]);
    let home = Home::new().with_env(model.env());
    home.write("project/src/parser.py", "");
    home.write(
        "project/.pi/prompts/review.md",
        "---\ndescription: Look it over\n---\nReview $1.\n",
    );
    let id = home.new_session(&["--project", "project"]);
    let window = Window::open(&home);

    window.type_keys("/rev");
    window.wait_for_text("#completions", "Look it over");
    window.type_keys(&format!("{TAB}@pars"));
    window.wait_for_text("#completions", "src/parser.py");
    window.inspect("completion");
    window.type_keys(TAB);
    assert_eq!(window.text("#prompt"), "/review @src/parser.py ");
    window.ask("");
    window.wait_for_count(".turn-end", 1);
    assert_contains(model.requests()[0].last_user_text(), "Review @src/parser.py.");

    window.type_keys("one");
    window.shortcut("shift+Return");
    window.wait_for_text("#prompt", "\n");
    for composing in [json!({"isComposing": true}), json!({"keyCode": 229})] {
        assert_eq!(window.script(CONFIRM_COMPOSITION, &[composing]), true);
    }
    window.ask("two");
    window.wait_for_count(".turn-end", 2);
    assert_eq!(model.requests()[1].last_user_text(), "one\ntwo");
    window.type_keys(UP);
    window.wait_for_text("#prompt", "one\ntwo");

    let long = "word ".repeat(20_100);
    window.script(PASTE, &[long.as_str().into()]);
    window.wait_for_text(".composer .note", "100,500/100,000");
    window.inspect("too-long");
    window.press("Attach it as a file");
    let mention = window.wait_for_text("#prompt", "@");
    let file = home.workspace(&id).join(mention.trim().trim_start_matches('@'));
    assert_eq!(fs::read_to_string(file).unwrap(), long);

    window.type_keys("unsent");
    let draft = window.text("#prompt");
    let log = home.session_folder(&id).join("session.db-wal");
    wait_until("the draft to be saved", || {
        String::from_utf8_lossy(&fs::read(&log).unwrap()).contains("unsent")
    });
    let window = Window::open_on(window.kill(), &home);
    window.wait_for_text("#prompt", &draft);
}

#[test]
fn only_a_single_bang_reaches_the_model() {
    let model = ScriptedModel::steps([Turn::text("Seen.")]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.ask("!echo shared-$((6 * 7))");
    window.ask("!!echo private-$((6 * 7))");
    window.ask("What did I run?");
    window.wait_for(".turn-end");
    assert_eq!(window.texts(".step-body .terminal"), ["shared-42", "private-42"]);
    let sent = model.requests()[0].body_text();
    assert_contains(&sent, "shared-42");
    assert!(!sent.contains("private-"), "{sent}");
}

#[test]
fn the_example_of_a_block_is_blocked() {
    let home = Home::new();
    let window = Window::open(&home);
    window.press("Done");
    window.press("Watch the gate block");
    window.wait_for_text("#prompt", "!rm");
    window.wait_for_text(".event", "sample-sales.csv");
    window.press("Send");
    window.wait_for_text(".checks li", "blocked");
    assert!(home.containers(&window.session()).is_empty());
}
