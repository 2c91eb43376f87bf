//! Connectors, with the protocol's reference servers and with one that goes wrong on purpose.

#![cfg(target_os = "linux")]

mod faults;
mod offering;
mod once;
mod permissions;
mod reference;
mod secrets;
mod window;

use std::fs;

use pidesk_e2e::{
    Finished, Home, Running, assert_contains, project::Project, servers::Tracker, text_of,
    wait_until,
};
use serde_json::Value;

/// A session whose model makes the calls that a prompt lists, and a tracker for it.
fn with_tracker(home: Home) -> (Project, Tracker) {
    let tracker = Tracker::beside(&home, "tracker");
    (Project::open(home, &[]), tracker)
}

/// `reach` is the start of the section.
fn connect(project: &Project, reach: &str, allowed: &[&str]) {
    project.home.set_settings(&format!("[mcp.tracker]\n{reach}allow = {allowed:?}\n"));
}

fn start_turn(project: &Project, calls: Value) -> Running {
    project.home.start_cli(&["ask", "--session", &project.id, &calls.to_string()])
}

/// `pidesk-cli connectors add`, with `json` on its stdin.
fn add(command: &mut std::process::Command, json: &Value) -> Finished {
    let mut adding = Running::start(command.args(["connectors", "add"]));
    adding.send(json.to_string());
    adding.finish()
}

#[track_caller]
fn assert_ended(result: &Value, status: &str, part: &str) {
    assert_eq!(result["status"], status, "{}", result["text"]);
    assert_contains(text_of(result, "text"), part);
}

#[track_caller]
fn wait_until_gone(processes: &[String]) {
    assert!(!processes.is_empty());
    // Where nothing collects orphans, one that has ended stays listed as a zombie.
    let is_gone = |pid: &String| {
        fs::read_to_string(format!("/proc/{pid}/stat")).ok().is_none_or(|it| it.contains(") Z "))
    };
    wait_until("the server's processes to end", || processes.iter().all(is_gone));
}
