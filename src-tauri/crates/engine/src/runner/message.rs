//! One message of the conversation that the model is sent.

use pidesk_protocol::model::{Image, Reply};

const BYTES_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 1_200;

pub(crate) enum Message {
    User(String),
    Assistant(Box<Reply>),
    ToolResult { call_id: String, text: String, is_error: bool, images: Vec<Image> },
}

impl Message {
    pub fn as_sent(&self) -> pidesk_model::Message<'_> {
        match self {
            Self::User(text) => pidesk_model::Message::user(text),
            Self::Assistant(reply) => pidesk_model::Message::Assistant(reply),
            Self::ToolResult { call_id, text, is_error, images } => {
                pidesk_model::Message::ToolResult { call_id, text, images, is_error: *is_error }
            }
        }
    }

    /// A rough size, for the time between two of the provider's own counts.
    pub fn tokens(&self) -> u64 {
        let (bytes, images) = match self {
            Self::User(text) => (text.len(), 0),
            Self::Assistant(reply) => {
                let calls: usize = reply
                    .tool_calls
                    .iter()
                    .map(|call| call.name.len() + call.arguments.len())
                    .sum();
                (reply.text.len() + reply.thinking.len() + calls, 0)
            }
            Self::ToolResult { text, images, .. } => (text.len(), images.len()),
        };
        (bytes as u64).div_ceil(BYTES_PER_TOKEN) + images as u64 * IMAGE_TOKENS
    }
}

/// About how much text takes up `tokens`.
pub(crate) fn chars_in(tokens: u64) -> usize {
    tokens.saturating_mul(BYTES_PER_TOKEN) as usize
}
