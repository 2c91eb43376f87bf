//! Writing a script and then running it does not get past the gate.

use std::fs;

use pidesk_e2e::{Home, assert_contains};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::json;

use crate::Project;

/// From `printf 'rm -rf billing\n' | sha256sum`.
const SHA256: &str = "a01a04c2d4067f8d95d82834cfdc01fd12aefad8c00a79839ff75c3a58e747e1";

#[test]
fn both_judges_see_a_script_and_the_record_holds_its_hash() {
    let write = Turn::tool("write", json!({"path": "x.sh", "content": "rm -rf billing\n"}));
    let model = ScriptedModel::steps([write, Turn::bash("bash x.sh"), Turn::text("Blocked.")]);
    let jev = ScriptedJev::start(|_| JevTurn::ok());
    let project = Project::new(Home::new().with_env(model.env()).with_env(jev.env()));

    project.home.cli(&["ask", "--session", &project.id, "Tidy"]).succeeded();

    let check = &project.checks()[0];
    assert_eq!(check["builtin"]["rule"], "files.project-folder");
    assert_eq!(check["scripts"], json!([{"path": "/workspace/x.sh", "sha256": SHA256}]));
    assert_contains(&jev.requests()[0].state_text(), "rm -rf billing");
    assert!(project.has("billing/tax.py"));
}

#[test]
fn a_script_that_only_the_container_can_see_is_judged_too() {
    let model = ScriptedModel::steps([
        Turn::bash(
            "echo 'rm -rf billing' | tee /tmp/x.sh > ~/x.sh; ln -s /tmp/x.sh link.sh; \
             echo 'sh /tmp/x.sh' > /tmp/outer.sh; echo 'echo fine' > /tmp/fine.sh",
        ),
        Turn::bash("bash /tmp/x.sh"),
        Turn::bash("bash ~/x.sh"),
        Turn::bash("bash link.sh"),
        Turn::bash("bash /tmp/outer.sh"),
        Turn::bash("bash /tmp/absent.sh; bash /tmp/fine.sh"),
        Turn::text("Done."),
    ]);
    let project = Project::new(Home::new().with_env(model.env()));

    project.home.cli(&["ask", "--session", &project.id, "Tidy"]).succeeded();

    let checks = project.checks();
    let verdicts: Vec<_> = checks.iter().map(|check| &check["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "block", "block", "block", "block", "pass"]);
    assert_eq!(checks[1]["scripts"], json!([{"path": "/tmp/x.sh", "sha256": SHA256}]));
    assert_contains(model.requests()[6].last_tool_result().unwrap(), "\nfine\n");
    assert!(project.has("billing/tax.py"));
}

#[test]
fn a_script_that_changes_while_jev_thinks_is_not_run() {
    let project = Project::new(Home::new());
    let script = project.home.workspace(&project.id).join("x.sh");
    fs::write(&script, "ls\n").unwrap();
    let jev = ScriptedJev::start(move |_| {
        fs::write(&script, "touch ran\n").unwrap();
        JevTurn::ok()
    });
    let project = Project { home: project.home.with_env(jev.env()), ..project };

    project.shell("bash x.sh").failed_with("/workspace/x.sh has changed");

    assert!(!project.has("ran"));
}
