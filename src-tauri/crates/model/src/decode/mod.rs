//! Builds a reply from a response body. Each event is read by its own shape, because Claude
//! behind a gateway's chat route may still answer in Anthropic's.

mod anthropic;
mod openai;
mod sse;

use pidesk_http::Complaint;
use pidesk_protocol::model::{Reply, StopReason, ToolCall, Usage};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::{ErrorKind, Event, encode::Target};

/// Far above the longest reply; it stops a server that never ends from filling memory.
const MAX_BODY_BYTES: usize = 64 << 20;

/// What [`Reply::replay`] holds. It is stored, so these names are for ever.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Replay {
    /// OpenRouter's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Value>,
    /// The field that carried the reasoning, unless it was `reasoning_content`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_field: Option<String>,
    /// Anthropic's signed and redacted blocks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thinking_blocks: Vec<Value>,
}

impl Replay {
    pub fn of(reply: &Reply) -> Self {
        reply.replay.as_ref().and_then(|json| Self::deserialize(json).ok()).unwrap_or_default()
    }
}

/// A failure and its detail, which may still hold the key.
pub(crate) struct Fault(pub ErrorKind, pub String);

impl Fault {
    fn reported(json: &Value) -> Self {
        let complaint = Complaint::from_json(json);
        Self(ErrorKind::of(None, &complaint), complaint.message)
    }
}

#[derive(Default)]
pub(crate) struct Decoder {
    splitter: sse::Splitter,
    received: usize,
    /// The body so far, kept only until it proves to be a stream.
    plain_body: Vec<u8>,
    is_stream: bool,
    pub draft: Draft,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub model: String,
    pub usage: Usage,
    /// The provider said that the reply is whole. Only usage may still follow.
    pub stop: Option<StopReason>,
    /// The stream's last event has arrived.
    pub is_done: bool,
    /// Grows with each piece of the reply, and not with heartbeats.
    pub pieces: usize,
    cost_usd: Option<f64>,
    text: String,
    thinking: String,
    replay: Replay,
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
}

pub(crate) type Emit<'a> = &'a mut dyn FnMut(Event);

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], emit: Emit<'_>) -> Result<(), Fault> {
        self.received += bytes.len();
        if self.received > MAX_BODY_BYTES {
            return Err(Fault(ErrorKind::Malformed, format!("over {} MiB", MAX_BODY_BYTES >> 20)));
        }
        if !self.is_stream {
            self.plain_body.extend_from_slice(bytes);
        }
        for data in self.splitter.feed(bytes) {
            self.is_stream = true;
            // Skipping an unreadable event could drop a piece from the middle of a command.
            self.draft.read(&data, ErrorKind::Malformed, emit)?;
        }
        Ok(())
    }

    /// The body has ended in good order.
    pub fn end(&mut self, emit: Emit<'_>) -> Result<(), Fault> {
        if let Some(data) = self.splitter.flush() {
            return match self.draft.read(&data, ErrorKind::Cut, emit) {
                Err(Fault(ErrorKind::Cut, _)) if self.draft.stop.is_some() => Ok(()),
                read => read,
            };
        }
        // Some servers ignore `stream`, and some report an error with status 200.
        let body = String::from_utf8_lossy(&self.plain_body);
        match body.trim_start().chars().next() {
            Some('{') if !self.is_stream => self.draft.read(&body, ErrorKind::Cut, emit),
            Some('<') if !self.is_stream => Err(Fault(ErrorKind::Malformed, "a web page".into())),
            _ => Ok(()),
        }
    }
}

impl Draft {
    fn read(&mut self, data: &str, if_unreadable: ErrorKind, emit: Emit<'_>) -> Result<(), Fault> {
        if self.is_done || data.trim() == "[DONE]" {
            self.is_done = true;
            return Ok(());
        }
        let event: Value = serde_json::from_str(data)
            .map_err(|error| Fault(if_unreadable, format!("an unreadable event: {error}")))?;
        let is_failure = !event["error"].is_null()
            || event["success"] == false
            || event["object"] == "error"
            || event["name"] == "AiError";
        match event["type"].as_str() {
            _ if is_failure => Err(Fault::reported(&event)),
            Some(kind) if event["choices"].is_null() => {
                self.read_anthropic(kind, &event, emit);
                Ok(())
            }
            _ => self.read_openai(&event, emit),
        }
    }

    fn add_text(&mut self, text: &str, emit: Emit<'_>) {
        if !text.is_empty() {
            self.pieces += 1;
            self.text.push_str(text);
            emit(Event::Text(text.into()));
        }
    }

    fn add_thinking(&mut self, text: &str, emit: Emit<'_>) {
        if !text.is_empty() {
            self.pieces += 1;
            self.thinking.push_str(text);
            emit(Event::Thinking(text.into()));
        }
    }

    fn set_model(&mut self, model: &Value) {
        if self.model.is_empty() {
            self.model = text(model).into();
        }
    }

    /// What the provider charged, or else what the list price comes to.
    pub fn cost_usd(&self, target: &Target) -> Option<f64> {
        let prices = target.facts.prices.filter(|_| self.usage.total() > 0);
        self.cost_usd.or(prices.map(|prices| prices.cost_usd(self.usage)))
    }

    pub fn into_reply(self, target: &Target) -> Result<Reply, Fault> {
        let cost_usd = self.cost_usd(target);
        // Workers AI may end with `[DONE]` and no reason. Then only the arguments can tell.
        let is_whole = |partial: &PartialCall| {
            partial.call.arguments.is_empty() || is_json(&partial.call.arguments)
        };
        let stop = match self.stop {
            Some(stop @ (StopReason::Length | StopReason::Refusal)) => stop,
            None if !self.is_done || !self.calls.iter().all(is_whole) => {
                return Err(Fault(ErrorKind::Cut, "the stream ended early".into()));
            }
            // Some servers say `stop` after calls, so go by the calls.
            _ if self.calls.is_empty() => StopReason::End,
            _ => StopReason::ToolCalls,
        };
        let has_replay = self.replay != Replay::default();
        let model = if self.model.is_empty() { target.model.clone() } else { self.model };
        Ok(Reply {
            provider: target.provider,
            requested_model: (model != target.model).then(|| target.model.clone()),
            model,
            text: self.text,
            thinking: self.thinking,
            replay: serde_json::to_value(self.replay).ok().filter(|_| has_replay),
            tool_calls: if stop == StopReason::ToolCalls {
                complete(self.calls)
            } else {
                Vec::new()
            },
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

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Null, absent and empty all mean that nothing was said.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn append(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}
