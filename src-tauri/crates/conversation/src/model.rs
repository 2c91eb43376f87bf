//! Something that continues a conversation.

use std::time::Duration;

use futures_util::future::BoxFuture;
use pidesk_record::{ledger::CallRecord, model::Reply};
use pidesk_settings::Prices;
use serde_json::Value;

use crate::{Conversation, ModelError};

pub trait Model: Send + Sync {
    /// The model that is asked for. [`Reply::model`] names the one that answered.
    fn name(&self) -> &str;

    fn facts(&self) -> Facts;

    /// Gets one whole reply, and reports its progress.
    /// Dropping the future closes the request and leaves nothing behind.
    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        on_event: Emit<'a>,
    ) -> BoxFuture<'a, Result<Reply, ModelError>>;
}

pub type Emit<'a> = &'a mut (dyn FnMut(Event) + Send);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// In tokens. Providers count `max_output_tokens` against it, so compact before that is gone.
    pub context_window: u64,
    pub max_output_tokens: u64,
    pub images: bool,
    pub prices: Option<Prices>,
}

/// Keep `system` and `tools` the same from step to step, or the provider's cache misses.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub conversation: &'a Conversation,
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
