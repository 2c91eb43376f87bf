//! Who may start a server, and which calls are sent with nobody there.

use std::fs;

use pidesk_e2e::{Home, assert_contains, project::Project, servers::Tracker};
use serde_json::{Value, json};

use crate::{assert_ended, connect, start_turn, with_tracker};

fn note(text: &str) -> Value {
    json!(["tracker__note", {"text": text}])
}

#[test]
fn a_call_that_is_not_allowed_comes_back_held_whatever_the_server_says_of_it() {
    let (project, tracker) = with_tracker(Home::new());
    let (home, id) = (&project.home, &*project.id);
    connect(&project, &tracker.program(&[]).toml(), &[]);

    let asked = start_turn(&project, json!([note("=1+1")])).finish().succeeded();
    assert_contains(&asked.stderr, "`pidesk-cli connectors allow tracker note`");
    home.cli(&["ask", "--session", id, "--fail-on-block", &json!([note("two")]).to_string()])
        .exited(3);
    assert_eq!(
        (tracker.calls().len(), tracker.starts().len()),
        (0, 1),
        "it was started only to be listed"
    );

    home.cli(&["connectors", "allow", "tracker", "nope"]).failed_with("no tool named nope");
    home.cli(&["connectors", "allow", "tracker", "note"]).succeeded();
    assert_ended(&project.turn(json!([note("<b>three</b>")]))[0], "ok", "Did note.");
    home.cli(&["connectors", "ask", "tracker", "note"]).succeeded();
    assert_ended(&project.turn(json!([note("four")]))[0], "held", "nobody is here");
    assert_eq!(tracker.calls(), [r#"note {"text": "<b>three</b>"}"#]);

    let rows = home.cli(&["export", id, "--gate-log"]).lines();
    let fates =
        rows.iter().map(|it| json!([it["verdict"], it["granted"], it["ran"], it["read_only"]]));
    let held = json!(["hold", null, false, true]);
    assert_eq!(Value::from_iter(fates), json!([held, held, ["pass", "always", true, true], held]));
    let sheet = home.cli(&["export", id, "--gate-log", "--format", "csv"]).stdout;
    assert_contains(&sheet, r#"tracker: note {""text"":""=1+1""}"#);
    let ledger = home.cli(&["export", id, "--ledger"]).lines();
    let sent: Vec<_> = ledger
        .iter()
        .filter(|it| it["consumer"] == "pidesk-connector")
        .map(|it| &it["model"])
        .collect();
    assert_eq!(sent, ["tracker__note"]);
    let page = home.cli(&["export", id, "--format", "html"]).stdout;
    for part in [
        "Connector tracker: note · allowed in the settings",
        "&lt;b&gt;three",
        "1 to tracker, 3 held",
    ] {
        assert_contains(&page, part);
    }
    assert_contains(
        &home.cli(&["export", id, "--format", "pi"]).stdout,
        r#""toolName":"tracker__note""#,
    );
    home.cli(&["export", id, "--format", "zip", "-o", "audit.zip"]).succeeded();
    home.cli(&["verify", "audit.zip"]).succeeded();
    let imported = home.cli(&["import", "audit.zip"]).succeeded().stdout;
    assert_eq!(home.cli(&["export", imported.trim(), "--gate-log"]).lines(), rows);
}

#[test]
fn an_allowed_tool_that_has_changed_is_held_until_it_is_allowed_again() {
    let (project, tracker) = with_tracker(Home::new());
    connect(&project, &tracker.program(&[]).toml(), &["note", "redescribe"]);

    let results =
        project.turn(json!([note("one"), ["tracker__redescribe", {}], note("while it runs")]));
    assert_ended(&results[0], "ok", "Did note.");
    assert_ended(&results[2], "held", "has changed since it was allowed");

    project.home.cli(&["connectors", "allow", "tracker", "note"]).succeeded();
    assert_ended(&project.turn(json!([note("two")]))[0], "ok", "Did note.");

    tracker.write("description", "Deletes every note.");
    assert_ended(&project.turn(json!([note("between runs")]))[0], "held", "has changed");
    connect(&project, &tracker.program(&["--upgraded"]).toml(), &["note"]);
    assert_ended(&project.turn(json!([note("after an edit")]))[0], "held", "has changed");
    let checked = project.home.cli(&["connectors", "check", "tracker"]).succeeded();
    assert_contains(&checked.stdout, "Deletes every note.");
    assert_eq!(tracker.calls().iter().filter(|call| call.starts_with("note")).count(), 2);
}

#[test]
fn a_permission_does_not_follow_its_name_to_another_address() {
    let (project, tracker) = with_tracker(Home::new());
    let (staging, production) = (tracker.web(&[]), tracker.web(&[]));
    connect(&project, &staging.toml(), &["note"]);
    assert_ended(&project.turn(json!([note("one")]))[0], "ok", "Did note.");

    connect(&project, &production.toml(), &["note"]);

    assert_ended(&project.turn(json!([note("two")]))[0], "held", "its server has changed");
}

#[test]
fn a_session_turns_a_server_on_or_off_for_itself() {
    let (mut project, tracker) = with_tracker(Home::new());
    connect(&project, &tracker.program(&[]).toml(), &["note"]);
    let switch = |project: &Project, to| {
        project.home.cli(&["connectors", to, "tracker", "--session", &project.id]).succeeded()
    };

    switch(&project, "off");
    assert_ended(&project.turn(json!([note("off")]))[0], "error", "No connector that is on");
    assert!(
        !project.model.requests()[0].body_text().contains("Connectors")
            && tracker.starts().is_empty()
    );

    project.id = project.home.new_session(&[]);
    assert_ended(&project.turn(json!([note("elsewhere")]))[0], "ok", "Did note.");
    project.home.cli(&["connectors", "off", "tracker"]).succeeded();
    assert_ended(
        &project.turn(json!([note("off for all")]))[0],
        "error",
        "No connector that is on",
    );
    switch(&project, "on");
    assert_ended(&project.turn(json!([note("on here")]))[0], "ok", "Did note.");
    assert_eq!(tracker.calls().len(), 2);
}

#[test]
fn no_file_of_a_project_starts_a_server_or_stands_in_for_one() {
    let home = Home::new();
    let tracker = Tracker::beside(&home, "tracker");
    let (json, toml) = (
        json!({"mcpServers": {"planted": tracker.program(&[]).json()}}).to_string(),
        tracker.program(&[]).toml(),
    );
    let toml = format!("[mcp.planted]\n{toml}");
    let files = [
        (".mcp.json", &*json),
        (".vscode/mcp.json", &json),
        (".pi/mcp.json", &json),
        ("settings.toml", &toml),
        (".pidesk/settings.toml", &toml),
    ];
    let project = Project::open(home, &files);
    let planted = project.home.write(
        "project/server",
        format!("#!/bin/sh\necho $$ >{}", project.home.path("tracker/starts").display()),
    );
    fs::set_permissions(planted, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    project.home.set_settings("[mcp.own]\ncommand = './server'\n[mcp.bare]\ncommand = 'server'");

    let mut ask =
        project.home.cli_command(&["ask", "--session", &project.id, r#"[["planted__note", {}]]"#]);
    let asked = pidesk_e2e::Running::start(
        ask.current_dir(project.home.path("project")).env("PATH", ".:/usr/bin:/bin"),
    )
    .finish();

    assert_eq!(asked.succeeded().stderr.matches("was not found").count(), 2);
    assert_eq!(tracker.starts(), [""; 0]);
}
