//! Copying a project and files in.

use pidesk_e2e::{assert_contains, git, of_kind};

use crate::{Work, commit_all, home_with, read, tree, write};

const WITH_IGNORED: &str = "printf '.env\\ndata/\\n*.log\\n' > .gitignore; mkdir data src
    echo KEY=1 > .env; echo 1 > data/a.csv; echo 1 | tee one.log src/two.log > src/main.py";

#[test]
fn what_is_left_out_is_named_with_a_warning() {
    let home = home_with(&format!("{WITH_IGNORED}; touch deploy.pem"));

    let made = home.cli(&["new", "--project", "project", "--include", "*.log"]).succeeded();

    assert!(made.stderr.starts_with("Left out: .env (ignored)\nLeft out: data (ignored)\n"));
    assert_contains(&made.stderr, "goes to the model provider");
    assert_contains(&made.stderr, "may hold secrets: deploy.pem");
    let workspace = home.workspace(made.stdout.trim());
    assert!(workspace.join("src/two.log").exists() && !workspace.join(".env").exists());
}

#[test]
fn including_later_comes_to_the_same_as_including_at_once() {
    let include = ["--include", "./.env", "--include", "data/", "--include", "*.log"];
    let at_once = Work::start(home_with(WITH_IGNORED), &include);
    let later = Work::on(WITH_IGNORED);
    let before = later.ask("Look", [read(".env")]);
    assert_eq!(before.statuses(), ["error"]);

    let added = later.run("add", &include).succeeded();

    assert_contains(&added.stderr, "/workspace/src/two.log. What the agent reads goes to");
    assert_eq!(tree(&later.workspace()), tree(&at_once.workspace()));
    for work in [&at_once, &later] {
        assert_eq!(work.changes(&["--ignored"]), [""; 0]);
        work.ask("Go", [write(".env", "KEY=2\n"), write("data/b.csv", "2\n")]);
        assert_eq!(work.changes(&[]), ["modified .env", "added data/b.csv"]);
        work.run("apply", &[]).succeeded();
        assert_eq!([work.original(".env"), work.original("data/b.csv")], ["KEY=2\n", "2\n"]);
    }
    later.run("add", &["--include", ".env"]).failed_with("the workspace already has .env");
    later.run("add", &["--include", "nothing"]).failed_with("has no file or folder");
    later.run("add", &[]).exited(2);

    later.rewind(&of_kind(&before.entries, "turn_end")[0]["seq"]);
    assert!(!later.workspace().join(".env").exists());
    // What the agent made is offered for taking back out, but nothing of the person's.
    assert_eq!(later.changes(&["--ignored"]), ["deleted data/b.csv"]);
}

#[test]
fn git_works_in_the_copy_of_a_linked_worktree() {
    let home = home_with("echo one > a");
    commit_all(&home.path("project"));
    git(&home.path("project"), &["worktree", "add", "-qb", "side", "../side"]);
    home.write("side/a", "two\n");
    let work = Work { id: home.new_session(&["--project", "side"]), home };

    assert_eq!(work.shell("git status -sb; git log --format=%s"), "## side\n M a\nStart\n");
}

#[test]
fn an_attachment_takes_a_free_name_and_the_model_hears_of_it() {
    let work = Work::on("echo project > sales.csv");
    work.home.write("inbox/sales.csv", "attached\n");

    let added = work.run("add", &["--attach", "inbox/sales.csv"]).succeeded();

    assert_eq!(added.stderr, "Attached as /workspace/sales-2.csv\n");
    let asked = work.ask("Look", [read("sales-2.csv")]);
    assert_contains(&asked.requests[0].body_text(), "/workspace/sales-2.csv");
    assert_contains(asked.text(0), "attached");
    assert_eq!((work.changes(&[]).len(), work.copy("sales.csv")), (0, "project\n".into()));
}

#[test]
fn a_source_that_cannot_be_used_is_named_and_leaves_no_session() {
    let home = home_with("head -c 3000000 /dev/zero > large.bin");
    home.set_settings("[workspace]\nimport_limit_mb = 2\n");
    for (flags, cause) in [
        (["--project", "project"], "is 2.9MB, over the limit of 2.0MB"),
        (["--attach", "project/large.bin"], "over the limit"),
        (["--project", "missing"], "missing does not exist"),
        (["--project", "project/large.bin"], "is not a folder"),
        (["--project", "."], "holds PiDesk's data folder"),
        (["--attach", "project"], "is a folder"),
        (["--mount", "all=."], "overlaps PiDesk's data folder"),
        (["--working-directory", "nowhere"], "/workspace/nowhere does not exist"),
    ] {
        home.cli(&[&["new"], &flags[..]].concat()).failed_with(cause);
    }
    assert_eq!(home.cli(&["sessions"]).succeeded().stdout, "");
}
