//! Whatever is committed can be read back, exported and verified, and a bad row strands no work.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use pidesk_e2e::{Home, assert_contains, of_kind, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use rusqlite::{Connection, params};
use serde_json::json;
use sha2::{Digest, Sha256};

fn nested(depth: usize) -> String {
    format!(r#"{{"x":{}{}}}"#, "[".repeat(depth), "]".repeat(depth))
}

fn write_file() -> Turn {
    Turn::tool("write", json!({"path": "new.txt", "content": "work\n"}))
}

fn project_session(model: &ScriptedModel) -> (Home, String) {
    let home = Home::new().with_env(model.env());
    home.write("project/old.txt", "old\n");
    let id = home.new_session(&["--project", "project"]);
    (home, id)
}

#[track_caller]
fn assert_exports_verify(home: &Home, id: &str) {
    for file in ["out.md", "out.html", "out.pi", "out.jsonl", "out.zip"] {
        home.cli(&["export", id, "-o", file]).succeeded();
    }
    for file in ["out.jsonl", "out.zip"] {
        home.cli(&["verify", file]).succeeded();
    }
}

#[track_caller]
fn assert_exports_import(home: &Home) {
    for file in ["out.pi", "out.jsonl", "out.zip"] {
        home.cli(&["import", file]).succeeded();
    }
}

/// The session wrote `new.txt`, and its model answers `Done.` from now on.
#[track_caller]
fn assert_usable(home: &Home, id: &str) {
    let listed = home.cli(&["sessions", "--json", "--search", "Go"]).succeeded().json();
    assert_eq!(listed[0]["status"], "idle", "{listed}");
    assert_contains(&home.cli(&["changes", id]).succeeded().stdout, "new.txt");
    assert_exports_verify(home, id);
    home.cli(&["apply", id]).succeeded();
    assert_eq!(fs::read_to_string(home.path("project/new.txt")).unwrap(), "work\n");
    let asked = home.cli(&["ask", "--session", id, "--json", "Again"]).succeeded().lines();
    assert_eq!(of_kind(&asked, "assistant")[0]["text"], "Done.");
    home.cli(&["fork", id, &of_kind(&asked, "turn_end")[0]["seq"].to_string()]).succeeded();
}

#[test]
fn arguments_that_are_too_deep_are_refused_to_the_model() {
    let depths = [100, 125, 126, 127, 5_000];
    let calls = depths.into_iter().zip(["ls", "bash", "ls", "write", "bash"]);
    let deep =
        calls.fold(Turn::default(), |turn, (depth, tool)| turn.and_raw_tool(tool, &nested(depth)));
    let model = ScriptedModel::steps([write_file(), deep, Turn::text("Done.")]);
    let (home, id) = project_session(&model);

    let lines = home.cli(&["ask", "--session", &id, "--json", "Go"]).succeeded().lines();

    let results = crate::results(&lines);
    assert_eq!(results.len(), 1 + depths.len());
    results[1..].iter().for_each(|result| assert_contains(result, "nested more than 64 levels"));
    assert_usable(&home, &id);
    assert_exports_import(&home);
}

#[test]
fn a_cost_that_is_no_amount_counts_as_unknown() {
    for (prices, charged) in
        [("[model.prices]\ninput = 1.7e308", None), ("", Some(1.7e308)), ("", Some(-5.0))]
    {
        let priced = |turn: Turn| charged.into_iter().fold(turn, Turn::cost);
        let model = ScriptedModel::steps([write_file(), Turn::text("Done.")].map(priced));
        let (home, id) = project_session(&model);
        home.set_settings(prices);

        let lines = home.cli(&["ask", "--session", &id, "--json", "Go"]).succeeded().lines();

        let end = of_kind(&lines, "turn_end")[0];
        assert_eq!((&end["cost_usd"], &end["unpriced_calls"]), (&json!(0.0), &json!(2)));
        assert_usable(&home, &id);
    }
}

#[test]
fn a_reply_that_cannot_be_saved_fails_its_turn_and_nothing_else() {
    let delta = format!(r#"{{"content":"Shown.","reasoning_details":[{}]}}"#, nested(115));
    let event = format!(r#"{{"choices":[{{"delta":{delta},"finish_reason":"stop"}}]}}"#);
    let deep = Turn::raw(200, format!("data: {event}\n\ndata: [DONE]\n\n"));
    let model = ScriptedModel::in_order([write_file(), deep, Turn::text("Done.")]);
    let (home, id) = project_session(&model);

    home.cli(&["ask", "--session", &id, "Go"]).failed_with("cannot be saved");

    assert_eq!(home.cli(&["export", &id, "--ledger"]).succeeded().lines().len(), 2);
    home.cli(&["resume", &id, "--continue"]).succeeded();
    assert_usable(&home, &id);
}

/// Appends an entry with these members, sealed as a store does it.
fn append_entry(store: &Connection, kind: &str, members: &str) {
    let newest = "SELECT seq, hash, time FROM entries ORDER BY seq DESC";
    let (parent, prev, time): (u64, String, String) =
        store.query_row(newest, [], |row| row.try_into()).unwrap();
    let seq = parent + 1;
    let content = format!(
        r#"{{"seq":{seq},"parent":{parent},"prev":"{prev}","time":"{time}","kind":"{kind}",{members}"#
    );
    let hash = hex::encode(Sha256::digest(format!("{content}}}")));
    let line = format!(r#"{content},"hash":"{hash}"}}"#);
    let insert =
        "INSERT INTO entries (seq, parent, kind, hash, time, line) VALUES (?, ?, ?, ?, ?, ?)";
    store.execute(insert, params![seq, parent, kind, hash, time, line]).unwrap();
}

fn damaged_session(damage: impl FnOnce(&Connection)) -> (ScriptedModel, Home, String) {
    let model = ScriptedModel::in_order([write_file(), Turn::text("Done.")]);
    let (home, id) = project_session(&model);
    home.cli(&["ask", "--session", &id, "Go"]).succeeded();
    damage(&Connection::open(home.session_folder(&id).join("session.db")).unwrap());
    (model, home, id)
}

#[test]
fn what_an_earlier_version_stored_unchecked_is_read_as_far_as_it_goes() {
    let (_model, home, id) = damaged_session(|store| {
        let call =
            format!(r#""call_id":"c","name":"ls","arguments":{},"origin":"model""#, nested(126));
        append_entry(store, "tool_call", &call);
        let end =
            r#""outcome":"done","cause":null,"steps":1,"blocks":0,"usage":{},"cost_usd":null"#;
        append_entry(store, "turn_end", end);
        let spend =
            "UPDATE slots SET value = json_set(value, '$.cost_usd', null) WHERE name = 'spend'";
        store.execute(spend, []).unwrap();
    });
    assert_usable(&home, &id);
    assert_exports_import(&home);
}

#[test]
fn an_entry_that_cannot_be_read_is_named_and_strands_nothing() {
    let (_model, home, id) = damaged_session(|store| {
        append_entry(store, "assistant", r#""text":7"#);
        store.execute("UPDATE ledger SET call = 'torn' WHERE id = 1", []).unwrap();
    });
    assert_usable(&home, &id);
    assert_contains(&fs::read_to_string(home.path("out.md")).unwrap(), "cannot be read");
    assert_eq!(of_kind(&home.entries(&id), "assistant")[2]["text"], 7);
    let ledger = home.cli(&["export", &id, "--ledger"]).succeeded().lines();
    assert_contains(text_of(&ledger[0], "error"), "cannot be read");
}

#[test]
fn a_path_that_is_not_utf8_is_refused_and_leaves_nothing() {
    let home = Home::new();
    let folder = home.path("").join(OsStr::from_bytes(b"caf\xE9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("a.txt"), "a").unwrap();
    std::os::unix::fs::symlink(&folder, home.path("link")).unwrap();

    for flags in [["--project", "link"], ["--mount", "data=link"]] {
        let refused = home.cli(&[&["new"], &flags[..]].concat()).failed_with("UTF-8");
        assert!(!refused.stderr.contains("damaged"), "{}", refused.stderr);
    }

    assert!(crate::files_in(&home.data()).is_empty());
}

#[test]
fn a_reply_of_35_mb_is_exported_verified_and_imported() {
    let model = ScriptedModel::steps([Turn::text("x".repeat(35_000_000))]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    home.cli(&["ask", "--session", &id, "Go"]).succeeded();

    for file in ["out.jsonl", "out.zip", "out.pi"] {
        home.cli(&["export", &id, "-o", file]).succeeded();
        if file != "out.pi" {
            home.cli(&["verify", file]).succeeded();
        }
        let copy = home.cli(&["import", file]).succeeded().stdout;
        let entries = home.entries(copy.trim());
        assert_eq!(text_of(of_kind(&entries, "assistant")[0], "text").len(), 35_000_000);
    }
}
