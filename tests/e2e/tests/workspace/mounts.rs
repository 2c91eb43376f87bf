//! Read-only folders, ephemeral sessions, and what the model is told of the tree.

use std::os::unix::net::UnixListener;

use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_until};
use pidesk_scripted::Turn;
use serde_json::json;

use crate::{Work, edit, home_with, read, tree, write};

#[test]
fn a_folder_added_in_mid_session_is_read_only_for_the_tools_and_the_shell() {
    let work = Work::on("echo one > a");
    work.shell("test ! -e /mnt/books");
    work.home.write("my books/2024/q1.csv", "total,17\n");
    let before = tree(&work.home.path("my books"));

    work.run("add", &["--mount", "books=my books"]).succeeded();

    let file = "/mnt/books/2024/q1.csv";
    let asked = work.ask(
        "Go",
        [
            Turn::bash(&format!("cat {file}; ln -s {file} link")),
            read("link"),
            Turn::tool("grep", json!({"pattern": "total", "path": "/mnt/books"})),
            Turn::tool("find", json!({"pattern": "*.csv", "path": "/mnt/books"})),
            Turn::tool("ls", json!({"path": "/mnt"})),
            write("/mnt/books/new", "x"),
            edit("link", "17", "18"),
            Turn::bash("touch /mnt/books/new"),
        ],
    );
    let wanted =
        ["total,17", "total,17", "2024/q1.csv:1: total,17", "2024/q1.csv", "books/\npidesk/"];
    let refusals = ["read-only mount", "read-only mount", "Read-only file system"];
    for (call, part) in wanted.into_iter().chain(refusals).enumerate() {
        assert_contains(asked.text(call), part);
    }
    assert_eq!(tree(&work.home.path("my books")), before);
    let system = asked.requests[0].system();
    assert!(system.contains("/mnt/books (read-only)") && !system.contains("my books"), "{system}");
    work.run("add", &["--mount", "Books=project"]).failed_with("already has data named");
}

#[test]
fn the_home_folder_and_a_folder_with_a_socket_are_refused() {
    let home = Home::new();
    let person = home.write("people/me/notes", "").with_file_name("");
    let _listener =
        UnixListener::bind(home.write("run/pid", "").with_file_name("s")).expect("a socket");
    let home = home.with_env([("HOME", person.to_string_lossy())]);

    home.cli(&["new", "--mount", "x=people"]).failed_with("your home folder");
    home.cli(&["new", "--mount", "x=run"]).failed_with("it holds the socket s");
    home.cli(&["new", "--mount", "pidesk=run"]).exited(2);
}

#[test]
fn an_ephemeral_session_loses_its_files_and_keeps_its_transcript() {
    let home = Home::new();
    home.write("secret.txt", "for now\n");
    let work = Work { id: home.new_session(&["--ephemeral", "--attach", "secret.txt"]), home };
    assert_eq!(work.shell("cat secret.txt"), "for now\n");
    let folder = work.home.session_folder(&work.id);
    assert!(!folder.join("workspace").exists() && !work.home.data().join("content").exists());
    work.run("rewind", &["1"]).failed_with("keeps no checkpoints");

    work.home.set_settings("[sandbox]\nidle_seconds = 1\n");
    wait_until("the wipe", || {
        let entries = work.home.entries(&work.id);
        of_kind(&entries, "note").iter().any(|note| text_of(note, "text").contains("wiped"))
    });

    let asked = work.ask("Is it there?", [read("secret.txt")]);
    assert_contains(asked.text(0), "does not exist");
    assert_contains(&asked.requests[0].body_text(), "cat secret.txt");
    work.run("delete", &[]).succeeded();
}

#[test]
fn instructions_come_from_the_workspace_alone_and_follow_the_options() {
    let setup = "echo Rule-above > ../AGENTS.md; echo Rule-top > AGENTS.md
        mkdir api; echo Rule-inner > api/CLAUDE.md";
    let system = |settings: &str, flags: &[&str]| {
        let home = home_with(setup);
        home.set_settings(&format!("[workspace]\n{settings}"));
        Work::start(home, flags).ask("Hi", []).requests[0].system()
    };
    let marks = ["Rule-above", "Rule-top", "Rule-inner", "(read and write)", "Mine"];
    let found =
        |system: String| marks.into_iter().filter(|mark| system.contains(mark)).collect::<Vec<_>>();

    assert_eq!(found(system("", &[])), ["Rule-top", "(read and write)"]);
    let flags = ["--working-directory", "api", "--append-mount-prompt", "Mine"];
    assert_eq!(found(system("", &flags)), marks[1..]);
    let settings = "working_directory = 'api'\nmount_prompt_append = 'Mine'";
    assert_eq!(found(system(settings, &[])), marks[1..]);
    assert_eq!(found(system("", &["--no-context-files", "--mount-prompt", "Mine"])), ["Mine"]);
    assert_eq!(
        found(system("context_files = false\nmount_prompt_replace = 'Mine'", &[])),
        ["Mine"]
    );
}

#[test]
fn the_tools_and_the_shell_start_in_the_working_directory() {
    let work = Work::start(home_with("mkdir api"), &["--working-directory", "api"]);

    let asked = work.ask("Go", [write("made", "here\n"), Turn::bash("pwd; cat made")]);

    assert_contains(asked.text(1), "/workspace/api\nhere\n");
    assert_eq!(work.changes(&[]), ["added api/made"]);
}

#[test]
fn a_session_goes_on_without_a_folder_that_has_gone() {
    let home = home_with("mkdir ../books; echo 17 > ../books/total");
    let work = Work::start(home, &["--mount", "books=books"]);
    work.person("mv ../books ../away");

    let asked = work.ask("Go", [read("/mnt/books/total"), Turn::bash("test ! -e /mnt/books")]);

    assert_eq!(asked.statuses(), ["error", "ok"]);
    assert_contains(asked.text(0), "/mnt/books is not available");
    work.person("mv ../away ../books");
    assert_eq!(work.shell("cat /mnt/books/total"), "17\n");
}
