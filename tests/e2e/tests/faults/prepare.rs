//! Prepare, through the CLI.

use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_for};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::process::Signal;

use crate::{
    environments::{Built, last_note, shell},
    results,
};

/// The comment keeps one test's image from being another's cache.
fn project_needing(home: &Home, requirement: &str) -> String {
    home.write("project/requirements.txt", format!("# {:?}\r\n{requirement}\r\n", home.data()));
    home.new_session(&["--project", "project"])
}

#[test]
fn a_prepared_project_runs_its_tests_offline_also_in_its_next_session() {
    const TEST: &str = "tail -n +2 /proc/net/route; python3 check.py";
    let model = ScriptedModel::steps([Turn::bash(TEST), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    home.write("project/check.py", "import six\nprint('six', six.__version__)\n");
    let id = project_needing(&home, "six==1.16.0");
    assert_contains(&home.cli(&["shell", &id, TEST]).exited(1).stdout, "No module named 'six'");
    assert_contains(
        &home.cli(&["prepare", &id, "--show"]).stdout,
        "pip install -r requirements.txt",
    );
    assert!(of_kind(&home.entries(&id), "prepare").is_empty());

    let prepared = home.cli(&["prepare", &id]).succeeded();

    let built = Built::of(&home, &id);
    assert_contains(&prepared.stderr, "Successfully installed six-1.16.0");
    assert_eq!(of_kind(&home.entries(&id), "prepare")[0]["image"]["digest"], built.digest);
    let entries = home.cli(&["ask", "--session", &id, "--json", "Test"]).succeeded().lines();
    assert_eq!(results(&entries), ["GATE passed (built-in rules)\nsix 1.16.0\n"]);
    assert_contains(
        &model.requests()[0].system(),
        "dependencies from requirements.txt are installed",
    );
    assert_eq!(home.cli(&["changes", &id, "--json"]).stdout.trim(), "[]");

    let next = home.new_session(&["--project", "project"]);
    home.cli(&["environment", &next, "--default"]).succeeded();
    assert_eq!(shell(&home, &next, TEST), "six 1.16.0\n");
    assert_contains(&home.cli(&["prepare", &next]).succeeded().stderr, "already prepared");

    let after_an_upgrade = project_needing(&home, "six==1.17.0");
    assert_contains(&last_note(&home, &after_an_upgrade), "Run Prepare again");
}

#[test]
fn it_warns_of_the_agents_changes_and_runs_them_only_once_applied() {
    let home = Home::new();
    for installed in ["node_modules/a", ".venv/pyvenv.cfg", "target/CACHEDIR.TAG"] {
        home.write(&format!("project/{installed}"), "");
    }
    home.write("project/.npmrc", "");
    let id = project_needing(&home, "");
    shell(&home, &id, "echo true >install.sh");
    let listing = ["prepare", &id, "--command", "echo has $(LC_ALL=C ls -A).; false"];
    let agreed = [&listing[..], &["--yes"]].concat();

    home.cli(&listing).failed_with("changed since the import: install.sh");
    home.cli(&agreed).failed_with("has .npmrc requirements.txt.");

    home.cli(&["apply", &id]).succeeded();
    home.cli(&listing).failed_with("changed since the import: install.sh");
    home.cli(&agreed).failed_with("has .npmrc install.sh requirements.txt.");
}

#[test]
fn a_prepare_that_fails_is_cancelled_or_is_killed_is_recorded_and_leaves_nothing() {
    let home = Home::new();
    let id = project_needing(&home, "");
    let begin = || {
        let running = home.start_cli(&["prepare", &id, "--command", "echo begun; sleep 600"]);
        wait_for("the live log", || running.stderr_so_far().find("begun\n"));
        running
    };

    home.cli(&["prepare", &id, "--command", "echo no such package; false"]).exited(1);
    let cancelled = begin();
    cancelled.signal(Signal::INT);
    cancelled.finish().failed_with("Cancelled");
    begin().kill();
    home.cli(&["resume", &id]).succeeded();

    let entries = home.entries(&id);
    let recorded = of_kind(&entries, "prepare");
    assert_eq!(recorded.len(), 3);
    for (entry, cause) in recorded.iter().zip(["no such package", "Cancelled", "PiDesk stopped"]) {
        assert_contains(text_of(entry, "error"), cause);
    }
    assert!(home.containers(&id).is_empty());
    assert_eq!(home.cli(&["environment", &id]).stdout, "The default image.\n");
}

#[test]
fn with_no_project_or_no_lockfile_it_says_so() {
    let home = Home::new();
    home.write("project/notes", "");
    home.cli(&["prepare", &home.new_session(&[])]).failed_with("no project");
    home.cli(&["prepare", &home.new_session(&["--project", "project"])]).failed_with("no lockfile");
}
