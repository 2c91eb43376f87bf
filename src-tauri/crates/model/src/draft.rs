//! A reply while it arrives.

use pidesk_conversation::{Emit, ErrorKind, Event};
use pidesk_http::Complaint;
use pidesk_record::{
    ledger::is_possible_cost,
    model::{Reply, StopReason, ToolCall, Usage},
};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::{error::kind_of, json::text, replay::Replay, target::Target};

/// A failure and its detail, which may still hold the key.
pub(crate) struct Fault(pub ErrorKind, pub String);

impl Fault {
    pub fn reported(json: &Value) -> Self {
        let complaint = Complaint::from_json(json);
        Self(kind_of(None, &complaint), complaint.message)
    }

    /// A reason for stopping that says nothing of the request, which may well work next time.
    pub fn ended_with(reason: &str) -> Self {
        Self(ErrorKind::Unavailable, format!("the reply ended with `{reason}`"))
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub model: String,
    pub usage: Usage,
    /// What the provider says that it charged.
    pub charged_usd: Option<f64>,
    /// The provider said that the reply is whole. Only usage may still follow.
    pub stop: Option<StopReason>,
    /// The stream's last event has arrived.
    pub is_done: bool,
    /// Grows with each piece of the reply, and not with heartbeats.
    pub pieces: usize,
    pub text: String,
    pub thinking: String,
    pub replay: Replay,
    pub calls: Vec<PartialCall>,
}

#[derive(Default)]
pub(crate) struct PartialCall {
    pub index: Option<u64>,
    pub call: ToolCall,
    /// See [`Replay::call_fields`].
    pub fields: Map<String, Value>,
}

impl Draft {
    pub fn add_text(&mut self, text: &str, emit: Emit<'_>) {
        if !text.is_empty() {
            self.pieces += 1;
            self.text.push_str(text);
            emit(Event::Text(text.into()));
        }
    }

    pub fn add_thinking(&mut self, text: &str, emit: Emit<'_>) {
        if !text.is_empty() {
            self.pieces += 1;
            self.thinking.push_str(text);
            emit(Event::Thinking(text.into()));
        }
    }

    /// `arguments` is an object, or its text as far as it has come.
    pub fn add_call(&mut self, index: Option<u64>, id: &Value, name: &Value, arguments: &Value) {
        self.pieces += 1;
        let (id, name, arguments) = (text(id).into(), text(name).into(), argument_text(arguments));
        let call = ToolCall { id, name, arguments };
        self.calls.push(PartialCall { index, call, fields: Map::new() });
    }

    pub fn set_model(&mut self, model: &Value) {
        if self.model.is_empty() {
            self.model = text(model).into();
        }
    }

    pub fn cost_usd(&self, target: &Target) -> Option<f64> {
        [self.charged_usd, target.cost_usd(self.usage)].into_iter().flatten().find(is_possible_cost)
    }

    pub fn into_reply(mut self, target: &Target) -> Result<Reply, Fault> {
        let cost_usd = self.cost_usd(target);
        // Workers AI may end with `[DONE]` and no reason. Then only the arguments can tell.
        let is_whole = |partial: &PartialCall| {
            partial.call.arguments.is_empty() || is_json(&partial.call.arguments)
        };
        let stop = match self.stop {
            Some(stop @ (StopReason::Length | StopReason::Refusal)) => {
                // What was signed is not whole, and holds calls that get no result.
                self.replay = Replay { fresh_start: self.replay.fresh_start, ..Replay::default() };
                self.calls.clear();
                stop
            }
            None if !self.is_done || !self.calls.iter().all(is_whole) => {
                return Err(Fault(ErrorKind::Cut, "the stream ended early".into()));
            }
            // Some servers say `stop` after calls, so go by the calls.
            _ if !self.calls.is_empty() => StopReason::ToolCalls,
            _ if self.text.trim().is_empty() => {
                return Err(Fault(ErrorKind::Empty, "no text and no tool call".into()));
            }
            _ => StopReason::End,
        };
        if self.calls.iter().any(|partial| !partial.fields.is_empty()) {
            self.replay.call_fields = self.calls.iter().map(|it| it.fields.clone()).collect();
        }
        if !self.replay.blocks.iter().any(|block| text(&block["type"]).ends_with("thinking")) {
            self.replay.blocks.clear();
        }
        let model = if self.model.is_empty() { target.model.clone() } else { self.model };
        Ok(Reply {
            provider: target.provider,
            requested_model: (model != target.model).then(|| target.model.clone()),
            model,
            text: self.text,
            thinking: self.thinking,
            replay: self.replay.into_stored(),
            tool_calls: complete(self.calls),
            usage: self.usage,
            cost_usd,
            stop,
        })
    }
}

/// Gives every call a name, arguments, and an id that no other call of the reply has.
fn complete(partials: Vec<PartialCall>) -> Vec<ToolCall> {
    let mut calls: Vec<ToolCall> = Vec::new();
    for PartialCall { mut call, .. } in partials {
        if call.id.is_empty() || calls.iter().any(|earlier| earlier.id == call.id) {
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        if call.name.is_empty() {
            call.name = "unnamed".into();
        }
        if call.arguments.trim().is_empty() {
            call.arguments = "{}".into();
        }
        calls.push(call);
    }
    calls
}

pub(crate) fn argument_text(arguments: &Value) -> String {
    if arguments.is_object() { arguments.to_string() } else { text(arguments).into() }
}

pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
