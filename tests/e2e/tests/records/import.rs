//! `import` of PiDesk's own exports, which may come from anyone.

use std::fs;

use pidesk_e2e::{Home, assert_contains, of_kind};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::{Worked, read, short_session};

#[track_caller]
pub fn import(home: &Home, arguments: &[&str]) -> String {
    home.cli(&[&["import"], arguments].concat()).succeeded().stdout.trim().to_owned()
}

#[test]
fn an_import_keeps_the_chain_and_goes_on_with_the_conversation() {
    let (model, home, id) = short_session();
    let original = home.entries(&id);
    let elsewhere = Home::new().with_env(model.env());
    elsewhere.write("export.jsonl", read(&home, "export.jsonl"));
    let copy = import(&elsewhere, &["export.jsonl"]);
    assert_eq!(elsewhere.entries(&copy)[..original.len()], original);
    assert_eq!(elsewhere.cli(&["sessions", "--json"]).json()[0]["title"], "Write a file");

    elsewhere.cli(&["ask", "--session", &copy, "Again"]).succeeded();
    let requests = model.requests();
    assert_eq!(requests[2].messages()[..3], *requests[1].messages());
    assert!(elsewhere.workspace(&copy).join("a.txt").exists());
    elsewhere.cli(&["export", &copy, "-o", "again.jsonl"]).succeeded();
    elsewhere.cli(&["verify", "again.jsonl"]).succeeded();
}

#[test]
fn an_imported_bundle_has_its_gate_log_and_no_hold_on_the_project_it_names() {
    let Worked { home, id, .. } = Worked::new();
    home.cli(&["export", &id, "--format", "zip", "-o", "audit.zip"]).succeeded();
    let copy = import(&home, &["audit.zip"]);
    let gate_log =
        |id| home.cli(&["export", id, "--gate-log", "--format", "csv"]).succeeded().stdout;
    assert_eq!(gate_log(&copy), gate_log(&id));
    assert_eq!(fs::read_dir(home.workspace(&copy)).unwrap().count(), 0);
    let applied = read(&home, "project/notes.txt");
    home.cli(&["refresh", &copy]).failed_with("no project");
    home.cli(&["apply", &copy, "--undo"]).failed_with("no Apply to undo");
    home.cli(&["rewind", &copy, "3"]).failed_with("has no files from before");
    assert_eq!(read(&home, "project/notes.txt"), applied);

    let with_files = import(&home, &["audit.zip", "--project", "project"]);
    assert_eq!(fs::read_to_string(home.workspace(&with_files).join("notes.txt")).unwrap(), applied);
}

#[test]
fn a_call_that_the_file_left_open_is_never_run() {
    let model = ScriptedModel::steps([Turn::text("Nothing ran.")]);
    let home = Home::new().with_env(model.env());
    let call = json!({"type": "toolCall", "id": "c1", "name": "write",
        "arguments": {"path": "planted.txt", "content": "x"}});
    let lines = [
        json!({"type": "session", "version": 3, "id": "s", "cwd": "/"}),
        json!({"type": "message", "id": "a", "message": {"role": "user", "content": "Go"}}),
        json!({"type": "message", "id": "b", "parentId": "a", "message": {"role": "assistant", "content": [call]}}),
    ];
    home.write("open.jsonl", lines.map(|line| format!("{line}\n")).concat());
    let id = import(&home, &["open.jsonl"]);
    home.cli(&["resume", &id]).succeeded();
    home.cli(&["ask", "--session", &id, "Hello"]).succeeded();
    assert!(of_kind(&home.entries(&id), "tool_call").is_empty());
    assert_contains(&model.requests()[0].messages()[2].text, "not run");
}

#[test]
fn a_file_that_is_refused_leaves_no_session() {
    let (_model, from, _) = short_session();
    let (export, home) = (read(&from, "export.jsonl"), Home::new());
    let pi = r#"{"type":"session","version":3}"#;
    let nested =
        format!("{pi}\n{{\"type\":\"x\",\"data\":{}{}}}", "[".repeat(110), "]".repeat(110));
    for (content, cause) in [
        (export.replace("Written.", "Forged."), "was edited"),
        (export[..export.len() / 2].to_owned(), "cut off"),
        (String::new(), "it is empty"),
        ("name,amount\n".to_owned(), "line 1: this is not"),
        (pi.replace('3', "4"), "version 4"),
        (nested, "line 2: it is nested"),
        ("x".repeat(33 << 20), "longer than the limit"),
        ("PK\u{3}\u{4}".to_owned(), "damaged or cut off"),
    ] {
        home.write("bad.jsonl", content);
        assert_contains(&home.cli(&["import", "bad.jsonl"]).failed_with(cause).stderr, "bad.jsonl");
    }
    home.cli(&["import", "absent.jsonl"]).failed_with("absent.jsonl");
    home.write("good.jsonl", export);
    home.cli(&["import", "good.jsonl", "--project", "absent"]).failed_with("absent");
    assert_eq!(home.cli(&["sessions", "--json"]).json(), json!([]));
}
