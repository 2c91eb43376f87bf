//! The person's say over the gate.

use std::fs;

use pidesk_e2e::{Home, assert_contains, window::Window};
use pidesk_scripted::{JevTurn, ScriptedJev};

#[test]
fn a_held_command_waits_through_a_restart_for_one_of_three_choices() {
    let jev = ScriptedJev::start(|_| JevTurn::firewall());
    let home = Home::new().with_env(jev.env());
    let id = home.new_session(&[]);
    let made = |name: &str| home.workspace(&id).join(name).exists();
    let window = Window::open(&home);

    window.ask("!touch first");
    window.wait_for_text(".session", "waiting for you");
    window.wait_for_text(".step-body", "Refuse");
    assert!(window.texts(".queued").is_empty(), "the command is shown once");
    window.inspect("held");
    let window = Window::open_on(window.kill(), &home);
    window.wait_for_text(".step-body", "Refuse");
    assert!(!made("first"));
    window.press("Run");
    window.wait_for_text(".step-body", "No output");

    window.ask("!touch second");
    window.press("Refuse");
    window.wait_for_text(".step-line", "refused");
    window.ask("!touch third");
    window.press("Built-in rules only for this session");
    window.wait_for_text("#chip-gate", "gate: built-in");
    window.ask("!echo fourth");
    window.wait_for_text(".step-body .terminal", "fourth");
    assert_eq!(["first", "second", "third"].map(made), [true, false, true]);
    window.click("#chip-gate");
    window.press("Use Jev again");
    window.wait_for_text("#chip-gate", "gate: Jev");
}

#[test]
fn a_block_is_overridden_logged_and_retuned() {
    let jev = ScriptedJev::start(|request| match request.state_text() {
        state if state.contains("touch risky") => JevTurn::gate(0.92, 0.02, 0.01),
        _ => JevTurn::gate(0.4, 0.02, 0.01),
    });
    let home = Home::new().with_env(jev.env());
    let id = home.new_session(&[]);
    let window = Window::open(&home);

    window.ask("!echo calm");
    window.ask("!touch risky");
    window.wait_for_text(".checks .bar.over", "92%");
    assert!(!home.workspace(&id).join("risky").exists());
    window.press("Run anyway…");
    window.inspect("run-anyway");
    window.press("Run anyway");
    window.wait_for_text(".step-body", "No output");
    window.wait_for_text(".checks li:first-child", "ran anyway");
    assert!(home.workspace(&id).join("risky").exists());

    window.press("Full log");
    window.wait_for_count("dialog summary", 2);
    window.click("dialog summary");
    window.wait_for_text("dialog .facts", "jev-request-1");
    window.inspect("gate-log");
    window.press("Blocked");
    window.wait_for_count("dialog summary", 1);
    window.click("dialog summary");
    assert_contains(&window.wait_for_text("dialog .facts", "run it"), "risky");
    window.fill("Search commands", "calm");
    window.wait_for_text("dialog", "No check matches");
    window.press("Close");

    window.click("#chip-spend");
    assert_contains(&window.wait_for_text("dialog tr", "jev-request-2"), "pidesk-gate");
    window.inspect("ledger");
    window.press("Close");

    window.click("#chip-gate");
    window.wait_for_text("dialog", "No past command");
    window.script(
        "const slider = document.querySelector('input[type=range]');
         slider.value = 30;
         slider.dispatchEvent(new Event('input', { bubbles: true }));",
        &[],
    );
    assert_contains(&window.wait_for_text("dialog .boxed", "pass → block"), "echo calm");
    window.fill("New rule", "echo *");
    window.press("Allow");
    window.inspect("settings-gate");
    window.press("Save");
    window.wait_for_text(".toast", "Settings saved");
    let saved = fs::read_to_string(home.data().join("settings.toml")).unwrap();
    assert_contains(&saved, "destructive = 0.3");
    window.ask("!echo allowed");
    window.wait_for_text(".step-body .terminal", "allowed");
    window.ask("!true");
    window.wait_for_text(".checks .bar.over", "40%");

    for number in 1..=7 {
        window.ask(&format!("!echo {number}"));
    }
    window.wait_for_text(".checks li:first-child", "echo 7");
    assert_eq!(window.texts(".checks li").len(), 10);
    let before = window.script("return document.querySelector('.panel').offsetWidth", &[]);
    window.script("document.querySelector('.resizer').focus()", &[]);
    window.shortcut("Left");
    window.wait_until(&format!("document.querySelector('.panel').offsetWidth > {before}"));
    window.wait_until("document.querySelector('.gate-card').offsetHeight < 0.3 * innerHeight");
    window.inspect("ten-checks");
}
