//! A turn under way: streaming, stopping, failing and carrying on.

use std::fs;

use pidesk_e2e::{Home, assert_contains, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

#[test]
fn a_stream_is_stopped_and_a_failure_is_retried() {
    let model = ScriptedModel::in_order([
        Turn::text("So far so good").stall(),
        Turn::error(429, "slow down").header("retry-after", "50"),
        Turn::error(402, "out of credit"),
        Turn::text("Finished.").usage(1_200, 34).cost(0.02),
    ]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);

    window.ask("Start");
    window.wait_for_text(".answer", "So far so good");
    assert_eq!(window.text(".working"), "Pi is working…");
    window.ask("And then this");
    window.wait_for_text(".queued", "And then this");
    window.ask("!!echo private");
    window.wait_for_text(".queued", "echo private");
    window.inspect("working");
    window.press("Stop");
    window.wait_for_count(".working", 0);
    window.wait_for_text(".cut", "So far so good");
    assert_eq!(window.wait_for_text("#prompt", "And then this"), "And then this");
    window.wait_for_text(".toast", "Not run: !!echo private");
    window.press("Dismiss");

    window.press("Send");
    window.wait_for_text("#transcript .callout.warn", "starts in");
    window.shortcut("ctrl+period");
    window.wait_for_count(".turn-end", 2);

    window.ask("Once more");
    window.wait_for_text("#transcript [role=alert]", "out of credit");
    window.wait_for_text(".session", "failed");
    window.inspect("failed");
    window.press("Try again");
    window.wait_for_text(".turn-end", "1,234 tokens · $0.02");
    assert_contains(&window.text(".answer"), "Finished.");
    assert_contains(&window.text("#chip-spend"), "$0.02");
}

#[test]
fn live_output_shows_and_a_killed_turn_goes_on_without_running_twice() {
    let model = ScriptedModel::steps([
        Turn::bash("echo once >> count; echo started; sleep 600"),
        Turn::text("Carried on."),
    ]);
    let home = Home::new().with_env(model.env());
    home.set_settings("[limits]\ncommand_seconds = 25\n");
    let window = Window::open(&home);
    window.ask("Count");
    window.wait_for_text(".tail", "started");
    window.press("Keep running");
    window.wait_for_count(".working .actions", 0);
    window.inspect("running");

    let window = Window::open_on(window.kill(), &home);
    window.wait_for_text(".answer", "Carried on.");
    assert_contains(&window.text(".step-line"), "interrupted");
    let count = home.workspace(&window.session()).join("count");
    assert_eq!(fs::read_to_string(count).unwrap(), "once\n");
}

#[test]
fn a_turn_that_meets_the_step_limit_is_continued() {
    let list = || Turn::tool("ls", json!({}));
    let model = ScriptedModel::in_order([list(), list(), Turn::text("Enough.")]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.shortcut("ctrl+comma");
    window.press("Limits");
    window.fill("Steps per turn", "2");
    window.press("Save");
    window.wait_for_text(".toast", "Settings saved");

    window.ask("Look around");
    window.wait_for_text("#transcript .callout.warn", "step limit of 2");
    assert_eq!(model.requests().len(), 2);
    window.press("Continue");
    window.wait_for_text(".answer", "Enough.");
}

#[test]
fn a_long_turn_lists_its_first_file_when_it_is_opened_again() {
    let write = Turn::tool("write", json!({"path": "early.txt", "content": ""}));
    let listings = (1..=30).map(|limit| Turn::tool("ls", json!({"limit": limit})));
    let steps: Vec<_> = [write].into_iter().chain(listings).chain([Turn::text("Done.")]).collect();
    let model = ScriptedModel::steps(steps);
    let home = Home::new().with_env(model.env());
    home.cli(&["ask", "Go"]).succeeded();
    Window::open(&home).wait_for_text(".produced", "early.txt");
}
