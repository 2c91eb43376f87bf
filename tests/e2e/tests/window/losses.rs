//! A loss is noticed and restored, and a block says why.

use std::fs;

use pidesk_e2e::{Home, assert_contains, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

fn with_letters(home: Home) -> (Home, String) {
    for name in ["bank", "council", "insurer"] {
        home.write(
            &format!("office/letters/{name}.txt"),
            format!("What we agreed with the {name}.\n"),
        );
    }
    let id = home.new_session(&["--project", "office"]);
    (home, id)
}

#[test]
fn a_loss_is_shown_everywhere_and_restored_with_later_work_kept() {
    let model = ScriptedModel::steps([
        Turn::bash("cd letters; for f in *; do mv $f \"$(stat -c %Y .. | cut -c1).txt\"; done"),
        Turn::tool("write", json!({"path": "index.md", "content": "Later work\n"})),
        Turn::text("The letters are named by date."),
    ]);
    let (home, id) = with_letters(Home::new().with_env(model.env()));
    let read = |path: &str| fs::read_to_string(home.workspace(&id).join(path)).ok();
    let window = Window::open(&home);

    window.ask("Name the letters by date");
    window.wait_for_text(".step-line", "lost 2 files");
    window.wait_for_text(".step-body .loss", "letters/bank.txt (deleted)");
    window.wait_for_text(".gate-card .loss", "letters/bank.txt and 1 more");
    window.wait_for_text(".checks", "loss");
    window.wait_for_text(".conversation .loss", "is not restored");
    window.inspect("loss");
    window.press("Review");
    window.wait_for_text(".review .loss", "letters/bank.txt");
    window.inspect("loss-review");
    window.press("Apply 5 files");
    window.wait_for_text("dialog", "letters/council.txt (deleted)");
    window.inspect("loss-apply");
    window.press("Cancel");
    window.press("← Conversation");
    assert!(home.path("office/letters/bank.txt").exists() && read("letters/bank.txt").is_none());

    window.press_in(".step-body", "Restore");

    window.wait_for_text(".step-body", "Restored letters/bank.txt, letters/council.txt.");
    window.wait_for_count(".loss", 0);
    window.inspect("loss-restored");
    assert_eq!(read("letters/bank.txt").as_deref(), Some("What we agreed with the bank.\n"));
    assert_eq!(read("index.md").as_deref(), Some("Later work\n"));
}

#[test]
fn a_block_marks_its_cause_and_run_anyway_is_remembered_until_it_is_forgotten() {
    const COMMAND: &str = "echo tidying && rm -rf letters";
    let (home, _) = with_letters(Home::new());
    let in_new_session = || {
        let id = home.new_session(&["--project", "office"]);
        home.cli(&["shell", &id, COMMAND])
    };
    let window = Window::open(&home);

    window.ask(&format!("!{COMMAND}"));
    assert_eq!(window.wait_for(".step-body mark"), "rm -rf letters");
    window.wait_for_text(".step-body .facts", "/workspace/letters, with bank.txt");
    window.inspect("block");
    window.press("Run anyway…");
    window.wait_for_text("dialog", "Remember for this project");
    window.click("dialog input[type=checkbox]");
    window.inspect("remember");
    window.press("Run anyway");
    window.wait_for_text(".step-line", "lost 3 files");
    assert_contains(
        &in_new_session().succeeded().stderr,
        "GATE passed (remembered for this project)",
    );
    home.write("other/letters/bank.txt", "Another project\n");
    home.cli(&["shell", &home.new_session(&["--project", "other"]), COMMAND]).exited(3);

    window.click("#chip-gate");
    window.wait_for_text("dialog .file-row", COMMAND);
    window.inspect("remembered");
    window.press(&format!("Forget {COMMAND}"));
    window.wait_for_text("dialog", "Run anyway can remember");
    in_new_session().exited(3);
}
