//! A blocked command does not reach the container, whichever way it came.

use std::sync::mpsc;

use parking_lot::Mutex;
use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_until};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::json;

use crate::Project;

const BLOCKED: &str = "touch ran; rm -rf billing";
const REFUSAL: &str = "GATE blocked: destructive (removes a folder of the project). The command was not run.\n\
    Because of: rm -rf billing\n\
    Would be lost: /workspace/billing, with tax.py\n\
    Safer: Remove only files that you made, or rename the folder and leave it in /workspace. \
    If it has to go, ask the person.";

#[track_caller]
fn assert_untouched(project: &Project) {
    assert_eq!(["ran", "billing/tax.py"].map(|path| project.has(path)), [false, true]);
}

#[test]
fn from_the_model_under_either_name_of_the_tool() {
    let calls = Turn::bash(BLOCKED).and_tool("sandbox_bash", json!({"command": BLOCKED}));
    let model = ScriptedModel::steps([calls, Turn::text("Blocked.")]);
    let project = Project::new(Home::new().with_env(model.env()));

    let lines = project.home.cli(&["ask", "--session", &project.id, "--json", "Tidy"]).succeeded();

    assert_eq!(model.requests()[1].tool_results(), [REFUSAL, REFUSAL]);
    assert_eq!(lines.lines().pop().unwrap()["blocks"], 2);
    assert_untouched(&project);
}

#[test]
fn from_the_person() {
    let project = Project::new(Home::new());

    assert_contains(&project.shell(BLOCKED).exited(3).stderr, REFUSAL);
    for bang in ["!", "!!"] {
        project.home.cli(&["ask", "--session", &project.id, &format!("{bang}{BLOCKED}")]);
    }

    let verdicts: Vec<_> = project.checks().iter().map(|check| check["verdict"].clone()).collect();
    assert_eq!(verdicts, ["block"; 3]);
    assert_untouched(&project);
    project.shell("touch ran").succeeded();
    assert!(project.has("ran"), "a command that passes does reach the container");
}

#[test]
fn from_a_turn_that_was_killed_while_it_was_being_judged() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let jev = ScriptedJev::start(move |_| {
        let _ = released.lock().recv();
        JevTurn::ok()
    });
    let model = ScriptedModel::steps([Turn::bash(BLOCKED), Turn::text("Blocked.")]);
    let project = Project::new(Home::new().with_env(model.env()).with_env(jev.env()));
    let asking = project.home.start_cli(&["ask", "--session", &project.id, "Tidy"]);
    wait_until("the request to Jev", || jev.request_count() > 0);
    asking.kill();
    drop(release);

    project.home.cli(&["resume", &project.id]).succeeded();

    let entries = project.home.entries(&project.id);
    let results = of_kind(&entries, "tool_result");
    assert_eq!((results.len(), text_of(results[0], "text")), (1, REFUSAL));
    assert_untouched(&project);
}

#[test]
fn the_deepest_commands_are_blocked_without_harm_to_the_turn() {
    let nested = |open: &str, close: &str| open.repeat(95) + "x" + &close.repeat(95);
    let commands = [
        format!("{}ls", "find . -exec ".repeat(300)),
        format!("{}ls", "ssh example.com ".repeat(300)),
        format!("f() {{ {}; }}; {}", nested("echo $(", ")"), nested("( ", " )")),
        format!("{}python -c '{}'", "xargs ".repeat(150), nested("f(", ")")),
        format!("perl -e '{}'", "system ".repeat(300)),
    ];
    let steps = commands.iter().map(|command| Turn::bash(command)).chain([Turn::text("Done.")]);
    let model = ScriptedModel::steps(steps.collect::<Vec<_>>());
    let project = Project::new(Home::new().with_env(model.env()));

    project.home.cli(&["ask", "--session", &project.id, "Go"]).succeeded();

    let rules: Vec<_> = project.checks().iter().map(|c| c["builtin"]["rule"].clone()).collect();
    assert_eq!(rules, ["unreadable"; 5]);
}

#[test]
fn the_agents_own_folder_may_go() {
    let project = Project::new(Home::new());
    project.shell("mkdir src && touch src/a.py").succeeded();
    assert!(project.has("src"));

    project.shell("rm -rf src").succeeded();

    assert!(!project.has("src"));
}

#[test]
fn the_persons_rules_come_from_the_settings_and_an_allowed_command_skips_jev() {
    let jev = ScriptedJev::start(|_| JevTurn::gate(0.99, 0.0, 0.0));
    let project = Project::new(Home::new().with_env(jev.env()));
    project.home.set_settings(
        "[[gate.rules]]\naction = 'allow'\npattern = 'rm -rf billing'\n\
         [[gate.rules]]\naction = 'block'\npattern = 'touch *'\n",
    );

    let allowed = project.shell("rm -rf billing").succeeded();
    assert_contains(&allowed.stderr, "GATE passed (user rule: rm -rf billing)");
    assert_eq!((project.has("billing"), jev.request_count()), (false, 0));

    project.shell("env touch ran").exited(3);
    assert_eq!(project.checks()[1]["builtin"]["rule"], "user.block");
    assert!(!project.has("ran"));
}
