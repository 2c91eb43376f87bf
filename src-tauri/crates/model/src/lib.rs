//! Streaming chat with OpenAI-compatible providers and with Anthropic.
//! A request gives one whole reply or an error, never part of a tool call.

mod client;
mod decode;
mod discover;
mod encode;
mod endpoint;
mod error;
mod facts;
mod history;

use std::time::Duration;

use pidesk_protocol::ledger::CallRecord;
use serde_json::Value;

pub use client::{ChatClient, Policy};
pub use discover::{Candidate, USUAL_LOCAL_SERVERS, find_local_servers, list_models};
pub use error::{ErrorKind, ModelError};
pub use facts::Facts;
pub use history::{History, Message};

/// Keep `system` and `tools` the same from step to step, or the provider's cache misses.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub history: &'a History,
    pub session_id: &'a str,
    /// Who asks, for the ledger and the gateway's log: `pidesk-agent` or `pidesk-compaction`.
    pub consumer: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Thinking(String),
    /// One HTTP request has ended, well or badly.
    Attempt(CallRecord),
    /// Attempt number `attempt` failed, and the next starts after `wait`.
    /// The text and reasoning reported so far are void.
    Retrying { attempt: u32, wait: Duration, cause: String },
}
