//! What a tool's effect decides: which calls run side by side, and which run again after a crash.

use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_until};
use pidesk_record::entry::{Body, Call, Effect, Origin};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use pidesk_store::Store;
use serde_json::{Value, json};

use crate::Chat;

fn read(turn: Turn, path: &str) -> Turn {
    turn.and_tool("read", json!({"path": path}))
}

fn with_files(model: &ScriptedModel, home: Home) -> Chat {
    let home = home.with_env(model.env());
    for name in ["a", "b", "c"] {
        home.write(&format!("project/{name}"), format!("old {name}"));
    }
    Chat { id: home.new_session(&["--project", "project"]), home }
}

/// Each intent by its effect, and each result as a dot.
fn calls_in(entries: &[Value]) -> String {
    let marks = entries.iter().filter_map(|entry| match text_of(entry, "kind") {
        "tool_call" => Some(text_of(entry, "effect")),
        "tool_result" => Some("."),
        _ => None,
    });
    marks.collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_run_side_by_side_and_never_pass_a_write() {
    let before = read(read(Turn::default(), "a"), "b");
    let write = before.and_tool("write", json!({"path": "a", "content": "new a"}));
    let model = ScriptedModel::steps([read(read(write, "c"), "a"), Turn::text("Done.")]);
    let chat = with_files(&model, Home::new());

    chat.ask(&["Go"]).succeeded();

    assert_eq!(calls_in(&chat.entries()), "reads reads . . changes_workspace . reads reads . .");
    let written = "Wrote 5 bytes to /workspace/a";
    assert_eq!(model.requests()[1].tool_results(), ["old a", "old b", written, "old c", "new a"]);
}

#[test]
fn a_rewind_into_reads_that_ran_together_keeps_all_their_results() {
    let reads = read(read(read(Turn::default(), "a"), "b"), "c");
    let model = ScriptedModel::steps([reads, Turn::text("Done."), Turn::text("Again.")]);
    let chat = with_files(&model, Home::new());
    chat.ask(&["Go"]).succeeded();

    let second = of_kind(&chat.entries(), "tool_call")[1]["seq"].to_string();
    chat.home.cli(&["rewind", &chat.id, &second]).succeeded();
    chat.ask(&["More"]).succeeded();

    let requests = model.requests();
    let said: Vec<_> = requests[2].messages().iter().map(|message| message.text.as_str()).collect();
    assert_eq!(said, ["Go", "", "old a", "old b", "old c", "More"]);
}

#[test]
fn every_read_of_a_group_that_a_crash_cut_gets_one_result() {
    let question = |state| json!({"state": state, "questions": {"ok": {"type": "noul", "instructions": "Is it?"}}});
    let jev =
        ScriptedJev::in_order([JevTurn::hang(), JevTurn::hang(), JevTurn::ok(), JevTurn::ok()]);
    let asks = Turn::tool("jev_decide", question("one")).and_tool("jev_decide", question("two"));
    let model = ScriptedModel::steps([read(asks, "a"), Turn::text("Done.")]);
    let chat = with_files(&model, Home::new().with_env(jev.env()));
    let asking = chat.home.start_cli(&["ask", "--session", &chat.id, "Go"]);
    wait_until("both questions to be with Jev at once", || jev.request_count() == 2);
    asking.kill();

    assert_eq!(chat.home.cli(&["resume", &chat.id]).succeeded().stdout, "Done.\n");

    let entries = chat.entries();
    assert_eq!(calls_in(&entries), "reads reads reads . . .");
    assert!(of_kind(&entries, "tool_result").iter().all(|result| result["status"] == "ok"));
}

#[test]
fn the_stored_effect_decides_whether_a_cut_call_runs_again() {
    for (effect, status, text) in [
        (Some(Effect::Reads), "ok", "old a"),
        (None, "ok", "old a"),
        (Some(Effect::ChangesWorkspace), "interrupted", "Check the state of the files"),
        (Some(Effect::External), "interrupted", "Check what it did"),
    ] {
        let chat = with_files(&ScriptedModel::steps([Turn::text("Never asked.")]), Home::new());
        let (call_id, name, arguments) = ("1".into(), "read".into(), json!({"path": "a"}));
        let call = Call { call_id, name, arguments, origin: Origin::Model, gate: None, effect };
        let store = Store::open(&chat.home.session_folder(&chat.id)).unwrap();
        store.commit(|commit| commit.append(Body::ToolCall(Box::new(call)))).unwrap();

        chat.home.cli(&["resume", &chat.id]).succeeded();

        let entries = chat.entries();
        let [result] = of_kind(&entries, "tool_result")[..] else { panic!("{entries:?}") };
        assert_eq!(result["status"], status);
        assert_contains(text_of(result, "text"), text);
    }
}
