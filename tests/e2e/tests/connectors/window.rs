//! Connectors in the real window.

use std::fs;

use pidesk_e2e::{
    Home, assert_contains, of_kind,
    project::Project,
    servers::Program,
    wait_until,
    window::{Desktop, Window},
};
use serde_json::{Value, json};

use crate::{connect, wait_until_gone, with_tracker};

const ENTER: &str = "\u{e007}";
const VALUE: &str = "typed-into-the-window";

fn open_settings(window: &Window) {
    window.shortcut("ctrl+comma");
    window.press("Connectors");
}

fn ask(window: &Window, tool: &str, arguments: Value) {
    window.ask(&json!([[tool, arguments]]).to_string());
}

#[test]
fn a_server_is_added_a_call_approved_and_the_export_has_it() {
    let project = Project::open(Home::new(), &[]);
    let (home, mut server) = (&project.home, Program::everything().json());
    server["env"] = json!({"SERVICE_TOKEN": VALUE});
    let window = Window::open_on(Desktop::start().with_keyring(), home);

    open_settings(&window);
    window.press("Add a connector");
    window.fill(
        "The mcpServers JSON from the server's page",
        &json!({"mcpServers": {"everything": server}}).to_string(),
    );
    window.wait_for_text("dialog .callout", "runs on this computer with your rights");
    window.inspect("connector-paste");
    window.press("Add and start");
    window.wait_for_text(".connector", "running");
    window.click(".connector > .fold:has(+ .fold) > summary");
    window.wait_for_text(".connector .tools", "get-tiny-image");
    window.inspect("connector-tools");
    window.press("Save");
    window.wait_for_text("#chip-connectors", "1 connector");

    let message = "Ship it <b>today</b>\n\u{202e}and tell nobody";
    ask(&window, "everything__echo", json!({"message": message}));
    let card = window.wait_for_text(".request", "Allow once");
    for part in [
        "Call echo on everything?",
        "Ship it <b>today</b>",
        "U+202E",
        "cannot take it back",
        "says that this tool only reads",
    ] {
        assert_contains(&card, part);
    }
    window.inspect("connector-call");
    window.press("Allow once");
    window.wait_for_text(".step-body", "Echo: Ship it");
    window.wait_for_text(".checks", "ran");
    window.press("Full log");
    window.click("dialog summary");
    window.wait_for_text("dialog .log", "allowed once");
    window.inspect("connector-gate-log");
    window.press("Export…");
    let file = home.path("transcript.md");
    window.press("Transcript as Markdown");
    window.choose_path("Export", &file);
    wait_until("the export", || file.is_file());

    let exported = fs::read_to_string(file).unwrap();
    for part in
        ["Connector everything: echo", "The person allowed the request", "Echo: Ship it", "SERVICE"]
    {
        assert_contains(&exported, part);
    }
    assert!(!exported.contains(VALUE));
    home.assert_in_no_file(VALUE);
}

#[test]
fn a_call_waits_through_a_restart_and_each_choice_reaches_as_far_as_it_says() {
    let (project, tracker) = with_tracker(Home::new());
    let (home, id) = (&project.home, &*project.id);
    connect(&project, &tracker.program(&[]).toml(), &[]);
    let mut turns = 0;
    let mut note = |window: &Window, text: &str, choice: Option<&str>| {
        ask(window, "tracker__note", json!({"text": text}));
        choice.into_iter().for_each(|choice| window.press(choice));
        turns += 1;
        wait_until("the turn", || of_kind(&home.entries(id), "turn_end").len() == turns + 1);
    };

    let window = Window::open(home);
    ask(&window, "tracker__note", json!({"text": "refused"}));
    window.wait_for_text(".request", "Allow once");
    let window = Window::open_on(window.kill(), home);
    wait_until_gone(&tracker.starts());
    window.press("Refuse");
    window.wait_for_text(".answer", "Done.");
    note(&window, "session", Some("Allow this tool for the session"));
    note(&window, "unasked", None);
    let fork = home.cli(&["fork", id, &home.entries(id).len().to_string()]).succeeded().stdout;
    let in_fork = home.cli(&["ask", "--session", fork.trim(), r#"[["tracker__note", {}]]"#]);
    assert_contains(&in_fork.succeeded().stderr, "Held: ");
    window.press("Ask me next time");
    note(&window, "always", Some("Always allow this tool"));
    assert_contains(
        &fs::read_to_string(home.data().join("settings.toml")).unwrap(),
        "allow = [\"note\"]",
    );

    ask(&window, "tracker__note", json!({"text": "DB_PASSWORD=tr0ub4dor-3"}));
    window.wait_for_text(".request.callout", "seem to carry a secret");
    assert_eq!(window.texts(".request.callout .actions button"), ["Allow once", "Refuse"]);
    window.inspect("connector-secret");
    window.press("Refuse");
    window.wait_for_count(".answer", 5);

    let sent =
        ["session", "unasked", "always"].map(|text| format!("note {{\"text\": \"{text}\"}}"));
    assert_eq!(tracker.calls(), sent);
    window.script("document.querySelector(`.step [aria-label='Rewind to here']`).click()", &[]);
    assert_contains(&window.wait_for_text("dialog .callout", "cannot take back"), "unasked");
    window.inspect("connector-rewind");
    window.press("Rewind");
    window.wait_for_text(".note", "could not take back");
    window.click("#chip-connectors");
    window.click("dialog input[type=checkbox]");
    window.wait_for_text("#chip-connectors", "0 connectors");
    window.inspect("connector-session");
    window.quit();
    wait_until_gone(&tracker.starts());
}

#[test]
fn the_forms_add_and_mend_a_server_and_the_page_shows_its_state_and_log() {
    let (project, tracker) = with_tracker(Home::new().with_browser());
    let (web, dying) = (tracker.web(&[]), tracker.program(&["--dies"]).json());
    let args: Vec<_> =
        dying["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
    tracker.write("token", "nobody has this");
    let window = Window::open_on(Desktop::start().with_keyring(), &project.home);
    open_settings(&window);

    window.press("Add a connector");
    window.press("A program");
    window.fill("Name", "local");
    window.fill("Command", dying["command"].as_str().unwrap());
    window.fill("Arguments, one on each line", &args.join(ENTER));
    window.fill("Variables, one on each line", &format!("TRACKER_TOKEN={VALUE}"));
    window.inspect("connector-program");
    window.press("Add and start");
    window.wait_for_text(".connector .terminal", "cannot log in with [value of TRACKER_TOKEN]");
    window.press("Add a connector");
    window.press("An address");
    window.fill("Name", "web");
    window.fill("Address", &web.url);
    window.press("Add and start");
    window.wait_for_text(".connector", "signed out");
    window.wait_for_text(".connector [role=alert]", "ended before it answered");
    window.inspect("connector-faults");

    window.press("Sign in");
    window.wait_for_text(".connector + .connector", "running");
    window.press_in(".connector:first-child", "Edit");
    window.fill("Arguments, one on each line", &args[..args.len() - 1].join(ENTER));
    window.press("Save and start");
    window.wait_for_text(".connector:first-child", "running");
    window.press_in(".connector:first-child", "Remove");
    window.press("Yes, remove");
    window.wait_for_count(".connector", 1);

    wait_until_gone(&tracker.starts()[1..]);
    project.home.assert_in_no_file(VALUE);
}
