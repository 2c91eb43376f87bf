//! Chat models: which one is used, and what it replied.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::provider::Provider;

/// Token counts that do not overlap: `input` leaves out what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    /// The size of the request, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// How much of the context window the request and its reply fill.
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model sent them, so not always valid JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    /// Base64.
    pub data: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The model finished its answer.
    #[default]
    End,
    /// The model waits for the results of its calls.
    ToolCalls,
    /// The reply hit the token limit. Its tool calls were dropped, since one may be cut short.
    Length,
    /// The model or a content filter declined. Its tool calls were dropped.
    Refusal,
}

/// One finished reply of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub provider: Provider,
    /// The model that answered.
    pub model: String,
    /// The model that was asked for, when the provider reports another name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_model: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    /// What the provider wants back with later requests, such as signed thinking. Opaque.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    /// Absent when the model's price is unknown.
    pub cost_usd: Option<f64>,
    pub stop: StopReason,
}

impl Reply {
    /// Whether this came from asking `provider` for `model`.
    pub fn is_by(&self, provider: Provider, model: &str) -> bool {
        self.provider == provider && self.requested_model.as_ref().unwrap_or(&self.model) == model
    }

    /// Such a reply was cut off or refused before it said anything.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.tool_calls.is_empty()
    }
}

/// One model, and where it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub provider: Provider,
    pub model: String,
    /// Set for a server that was found on this computer. Otherwise the provider's address holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
}
