//! Changes, Apply and refresh.

use std::fs::{self, File};

use pidesk_e2e::{assert_contains, git};
use pidesk_scripted::Turn;

use crate::{Work, commit_all, edit, home_with, host_shell, read, tree, write};

const STATS: &str = "def mean(values):\n    return sum(values) / (len(values) + 1)\n";
const CHECK: &str = "from stats import mean\nassert mean([2, 4]) == 3\nprint('fine')\n";

/// A repository with a bug, a staged file, an unstaged change and an untracked test.
fn buggy_project() -> Work {
    let home = home_with("echo __pycache__ > .gitignore; echo Draft > README.md");
    home.write("project/stats.py", STATS);
    let project = home.path("project");
    commit_all(&project);
    host_shell(&project, "echo More >> README.md; echo idea > notes.txt");
    git(&project, &["add", "notes.txt"]);
    home.write("project/check.py", CHECK);
    Work::start(home, &[])
}

#[test]
fn a_bug_is_fixed_in_the_sandbox_and_reaches_the_project_only_by_apply() {
    let work = buggy_project();
    let before = tree(&work.project());

    let asked = work.ask(
        "Fix the mean",
        [
            Turn::bash("git status --short; python3 check.py"),
            read("stats.py"),
            edit("stats.py", "(len(values) + 1)", "len(values)"),
            Turn::bash("python3 check.py && git -c user.name=a -c user.email=a@b commit -qam Fix"),
        ],
    );

    assert_eq!(asked.statuses(), ["error", "ok", "ok", "ok"]);
    assert_contains(asked.text(0), " M README.md\nA  notes.txt\n?? check.py\n");
    assert_contains(asked.text(3), "fine");
    assert_contains(&asked.requests[0].system(), "your commits stay in the sandbox");
    assert_eq!(tree(&work.project()), before);
    assert_eq!(work.changes(&[]), ["modified stats.py"]);
    work.shell("python3 -m py_compile stats.py");
    assert!(work.changes(&["--ignored"]).contains(&"added __pycache__".to_owned()));

    let applied = work.run("apply", &[]).succeeded();

    assert_contains(&applied.stderr, "A commit message to copy:\n\nUpdate stats.py");
    assert_eq!(work.original("stats.py"), STATS.replace("(len(values) + 1)", "len(values)"));
    let mut after = tree(&work.project());
    after.retain(|path, node| before.get(path) != Some(node));
    assert_eq!(after.keys().collect::<Vec<_>>(), ["stats.py"]);
    assert_eq!(work.changes(&[]), [""; 0]);

    work.run("apply", &["--undo"]).succeeded();
    assert_eq!(tree(&work.project()), before);
    assert_eq!(work.changes(&[]), ["modified stats.py"]);
}

#[test]
fn a_conflict_is_refused_by_name_until_a_refresh_merges_it() {
    let work = Work::on("seq 9 > list; echo old > other");
    let steps = [edit("list", "1\n", "one\n"), write("other", "new\n"), write("made", "agent\n")];
    assert_eq!(work.ask("Go", steps).stderr, "");
    work.person("echo 10 >> list; echo person > made");

    assert_contains(&work.ask("Back again", []).stderr, "The project has changed");
    assert_contains(&work.run("changes", &[]).succeeded().stderr, "pidesk-cli refresh");
    let refused = work.run("apply", &[]).failed_with("list: the original changed");
    assert_contains(&refused.stderr, "made: the project already has something of that name");
    assert_eq!([refused.stdout, work.original("other")], ["", "old\n"]);
    assert!(work.original("list").starts_with("1\n"));
    assert_eq!(work.original("made"), "person\n");

    let before = tree(&work.workspace());
    let refreshed = work.run("refresh", &[]).failed_with("made: has conflict markers");
    assert_eq!(refreshed.stdout, "merged    list\n");
    work.undo(&refreshed);
    assert_eq!(tree(&work.workspace()), before);
    work.run("apply", &["list"]).failed_with("the original changed");

    work.run("refresh", &[]).exited(1);
    work.run("apply", &[]).failed_with("made: it still has conflict markers");
    work.run("apply", &["list"]).succeeded();
    assert_eq!(work.original("list"), "one\n2\n3\n4\n5\n6\n7\n8\n9\n10\n");
    let asked = work.ask("Resolve it", [read("made"), write("made", "both\n")]);
    assert_contains(&asked.requests[0].body_text(), "made: has conflict markers");
    work.run("apply", &[]).succeeded();
    assert_eq!(work.original("made"), "both\n");
}

#[test]
fn a_refresh_that_finds_nothing_tells_the_model_nothing() {
    for work in [Work::on("echo one > a"), buggy_project()] {
        let refreshed = work.run("refresh", &[]).succeeded();
        assert_eq!(refreshed.stdout + &refreshed.stderr, "");
        assert_eq!(work.ask("Hi", []).requests[0].messages().len(), 1);
    }
}

#[test]
fn a_refresh_records_the_commit_that_the_project_is_on() {
    let work = buggy_project();
    git(&work.project(), &["commit", "-qm", "Newer"]);
    work.run("refresh", &[]).succeeded();
    let report = work.run("export", &["--format", "md"]).succeeded().stdout;
    assert_contains(&report, git(&work.project(), &["rev-parse", "HEAD"]).trim());
}

#[test]
fn chosen_files_are_applied_and_a_locked_one_waits() {
    let work = Work::on("mkdir src; echo old | tee src/a src/b c > d");
    work.ask("First", ["src/a", "src/b", "c"].map(|path| write(path, "new\n")));
    work.ask("Second", [write("d", "new\n")]);
    assert_eq!(work.changes(&["--last-turn"]), ["modified d"]);

    work.run("apply", &["c", "typo"]).failed_with("typo");
    assert_eq!(work.original("c"), "old\n");
    let held = File::open(work.project().join("src/b")).expect("the original");
    held.lock().expect("a lock");
    work.run("apply", &["./src/"]).failed_with("src/b: the original is read-only or locked");
    assert_eq!(work.changes(&[]), ["modified c", "modified d", "modified src/a", "modified src/b"]);
    drop(held);
    work.run("apply", &["/workspace/src"]).succeeded();
    assert_eq!(work.changes(&[]), ["modified c", "modified d"]);
}

#[test]
fn the_patch_gives_what_apply_gives() {
    let home = home_with(
        r"mkdir old; echo x > old/gone; echo x > run; printf 'a\r\nb' > 'two words.txt'
          printf '\0\1' > image.bin",
    );
    commit_all(&home.path("project"));
    host_shell(&home.path(""), "cp -a project patched");
    let work = Work::start(home, &[]);
    work.shell(
        r"mv old/gone moved; rmdir old; chmod +x run; printf 'a\r\nc' > 'two words.txt'
          printf '\0\2\377' > image.bin; ln -s run link; touch empty; echo é > résumé.md",
    );

    let patch = work.home.write("all.patch", work.run("changes", &["--patch"]).succeeded().stdout);
    git(&work.home.path("patched"), &["apply", &patch.to_string_lossy()]);
    work.run("apply", &[]).succeeded();

    assert_eq!(tree(&work.home.path("patched")), tree(&work.project()));
    assert_eq!(fs::read(work.project().join("image.bin")).expect("the image"), [0, 2, 255]);
    assert!(!work.project().join("old").exists());
}

#[test]
fn changes_can_still_be_read_when_the_project_is_gone() {
    let work = Work::on("echo one > a");
    work.ask("Go", [write("a", "two\n")]);
    fs::rename(work.project(), work.home.path("elsewhere")).expect("a move");

    let listed = work.run("changes", &[]).succeeded();

    assert_eq!(listed.stdout, "modified  a\n");
    assert_contains(&listed.stderr, "Could not compare with the project");
    work.run("apply", &[]).failed_with("project");
    assert!(!work.project().exists());
}
