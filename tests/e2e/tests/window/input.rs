//! Text stays text in the composer, a loop can be continued, and settings arrive from their file.

use pidesk_e2e::{
    Home, of_kind,
    window::{UP, Window},
};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

#[test]
fn a_pasted_returned_or_recalled_prompt_is_never_run() {
    let model = ScriptedModel::in_order([Turn::text("So far").stall(), Turn::text("Read.")]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.ask("Start");
    window.wait_for_text(".answer", "So far");

    let _clipboard = window.paste("UTF8_STRING", &home.write("copied", "!important: touch ran"));
    window.wait_for_text(".composer .note", "22/100,000");
    window.inspect("pasted");
    window.press("Send");
    window.wait_for_text(".queued", "!important");
    window.press("Stop");
    window.wait_for_text("#prompt", "!important");
    window.press("Send");
    window.wait_for_count(".turn-end", 2);
    window.shortcut("ctrl+l");
    window.type_keys(UP);
    window.wait_for_text("#prompt", "!important");
    window.press("Send");
    window.wait_for_count(".turn-end", 3);

    let entries = home.entries(&window.session());
    assert!(of_kind(&entries, "gate").is_empty());
    assert_eq!(model.requests()[2].last_user_text(), "!important: touch ran");
}

#[test]
fn a_loop_is_stopped_and_continued() {
    let model = ScriptedModel::start(|request| match request.position() {
        ..21 => Turn::tool("read", json!({"path": "absent.txt"})),
        _ => Turn::text("Done."),
    });
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);

    window.ask("Go");
    window.wait_for_text("#transcript .callout.warn", "loop");
    window.inspect("loop");
    window.press("Continue");

    window.wait_for_text(".answer", "Done.");
}

#[test]
fn a_limit_that_is_raised_in_the_file_reaches_the_composer() {
    let model = ScriptedModel::steps([Turn::text("Read.")]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.wait_for_text(".composer .note", "0/100,000");

    home.set_settings("[limits]\nprompt_chars = 9000");

    window.wait_for_text(".composer .note", "0/9,000");
}
