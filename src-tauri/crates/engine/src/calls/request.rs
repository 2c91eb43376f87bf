//! Calls that have not begun.

use pidesk_connector::is_connector_tool;
use pidesk_record::{
    entry::{Call, Effect, Origin, Seq},
    model::ToolCall,
};
use pidesk_store::{JobId, nesting};
use serde_json::{Value, json};

use crate::tools::{self, index::unwrap_call};

/// Bounds the threads, and the results that are held at once.
const MOST_SIDE_BY_SIDE: usize = 8;

pub(crate) struct Request {
    pub call: Call,
    /// The inbox job that it stands for.
    pub job: Option<JobId>,
    /// The blocked or held `gate` entry that the person chose to run anyway.
    pub overrides: Option<Seq>,
}

impl Request {
    pub fn new(call_id: String, name: &str, arguments: Value, origin: Origin) -> Self {
        let tool = tools::named(name).map(|entry| &entry.tool);
        let effect =
            tool.map(|it| it.about.effect).or(is_connector_tool(name).then_some(Effect::External));
        let name = tool.map_or(name, |it| it.name).to_owned();
        let sent = arguments.to_string();
        let arguments = if nesting(&sent) > Call::MAX_NESTING { sent.into() } else { arguments };
        let call = Call { call_id, name, arguments, origin, gate: None, effect };
        Self { call, job: None, overrides: None }
    }

    pub fn from_model(call: &ToolCall) -> Self {
        let arguments = match call.arguments.trim() {
            "" => json!({}),
            sent => serde_json::from_str(sent).unwrap_or_else(|_| sent.into()),
        };
        let (name, arguments) =
            unwrap_call(&call.name, &arguments).unwrap_or((call.name.clone(), arguments));
        Self::new(call.id.clone(), &name, arguments, Origin::Model)
    }

    pub fn queued_command(
        job: JobId,
        command: &str,
        origin: Origin,
        overrides: Option<Seq>,
    ) -> Self {
        let request =
            Self::new(format!("job-{job}"), "bash", json!({ "command": command }), origin);
        Self { job: Some(job), overrides, ..request }
    }

    pub fn queued_restore(job: JobId, step: Option<Seq>, paths: &[String]) -> Self {
        let arguments = json!({ "step": step, "paths": paths });
        Self {
            job: Some(job),
            ..Self::new(format!("job-{job}"), "restore", arguments, Origin::Person)
        }
    }
}

/// The first of `calls`, and if it only reads, the reads that follow it. A call that repeats an
/// earlier one waits, so that a loop is noticed before it has gone round again.
pub(crate) fn side_by_side(calls: &[ToolCall]) -> Vec<Request> {
    let mut group: Vec<Request> = Vec::new();
    for next in calls.iter().take(MOST_SIDE_BY_SIDE).map(Request::from_model) {
        let goes_with = |Request { call, .. }: &Request| {
            [call.effect, next.call.effect] == [Some(Effect::Reads); 2]
                && (&call.name, &call.arguments) != (&next.call.name, &next.call.arguments)
        };
        if !group.iter().all(goes_with) {
            break;
        }
        group.push(next);
    }
    group
}

/// Format 1 stored no effect with an intent. A name that no tool has can have done nothing.
pub(crate) fn effect_of(call: &Call) -> Effect {
    let listed = || tools::named(&call.name).map(|entry| entry.tool.about.effect);
    call.effect.or_else(listed).unwrap_or(Effect::Reads)
}
