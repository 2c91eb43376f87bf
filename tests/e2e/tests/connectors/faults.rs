//! Servers that are missing, slow, broken or too generous.

use pidesk_e2e::{Home, Running, assert_contains, of_kind, servers::Tracker, text_of};
use serde_json::json;

use crate::{assert_ended, connect, start_turn, wait_until_gone, with_tracker};

#[test]
fn a_server_that_cannot_be_listed_is_named_with_its_cause_and_the_turn_goes_on() {
    let (project, tracker) = with_tracker(Home::new().with_env([("MINE", "value-of-mine")]));
    let (home, web) = (&project.home, tracker.web(&[]));
    let closed = Tracker::beside(home, "closed").web(&[]).toml();
    let program = |flag| tracker.program(&[flag]).toml();
    let faulty = [
        ("missing", "command = 'no-such-program'\n".to_owned(), "no-such-program was not found"),
        (
            "dying",
            program("--dies") + "env.TRACKER_TOKEN = '${MINE}'\n",
            "cannot log in with [value of TRACKER_TOKEN] | [It ended with exit status: 1.]",
        ),
        (
            "unset",
            program("--fine") + "env.A = '${NOT_SET}'\n",
            "the variable NOT_SET, which is not set",
        ),
        ("endless", program("--endless"), "does not end within"),
        (
            "other",
            "command = 'echo'\nargs = ['Usage: echo']\n".to_owned(),
            "[Not MCP, on stdout:] Usage: echo",
        ),
        ("flood", "command = 'yes'\n".to_owned(), "printed only lines that are not MCP"),
        ("closed", closed, "could not be reached: Connection refused"),
        ("moved", web.toml().replace("/mcp", "/moved"), "it redirects"),
    ];
    let working = [("noisy", program("--noisy")), ("newest", program("--newest-only"))];
    let sections = faulty
        .iter()
        .map(|(name, reach, _)| (name, reach))
        .chain(working.iter().map(|(name, reach)| (name, reach)));
    home.set_settings(
        &sections
            .map(|(name, reach)| format!("[mcp.{name}]\n{reach}allow = ['note', 'typo']\n"))
            .collect::<String>(),
    );

    let asked = start_turn(&project, json!([["noisy__note", {}], ["newest__note", {}]]))
        .finish()
        .succeeded();
    let doctor = Running::start(home.cli_command(&["doctor"]).env("PI_MODEL", "")).finish();

    let doctor = doctor.failed_with("the connector missing is not ready").stdout;
    for (name, _, cause) in &faulty {
        let start = format!("The connector {name} was left out");
        assert_contains(
            asked.stderr.lines().find(|line| line.starts_with(&start)).unwrap_or(&asked.stderr),
            cause,
        );
        assert_contains(&doctor, &format!("Connector {name}: failed"));
        cause.split(" | ").for_each(|part| assert_contains(&doctor, part));
    }
    assert_contains(&doctor, "log: [Not MCP, on stdout:] Welcome to the tracker");
    assert_contains(&doctor, "does not have: typo");
    assert_eq!(tracker.calls(), ["note {}"; 2]);
    assert_contains(
        &project.model.requests().pop().unwrap().system(),
        "These cannot be used now: closed, dying",
    );
    assert!(!start_turn(&project, json!([])).finish().succeeded().stderr.contains("left out"));
    home.assert_in_no_file("value-of-mine");
}

#[test]
fn a_silent_server_keeps_only_one_turn_waiting_and_is_used_once_it_answers() {
    let (project, tracker) = with_tracker(Home::new());
    connect(&project, &tracker.program(&["--silent"]).toml(), &["note"]);

    let first = start_turn(&project, json!([])).finish().succeeded().stderr;
    assert_contains(&first, "Waiting up to 10 s for the tools of tracker");
    assert_contains(&first, "did not list its tools within 10 s");
    let in_another_session = project.home.cli(&["ask", "[]"]).succeeded().stderr;
    assert!(
        in_another_session.contains("left out") && !in_another_session.contains("Waiting"),
        "{in_another_session}"
    );
    wait_until_gone(&tracker.starts());

    tracker.write("go", "");
    project.home.cli(&["connectors", "check", "tracker"]).succeeded();
    assert_ended(&project.turn(json!([["tracker__note", {}]]))[0], "ok", "Did note.");
}

#[test]
fn a_bad_answer_costs_only_its_own_call() {
    for flags in [None, Some(&[][..]), Some(&["--stream"])] {
        let (project, tracker) = with_tracker(Home::new());
        let web = flags.map(|flags| tracker.web(flags));
        connect(
            &project,
            &web.as_ref().map_or_else(|| tracker.program(&[]).toml(), |web| web.toml()),
            &["huge", "rubbish", "crash", "note"],
        );
        let calls = ["huge", "note", "rubbish", "note", "crash", "note"]
            .map(|tool| json!([format!("tracker__{tool}"), {}]));

        let results = project.turn(json!(calls));

        assert_ended(&results[0], "interrupted", "more than 32");
        assert_ended(&results[1], "ok", "Did note.");
        assert_ended(&results[2], "interrupted", "not valid MCP");
        assert_ended(&results[3], "ok", "Did note.");
        assert_ended(&results[4], "interrupted", "may have happened");
        match web {
            Some(_) => assert_ended(&results[5], "not_run", "could not be reached"),
            None => {
                assert_contains(
                    text_of(&results[4], "text"),
                    "out of disk space | [It ended with exit status: 3.]",
                );
                assert_ended(&results[5], "ok", "Did note.");
            }
        }
        assert_eq!(
            tracker.calls().iter().filter(|call| !call.starts_with("note")).collect::<Vec<_>>(),
            ["huge {}", "rubbish {}", "crash {}"]
        );
        assert_eq!(of_kind(&project.home.entries(&project.id), "turn_end")[0]["outcome"], "done");
    }
}

#[test]
fn a_program_that_is_stuck_in_a_call_is_started_anew_for_the_next() {
    let (project, tracker) = with_tracker(Home::new());
    connect(
        &project,
        &(tracker.program(&["--one-at-a-time"]).toml() + "timeout_seconds = 3\n"),
        &["wait", "note"],
    );

    let results = project.turn(json!([["tracker__wait", {}], ["tracker__note", {}]]));

    assert_ended(&results[0], "interrupted", "did not answer");
    assert_ended(&results[1], "ok", "Did note.");
    assert_eq!(tracker.starts().len(), 2);
    wait_until_gone(&tracker.starts());
}

#[test]
fn a_section_that_cannot_work_is_refused_by_name_without_its_values() {
    let home = Home::new();
    for (section, cause) in [
        ("args = []", "mcp.a needs either a command or a url"),
        ("command = 'x'\nurl = 'https://h.test'", "needs either"),
        ("url = 'https://me:hunter2@h.test/mcp'", "has a login"),
        (
            "command = 'x'\nenv = { TOKEN = 'hunter2' }",
            "line 3: a connector's value is not written in this file",
        ),
        (
            "url = 'https://h.test'\nheaders.Authorization = 'hunter2 ${REST}'",
            "is not written in this file",
        ),
        ("command = 'x'\nalow = ['a']", "mcp.a.alow is not a setting"),
    ] {
        home.set_settings(&format!("[mcp.a]\n{section}"));
        assert!(!home.cli(&["connectors"]).failed_with(cause).stderr.contains("hunter2"));
    }
}
