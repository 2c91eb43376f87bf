//! Documents in and out, and each answer's files, through the real CLI.
#![cfg(unix)]

mod answers;
mod data_tools;
mod limits;
mod review;
mod saved_elsewhere;

use pidesk_e2e::{Home, of_kind, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::Value;

/// A model that makes the call that its prompt spells out, as `[TOOL, ARGUMENTS, ANSWER]`.
fn obedient() -> ScriptedModel {
    ScriptedModel::start(|request| {
        let order: Value = serde_json::from_str(request.last_user_text()).unwrap_or_default();
        match (request.results_since_user(), order[0].as_str()) {
            (0, Some(tool)) => Turn::tool(tool, order[1].clone()),
            _ => Turn::text(order[2].as_str().unwrap_or("Done.")),
        }
    })
}

/// The entries of that turn.
#[track_caller]
fn order(home: &Home, id: &str, order: Value) -> Vec<Value> {
    home.cli(&["ask", "--session", id, "--json", &order.to_string()]).succeeded().lines()
}

#[track_caller]
fn result_of(home: &Home, id: &str, tool: &str, arguments: Value) -> String {
    text_of(
        of_kind(&order(home, id, serde_json::json!([tool, arguments])), "tool_result")[0],
        "text",
    )
    .to_owned()
}
