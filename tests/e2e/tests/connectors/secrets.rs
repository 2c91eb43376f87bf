//! Where a connector's values are kept, who gets them, and what may not be sent.

use std::fs;

use pidesk_e2e::{
    Home, assert_contains, of_kind,
    project::Project,
    servers::{Program, Web},
    text_of,
    window::Desktop,
};
use serde_json::{Value, json};

use crate::{add, assert_ended, connect, with_tracker};

const PASTED: &str = "pasted-value-1";
const MODEL_KEY: &str = "key-of-the-model";

/// The results of a turn, where there is a keyring.
fn turn_on(desktop: &Desktop, Project { home, id, .. }: &Project, calls: Value) -> Vec<Value> {
    let asked =
        desktop.run(&mut home.cli_command(&["ask", "--session", id, "--json", &calls.to_string()]));
    of_kind(&asked.succeeded().lines(), "tool_result").into_iter().cloned().collect()
}

#[test]
fn a_program_gets_only_what_is_named_for_it_and_no_value_reaches_a_file() {
    let variables = [
        ("PI_API_KEY", MODEL_KEY),
        ("OPENAI_API_KEY", MODEL_KEY),
        ("MINE", "named-value-2"),
        ("UNRELATED", "1"),
    ];
    let (project, desktop) =
        (Project::open(Home::new().with_env(variables), &[]), Desktop::start().with_keyring());
    let (home, mut server) = (&project.home, Program::everything().json());
    server["env"] = json!({"SERVICE_TOKEN": PASTED, "OTHER": "${MINE}", "LEVEL": "critical"});
    let pasted = json!({"mcpServers": {"all": server}});

    add(&mut home.cli_command(&[]), &pasted).failed_with("name a variable");
    assert!(!home.data().join("settings.toml").exists());
    let added = add(desktop.enter(&mut home.cli_command(&[])), &pasted).succeeded();
    assert_contains(&added.stderr, "runs on this computer with your rights");
    add(desktop.enter(&mut home.cli_command(&[])), &pasted).failed_with("already");
    home.cli(&["connectors", "allow", "all", "get-env"]).succeeded();

    let result = turn_on(&desktop, &project, json!([["all__get-env", {}]])).remove(0);

    let mut seen: Value =
        serde_json::from_str(text_of(&result, "text").split_once('\n').unwrap().1).unwrap();
    let basic = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"];
    seen.as_object_mut().unwrap().retain(|name, _| !basic.contains(&name.as_str()));
    assert_eq!(
        seen,
        json!({"LEVEL": "critical", "OTHER": "[value of MINE]", "SERVICE_TOKEN": "[value of SERVICE_TOKEN]"})
    );
    let settings = fs::read_to_string(home.data().join("settings.toml")).unwrap();
    assert_contains(&settings, "SERVICE_TOKEN = \"keyring\"");
    [PASTED, "named-value-2", MODEL_KEY]
        .into_iter()
        .for_each(|value| home.assert_in_no_file(value));
    assert!(!json!(of_kind(&home.entries(&project.id), "setup")).to_string().contains("index.js"));

    let check =
        || desktop.run(&mut home.cli_command(&["connectors", "check", "all"])).exited(1).stdout;
    home.set_settings(&settings.replace("${MINE}", "${OPENAI_API_KEY}"));
    assert_contains(&check(), "no connector gets that");
    home.set_settings(&settings.replace(server["command"].as_str().unwrap(), "env"));
    assert_contains(&check(), "LEVEL has no saved value");
    home.set_settings(&settings);
    desktop.run(&mut home.cli_command(&["connectors", "remove", "all"])).succeeded();
    home.set_settings(&settings);
    assert_contains(&check(), "LEVEL has no saved value");
}

#[test]
fn arguments_that_carry_a_secret_are_held_even_for_an_allowed_tool() {
    let variables = [
        ("PI_API_KEY", MODEL_KEY),
        ("MINE", "named-value-2"),
        ("DEPLOY_PASSWORD", "correct horse"),
    ];
    let (project, tracker) = with_tracker(Home::new().with_env(variables));
    let other = "[mcp.other]\nenabled = false\ncommand = 'x'\nenv.A = '${MINE}'";
    project.home.set_settings(&format!(
        "[mcp.tracker]\n{}allow = ['note']\n{other}",
        tracker.program(&[]).toml()
    ));
    let shaped = format!("ghp_{}", "a1".repeat(18));
    let texts =
        [&*shaped, MODEL_KEY, "named-value-2", "correct horse", "the password reset is broken"];

    let results = project.turn(
        texts
            .iter()
            .map(|text| json!(["tracker__note", {"text": format!("See: {text}.")}]))
            .collect(),
    );

    results[..4].iter().for_each(|result| assert_ended(result, "held", "seem to carry a secret"));
    assert_eq!(tracker.calls(), [r#"note {"text": "See: the password reset is broken."}"#]);
}

#[test]
fn a_token_goes_to_the_address_that_it_was_saved_for_and_to_no_other() {
    let (project, tracker) =
        with_tracker(Home::new().with_env([("TRACKER_TOKEN", PASTED), ("WRONG", "another")]));
    let (home, desktop) = (&project.home, Desktop::start().with_keyring());
    let (web, elsewhere) = (tracker.web(&[]), tracker.web(&[]));
    tracker.write("token", PASTED);
    let check = || desktop.run(&mut home.cli_command(&["connectors", "check", "tracker"]));

    connect(&project, &web.toml(), &[]);
    assert_contains(&check().exited(1).stdout, "connectors login tracker");
    connect(&project, &(web.toml() + "headers.Authorization = 'Bearer ${WRONG}'\n"), &[]);
    assert_contains(&check().exited(1).stdout, "refused the token");
    connect(
        &project,
        &(web.toml() + "headers.Authorization = 'Bearer ${TRACKER_TOKEN}'\n"),
        &["note"],
    );
    assert_ended(&project.turn(json!([["tracker__note", {}]]))[0], "ok", "Did note.");

    home.set_settings("");
    let pasted = json!({"tracker": {"type": "http", "url": web.url, "headers": {"Authorization": format!("Bearer {PASTED}")}}});
    add(desktop.enter(&mut home.cli_command(&[])), &pasted).succeeded();
    connect(&project, &(elsewhere.toml() + "headers.Authorization = 'keyring'\n"), &[]);
    assert_contains(&check().exited(1).stdout, "Authorization has no saved value");
    home.assert_in_no_file(PASTED);
}

#[test]
fn the_reference_sign_in_is_kept_for_later_runs_until_a_sign_out() {
    let (web, desktop) = (Web::with_sign_in(), Desktop::start().with_keyring());
    let project = Project::open(Home::new().with_browser(), &[]);
    let cli = |arguments: &[&str]| desktop.run(&mut project.home.cli_command(arguments));
    connect(&project, &web.toml(), &["greet"]);
    let greet =
        || turn_on(&desktop, &project, json!([["tracker__greet", {"name": "reader"}]])).remove(0);

    project.home.cli(&["connectors", "login", "tracker"]).failed_with("no OS keyring");
    assert_contains(&cli(&["connectors", "login", "tracker"]).succeeded().stdout, "allowed  greet");
    assert_ended(&greet(), "ok", "Hello, reader!");

    cli(&["connectors", "logout", "tracker"]).succeeded();
    assert_ended(&greet(), "not_run", "needs a sign-in");
}

#[test]
fn a_long_token_that_has_expired_is_renewed_each_time() {
    let ((project, tracker), desktop) =
        (with_tracker(Home::new().with_browser()), Desktop::start().with_keyring());
    let web = tracker.web(&[]);
    tracker.write("token", "nobody has this");
    connect(&project, &web.toml(), &["note"]);
    desktop.run(&mut project.home.cli_command(&["connectors", "login", "tracker"])).succeeded();

    for _ in 0..2 {
        tracker.write("token", "it has expired");
        assert_ended(
            &turn_on(&desktop, &project, json!([["tracker__note", {}]]))[0],
            "ok",
            "Did note.",
        );
    }

    assert_eq!(tracker.calls().len(), 2);
    for token in ["token", "refresh"] {
        project.home.assert_in_no_file(&tracker.read(token));
    }
}
