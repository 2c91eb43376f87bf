//! Single crashes at chosen points, and a second process at the door.

use std::{fs, thread, time::Duration};

use pidesk_e2e::{Home, assert_contains, docker, of_kind, text_of, wait_for, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_store::Store;
use serde_json::json;

use crate::{ask_until_begun, files_in, results};

const LONG_COMMAND: &str = "echo once >>runs; echo so far; touch begun; sleep 600";

fn long_command() -> (ScriptedModel, Home, String) {
    let model = ScriptedModel::steps([Turn::bash(LONG_COMMAND), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    home.write("project/notes", "");
    let id = home.new_session(&["--project", "project"]);
    (model, home, id)
}

/// As a kill between the creation of a container and its start leaves one: it never ends by itself.
fn leave_unstarted_container(home: &Home, id: &str, image: &str) {
    let folder = format!("pidesk.data-folder={}", home.data().canonicalize().unwrap().display());
    docker(&[
        "create",
        "--label",
        &folder,
        "--label",
        &format!("pidesk.session={id}"),
        image,
        "true",
    ]);
}

fn image_of(home: &Home, id: &str) -> String {
    text_of(&of_kind(&home.entries(id), "environment")[0]["image"], "digest").to_owned()
}

#[test]
fn an_interrupted_command_is_reported_with_its_files_and_output_and_not_run_again() {
    let (model, home, id) = long_command();
    let asking = ask_until_begun(&home, &id);
    let watcher = Store::open(&home.session_folder(&id)).unwrap();
    wait_until("live output", || watcher.stream().unwrap().output == "so far\n");
    asking.kill();
    assert_eq!(home.cli(&["sessions", "--json"]).json()[0]["status"], "interrupted");

    assert_eq!(home.cli(&["resume", &id]).succeeded().stdout, "Done.\n");

    let requests = model.requests();
    for part in ["may have run in part", "- begun (added)", "- runs (added)", "so far"] {
        assert_contains(requests[1].last_tool_result().unwrap(), part);
    }
    assert_eq!(fs::read_to_string(home.workspace(&id).join("runs")).unwrap(), "once\n");
    assert!(home.containers(&id).is_empty());
}

/// Seeded kills seldom land inside a write, so this one waits until it sees the write's draft.
#[test]
fn a_write_that_is_killed_halfway_leaves_the_old_file_and_no_draft() {
    let edit = json!({"path": "large", "oldText": "old", "newText": "new"});
    let model = ScriptedModel::steps([Turn::tool("edit", edit), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let old = format!("old\n{}", "a line of filler\n".repeat(500_000));
    home.write("large", &old);
    let id = wait_for("a kill inside the write", || {
        let id = home.new_session(&["--attach", "large"]);
        let has_draft = || fs::read_dir(home.workspace(&id)).unwrap().count() == 2;
        let mut asking = home.start_cli(&["ask", "--session", &id, "Go"]);
        while !has_draft() && !asking.has_ended() {
            thread::sleep(Duration::from_micros(200));
        }
        asking.kill();
        has_draft().then(|| id.clone())
    });

    let entries = home.cli(&["resume", &id, "--json"]).succeeded().lines();

    assert_contains(results(&entries)[0], "changed no files");
    assert!(files_in(&home.workspace(&id)) == [("large".to_owned(), old.into_bytes())].into());
}

#[test]
fn a_new_ask_closes_the_interrupted_turn() {
    let (_model, home, id) = long_command();
    ask_until_begun(&home, &id).kill();

    assert_eq!(home.cli(&["ask", "--session", &id, "Never mind"]).succeeded().stdout, "Done.\n");

    let entries = home.entries(&id);
    let outcomes = of_kind(&entries, "turn_end").into_iter().map(|end| text_of(end, "outcome"));
    assert_eq!(outcomes.collect::<Vec<_>>(), ["aborted", "done"]);
    assert_eq!(results(&entries).len(), 1);
}

#[test]
fn a_crash_between_commands_leaves_no_container_and_no_unsaved_file() {
    let background = "(until [ -f /mnt/pidesk/go ]; do sleep 0.05; done; touch begun) &";
    let model = ScriptedModel::in_order([
        Turn::bash(background),
        Turn::text("Never sent.").stall(),
        Turn::text("Done."),
    ]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let asking = home.start_cli(&["ask", "--session", &id, "Go"]);
    wait_until("the second request", || model.request_count() == 2);
    fs::write(home.session_folder(&id).join("pidesk/go"), "").unwrap();
    wait_until("the background write", || home.workspace(&id).join("begun").exists());
    asking.kill();
    leave_unstarted_container(&home, &id, &image_of(&home, &id));

    home.cli(&["resume", &id]).succeeded();

    assert!(home.containers(&id).is_empty());
    assert_eq!(home.cli(&["changes", &id, "--json"]).json()[0]["path"], "begun");
}

#[test]
fn a_stray_container_goes_with_the_next_command_or_with_its_session() {
    let home = Home::new();
    let id = home.new_session(&[]);
    home.cli(&["shell", &id, "true"]).succeeded();
    let image = image_of(&home, &id);
    for arguments in [&["shell", &id, "true"][..], &["delete", &id]] {
        leave_unstarted_container(&home, &id, &image);
        home.cli(arguments).succeeded();
        assert!(home.containers(&id).is_empty(), "{arguments:?}");
    }
}

#[test]
fn a_step_that_crashes_five_times_ends_the_turn() {
    let model = ScriptedModel::start(|request| match request.last_user_text() {
        "Crash" => Turn::text("Half a reply").stall(),
        _ => Turn::text("Fine."),
    });
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    for crash in 1..=5 {
        let first = ["ask", "--session", &id, "Crash"];
        let again = ["resume", &id];
        let running = home.start_cli(if crash == 1 { &first } else { &again });
        wait_until("the request", || model.request_count() == crash);
        running.kill();
    }

    home.cli(&["resume", &id]).failed_with("died 5 times at the same step");

    assert_eq!(model.request_count(), 5);
    assert_eq!(home.cli(&["ask", "--session", &id, "Other"]).succeeded().stdout, "Fine.\n");
}

#[test]
fn a_repeated_request_id_is_one_ask() {
    let model = ScriptedModel::start(|request| Turn::text(request.last_user_text().to_uppercase()));
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let ask = |request, prompt| {
        home.cli(&["ask", "--session", &id, "--request-id", request, prompt]).succeeded().stdout
    };

    let answers = [ask("a", "one"), ask("a", "one"), ask("b", "two"), ask("a", "one")];

    assert_eq!(answers, ["ONE\n", "ONE\n", "TWO\n", "ONE\n"]);
    assert_eq!(model.request_count(), 2);
}

#[test]
fn a_second_process_can_read_an_owned_session_but_is_told_who_may_write() {
    let (_model, home, id) = long_command();
    let owner = ask_until_begun(&home, &id);
    let before = home.entries(&id);
    let writes: [&[&str]; 11] = [
        &["ask", "--session", &id, "Me too"],
        &["resume", &id],
        &["shell", &id, "true"],
        &["add", &id, "--attach", "project/notes"],
        &["apply", &id],
        &["refresh", &id],
        &["rewind", &id, "1"],
        &["rename", &id, "Mine"],
        &["environment", &id, "--default"],
        &["prepare", &id, "--command", "true", "--yes"],
        &["delete", &id],
    ];
    for arguments in writes {
        home.cli(arguments).failed_with(&format!("in use by pidesk-cli (pid {})", owner.pid()));
    }
    assert_eq!(home.entries(&id), before);
    assert_eq!(home.cli(&["sessions", "--json"]).json()[0]["status"], "working");
    assert_eq!(home.containers(&id).len(), 1);

    owner.kill();
    home.cli(&["resume", &id]).succeeded();
}
