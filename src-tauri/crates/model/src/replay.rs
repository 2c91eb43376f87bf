//! What a provider wants back with later requests.

use pidesk_record::model::Reply;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What [`Reply::replay`] holds. It is stored, so these names are for ever.
/// A call's arguments are left out wherever they are an object: the reply has them as text.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Replay {
    /// Chat completions: OpenRouter's reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Value>,
    /// Chat completions: the field that carried the reasoning, unless it was `reasoning_content`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_field: Option<String>,
    /// Chat completions: Claude's signed blocks, as a proxy passes them on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proxied_blocks: Vec<Value>,
    /// Chat completions: fields that hold Gemini's signatures, on the message and on each call.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub message_fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub call_fields: Vec<Map<String, Value>>,
    /// Anthropic: the blocks of a reply that has thinking, in order.
    #[serde(rename = "thinking_blocks", skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Value>,
    /// Responses: every finished output item.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Value>,
    /// Gemini: the parts, with their signatures in place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Value>,
    /// The provider refused the reasoning of earlier replies, and wrote this one without it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fresh_start: bool,
}

impl Replay {
    pub fn of(reply: &Reply) -> Self {
        reply.replay.as_ref().and_then(|json| Self::deserialize(json).ok()).unwrap_or_default()
    }

    pub fn into_stored(self) -> Option<Value> {
        Some(self).filter(|it| *it != Self::default()).and_then(|it| serde_json::to_value(it).ok())
    }
}
