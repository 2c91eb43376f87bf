//! The log says what happened, and nothing of what was said.

use std::{fs, path::Path};

use pidesk_e2e::{Home, assert_contains, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::Chat;

fn logs_in(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).expect("the log's folder").flatten();
    files.map(|file| fs::read_to_string(file.path()).expect("a log")).collect()
}

#[test]
fn doctor_finds_a_log_that_holds_no_key_and_no_words() {
    let calls = Turn::bash("echo private-command; false")
        .and_tool("private-tool", json!({}))
        .and_tool("read", json!({"path": "private-path"}));
    let model = ScriptedModel::steps([calls, Turn::error(400, "not this: private-prompt")]);
    let home = Home::new().with_env(model.env());
    let chat = Chat::in_home(home.with_env([("PI_API_KEY", "private-key"), ("RUST_LOG", "trace")]));
    chat.ask(&["private-prompt"]).exited(1);
    chat.home.cli(&["rename", &chat.id, &"private-title".repeat(20)]).exited(1);

    let diagnosis = chat.home.cli(&["doctor", "--json"]).json();

    let log = logs_in(text_of(&diagnosis, "log_folder").as_ref()).concat();
    for part in [&chat.id, "the sandbox started", "status=400", "outcome=Failed"] {
        assert_contains(&log, part);
    }
    assert!(!log.contains("private"), "{log}");
}

#[test]
fn only_the_last_days_are_kept() {
    let model = ScriptedModel::steps([Turn::text("Done.")]);
    let chat = Chat::with(&model);
    for day in 10..30 {
        chat.home.write(&format!("data/logs/pidesk.2020-01-{day}.log"), "old");
    }
    chat.ask(&["Go"]).succeeded();
    let logs = logs_in(&chat.home.data().join("logs"));
    assert_eq!((logs.len(), logs.iter().filter(|log| *log != "old").count()), (7, 1));
}
