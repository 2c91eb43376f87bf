//! What has gone wrong with files and undo in other agents.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use pidesk_e2e::{assert_contains, of_kind, text_of};
use pidesk_scripted::Turn;

use crate::{Work, commit_all, home_with, read, tree, write};

#[test]
fn the_tools_the_shell_and_apply_all_act_as_the_person() {
    let work = Work::on("echo one > a");
    let command = "echo shell | tee -a by/tool > by/shell; grep CapEff /proc/self/status";

    let asked =
        work.ask("Go", [write("by/tool", "tool\n"), Turn::bash(command), write("by/shell", "")]);
    work.run("apply", &[]).succeeded();

    assert_eq!(asked.statuses(), ["ok"; 3]);
    assert_contains(asked.text(1), "CapEff:\t0000000000000000");
    let owner = |path: &Path| path.metadata().map(|it| (it.uid(), it.gid())).expect("a file");
    for root in [work.workspace(), work.project()] {
        for path in ["by", "by/tool", "by/shell"] {
            assert_eq!(owner(&root.join(path)), owner(&work.project()), "{path}");
        }
    }
}

#[test]
fn no_link_leads_an_import_a_tool_or_an_apply_outside() {
    let work = Work::on(
        r#"mkdir ../outside sub; echo private > ../outside/file; ln -s "$PWD/../outside" out"#,
    );
    let before = tree(&work.home.path("outside"));

    let asked = work.ask(
        "Go",
        [
            read("out/file"),
            write("out/file", "x"),
            read("../session.db"),
            Turn::bash("ln -s ../outside up; echo new > sub/file"),
            write("up/new", "x"),
        ],
    );
    work.person("rmdir sub; ln -s ../outside sub");
    let refused = work.run("apply", &[]).failed_with("up: it is a link that may lead out");

    assert_eq!(asked.statuses(), ["error", "error", "error", "ok", "error"]);
    assert_contains(asked.text(0), "project/../outside, outside /workspace");
    assert_contains(&refused.stderr, "sub/file: a folder on its path is a symbolic link");
    assert_eq!(tree(&work.home.path("outside")), before);
    assert!(tree(&work.home.data()).values().all(|content| !content.contains("private\\n")));
}

#[test]
fn git_neither_runs_on_the_host_nor_is_copied_back() {
    let home = home_with(
        r#"echo one > a; mkdir ../bin; printf '#!/bin/sh\ntouch "%s/../git-ran"\n' "$PWD" > ../bin/git
           chmod +x ../bin/git"#,
    );
    commit_all(&home.path("project"));
    let path = format!("{}:{}", home.path("bin").display(), env!("PATH"));
    let work = Work::start(home.with_env([("PATH", path)]), &[]);
    let repository = tree(&work.project().join(".git"));

    let written = [".git/hooks/pre-commit", ".git/config", "sub/.GIT/config", ".envrc", "a"];
    assert_eq!(work.ask("Go", written.map(|path| write(path, "x\n"))).statuses(), ["ok"; 5]);
    let listed = work.run("changes", &[]).succeeded();
    work.run("changes", &["--patch"]).succeeded();
    work.run("refresh", &[]).succeeded();
    let applied = work.run("apply", &[]).succeeded();

    assert_eq!(listed.stdout, "added     .envrc  (runs by itself)\nmodified  a\n");
    assert_contains(&applied.stderr, ".envrc runs by itself");
    assert_eq!(tree(&work.project().join(".git")), repository);
    assert!(!work.project().join("sub").exists() && !work.home.path("git-ran").exists());
}

#[test]
fn checkpoints_keep_to_their_budget_and_say_what_they_dropped() {
    let home = home_with("head -c 3000000 /dev/urandom > original; cp original twin");
    home.set_settings("[history]\nbudget_bytes = 5000000\n");
    let work = Work::start(home, &[]);
    let before = tree(&work.workspace());

    let fill = Turn::bash("head -c 2000000 /dev/urandom > new; mv new original");
    let asked = work.ask("Go", vec![fill; 6]);

    let objects = fs::read_dir(work.home.data().join("content"));
    let sizes =
        objects.expect("the store").flatten().flat_map(|it| it.metadata()).map(|it| it.len());
    assert!(sizes.sum::<u64>() < 3_000_000 + 5_000_000);
    let dropped = work.rewind(&asked.results()[0]["seq"]);
    assert_contains(&dropped.stderr, "original (dropped to keep to the checkpoint budget)");
    work.rewind(&of_kind(&asked.entries, "user")[0]["seq"]);
    assert!(tree(&work.workspace()) == before);
}

#[test]
fn a_failed_checkpoint_is_shown_and_a_rewind_past_it_can_be_undone() {
    let work = Work::on("echo one > a");
    work.ask("First", [write("a", "two\n")]);
    let objects = work.home.data().join("content");
    let away = work.home.path("away");
    fs::rename(&objects, &away).and_then(|()| fs::write(&objects, "")).expect("a broken store");

    let asked = work.ask("Second", [write("a", "three\n")]);

    assert_contains(text_of(of_kind(&asked.entries, "checkpoint")[0], "error"), "could not save");
    assert_contains(&asked.stderr, "could not be saved");
    let step = &asked.results()[0]["seq"];
    work.run("rewind", &[&step.to_string()]).failed_with("could not save");
    work.run("apply", &[]).failed_with("could not save");
    assert_eq!([work.copy("a"), work.original("a")], ["three\n", "one\n"]);

    fs::remove_file(&objects).and_then(|()| fs::rename(&away, &objects)).expect("a mended store");
    assert_eq!(work.run("apply", &[]).succeeded().stdout, "modified  a\n");
    assert_eq!(work.original("a"), "three\n");
    let rewound = work.rewind(step);
    assert_contains(&rewound.stderr, "That step's checkpoint failed");
    assert_eq!(work.copy("a"), "two\n");
    work.undo(&rewound);
    assert_eq!(work.copy("a"), "three\n");
}
