//! The file tools next to the shell, and stale-write protection.

use std::fs;

use pidesk_e2e::assert_contains;
use pidesk_scripted::Turn;
use serde_json::json;

use crate::{Work, edit, home_with, read, write};

#[test]
fn a_file_that_changed_is_stale_across_restarts_and_names_until_it_is_read_again() {
    let work = Work::on("echo one | tee a b > c; ln -s a alias");
    let grep = Turn::tool("grep", json!({"pattern": "one", "path": "b"}));
    work.ask("Look", [read("a"), grep, read("c")]);
    work.shell("echo more | tee -a a b; mv c /tmp");

    let asked = work.ask(
        "Change",
        [
            edit("a", "one", "two"),
            write("/workspace/alias", "two\n"),
            write("b", "two\n"),
            write("c", "again\n"),
            read("alias"),
            edit("a", "one", "two"),
        ],
    );

    assert_eq!(asked.statuses(), ["stale", "stale", "stale", "ok", "ok", "ok"]);
    assert_contains(
        asked.text(1),
        "/workspace/a has changed since you last read it. Read it again",
    );
    assert_eq!(["a", "b", "c"].map(|it| work.copy(it)), ["two\nmore\n", "one\nmore\n", "again\n"]);
}

#[test]
fn protection_can_be_turned_off() {
    let work = Work::start(home_with("echo one > a"), &["--no-stale-write-protection"]);
    let asked = work.ask("Go", [read("a"), Turn::bash("echo more >> a"), write("a", "two\n")]);
    assert_eq!(asked.statuses(), ["ok"; 3]);
}

#[test]
fn an_edit_reaches_the_project_in_the_form_that_the_file_was_saved_in() {
    let forms = |word: &str| {
        let text = format!("café\r\n{word}\r\nend");
        let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin = text.chars().map(|it| it as u8).collect();
        [("marked", format!("\u{feff}{text}").into_bytes()), ("wide", wide), ("latin", latin)]
    };
    let home = home_with("");
    for (name, bytes) in forms("old") {
        home.write(&format!("project/{name}"), bytes);
    }
    let work = Work::start(home, &[]);

    work.ask("Go", forms("").map(|(name, _)| edit(name, "old\nend", "new\nend")));
    work.run("apply", &[]).succeeded();

    for (name, bytes) in forms("new") {
        assert_eq!(fs::read(work.project().join(name)).expect("the file"), bytes, "{name}");
    }
}

#[test]
fn what_a_command_leaves_behind_hangs_nothing() {
    let work = Work::on("mkdir sub; echo needle > sub/a");
    let mess = r#"mkfifo .gitignore AGENTS.md; ln -s loop loop; ln -s /workspace/sub whole
        truncate -s 3G huge; echo needle > "$(printf 'odd\n\377')""#;

    let asked = work.ask(
        "Go",
        [
            Turn::bash(mess),
            Turn::tool("grep", json!({"pattern": "needle"})),
            Turn::tool("find", json!({"pattern": "*"})),
            read("whole/a"),
            read(r"odd\x0A\xFF"),
            read(".gitignore"),
            read("loop"),
            edit("huge", "a", "b"),
        ],
    );

    assert_eq!(asked.statuses(), ["ok", "ok", "ok", "ok", "ok", "error", "error", "error"]);
    assert_eq!(asked.text(1), "odd\\x0A\\xFF:1: needle\nsub/a:1: needle");
    assert_contains(&asked.stderr, "Not saved for rewind: huge (larger than");
    let piped = work.run("shell", &["mkfifo pipe"]).succeeded();
    assert_contains(&piped.stderr, "Not saved for rewind: pipe (a pipe");
    assert_eq!(work.ask("And again", []).requests.len(), 1);
    let listed = work.run("changes", &[]).succeeded().stdout;
    assert_contains(&listed, "added     odd\\n\\xFF\n");
    assert_contains(&listed, "huge  (not saved: larger than the checkpoint file limit)");
    assert_contains(&listed, ".gitignore  (not saved: a pipe, socket or device)");
}

#[test]
fn an_image_reaches_only_a_model_that_can_see() {
    let dot =
        b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    for sees in [true, false] {
        let home = home_with("");
        home.write("project/dot", dot);
        home.set_settings(&format!("[model]\nimages = {sees}\n"));

        let sent = Work::start(home, &[]).ask("Look", [read("dot")]).requests[1].body_text();

        assert_eq!(sent.contains("data:image/"), sees, "{sent}");
        assert_eq!(sent.contains("this model cannot see images"), !sees, "{sent}");
    }
}
