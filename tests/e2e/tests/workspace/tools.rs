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
    work.shell("echo more | tee -a a b; rm c");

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

#[test]
fn a_search_names_what_it_did_not_look_at() {
    let work = Work::on("echo needle > plain; echo '*.log' > .gitignore");
    let files = r"head -c 200000000 /dev/zero | tr '\0' x > long; echo needle >> long
        (seq 100000; printf '\0needle\n') > damaged; printf '\0hidden' > picture
        echo hidden > run.log; ln -s plain alias; mkdir -p $(printf 'd/%.0s' $(seq 130))";
    let grep = |arguments| Turn::tool("grep", arguments);

    let asked = work.ask(
        "Go",
        [
            Turn::bash(files),
            grep(json!({"pattern": "needle"})),
            grep(json!({"pattern": "needle", "path": "long"})),
            grep(json!({"pattern": "hidden"})),
            Turn::tool("find", json!({"pattern": "*.log"})),
        ],
    );

    let long = "Not searched from a line of over 64.0MB on (use bash): long";
    let named = [
        (1, "plain:1: needle\n"),
        (1, long),
        (1, "because of a NUL byte (use bash): damaged"),
        (1, "Could not be searched: d/d/d/"),
        (2, long),
        (3, "Binary files were not searched: picture"),
        (3, "Links were not followed: alias"),
        (3, ".gitignore ignores them: run.log"),
        (4, ".gitignore ignores them: run.log"),
    ];
    for (call, part) in named {
        assert_contains(asked.text(call), part);
    }
}
