//! An engine that takes its time.

use pidesk_e2e::{Home, assert_contains, engine_proxy::EngineProxy, text_of, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::process::Signal;

use crate::{environments::shell, results};

#[test]
fn a_command_waits_for_it_and_doctor_says_that_it_is_not_answering() {
    let (home, engine) = EngineProxy::before(Home::new());
    let id = home.new_session(&[]);

    engine.stall_at("/version", 17);
    let ran = home.cli(&["shell", &id, "echo once >>runs; cat runs"]).succeeded();

    assert_eq!(ran.stdout, "once\n");
    assert_contains(&ran.stderr, "Docker is not answering yet");
    engine.stall_at("/version", 60);
    let checks = home.cli(&["doctor", "--json"]).json();
    assert_contains(text_of(&checks["checks"][0], "detail"), "Docker is not answering at");
}

#[test]
fn a_pause_between_commands_costs_neither_the_container_nor_the_command() {
    let steps = [Turn::bash("echo kept >/tmp/file"), Turn::bash("cat /tmp/file"), Turn::text(".")];
    let model = ScriptedModel::steps(steps);
    let (home, engine) = EngineProxy::before(Home::new().with_env(model.env()));
    engine.stall_at("finish\n", 15);

    let entries = home.cli(&["ask", "--json", "Go"]).succeeded().lines();

    assert!(engine.has_stalled());
    assert_eq!(results(&entries)[1], "GATE passed (built-in rules)\nkept\n");
}

#[test]
fn stop_does_not_wait_for_it() {
    let (home, engine) = EngineProxy::before(Home::new());
    home.write("project/notes", "");
    let id = home.new_session(&["--project", "project"]);
    let command = ["shell", &id, "echo once >>runs; echo $((6 * 7))nd line; sleep 600"];
    let prepare = ["prepare", &id, "--command", "true", "--yes"];
    let cases: [(&[&str], _); 6] = [
        (&command, "/version"),
        (&command, "/containers/create"),
        (&command, "42nd line"),
        (&["environment", &id, "--data"], "/images/"),
        (&prepare, "/version"),
        (&prepare, "/archive"),
    ];
    for (arguments, moment) in cases {
        engine.stall_at(moment, 45);
        let running = home.start_cli(arguments);
        wait_until(moment, || engine.is_stalled());

        running.signal(Signal::INT);
        running.finish();

        assert!(engine.is_stalled(), "{arguments:?} waited at {moment}");
        engine.wake();
        shell(&home, &id, "true");
    }
    assert_eq!(shell(&home, &id, "cat runs"), "once\n");
    assert!(home.containers(&id).is_empty());
}
