//! What a model is sent, in no provider's form.

use std::sync::atomic::{AtomicU64, Ordering};

use pidesk_record::model::{Image, Reply};

const BYTES_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 1_200;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User { text: String, images: Vec<Image> },
    Assistant(Box<Reply>),
    ToolResult { call_id: String, text: String, is_error: bool, images: Vec<Image> },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    pub fn tool_result(call_id: &str, text: &str) -> Self {
        let (call_id, text) = (call_id.into(), text.into());
        Self::ToolResult { call_id, text, is_error: false, images: Vec::new() }
    }

    /// A rough size, for the time between two of the provider's own counts.
    pub fn tokens(&self) -> u64 {
        match self {
            Self::Assistant(reply) => {
                let calls = reply.tool_calls.iter();
                let calls: usize = calls.map(|call| call.name.len() + call.arguments.len()).sum();
                tokens_in(reply.text.len() + reply.thinking.len() + calls)
            }
            Self::User { text, images } | Self::ToolResult { text, images, .. } => {
                tokens_in(text.len()) + images.len() as u64 * IMAGE_TOKENS
            }
        }
    }
}

/// About how many tokens that much text is.
pub fn tokens_in(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

/// About how much text takes up `tokens`.
pub fn bytes_in(tokens: u64) -> usize {
    tokens.saturating_mul(BYTES_PER_TOKEN) as usize
}

/// The same steps always build the same conversation, and so the same request, in any process.
#[derive(Debug, Default)]
pub struct Conversation {
    messages: Vec<Message>,
    /// The replies before this one were written under a start that has since changed.
    unbound_before: usize,
    /// A provider refused the reasoning of the replies before this one.
    refused_before: usize,
    revision: Revision,
}

/// Stays the same for as long as a conversation only grows, and is never shared with another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Revision(u64);

impl Default for Revision {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// How much of a reply's reasoning can go back to the model that wrote it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Whole,
    /// All but what is signed together with everything before it.
    Unbound,
    Refused,
}

impl Conversation {
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// See [`Message::tokens`].
    pub fn tokens(&self) -> u64 {
        self.messages.iter().map(Message::tokens).sum()
    }

    pub fn push(&mut self, message: Message) {
        if matches!(&message, Message::Assistant(reply) if is_fresh_start(reply)) {
            self.refused_before = self.messages.len();
            self.revision = Revision::default();
        }
        self.messages.push(message);
    }

    /// Puts `summary` in place of the first `count` messages.
    pub fn summarise(&mut self, count: usize, summary: String) {
        self.messages.splice(..count, [Message::user(summary)]);
        self.refused_before = (self.refused_before + 1).saturating_sub(count);
        self.start_changed();
    }

    /// The system prompt or the tools are no longer those that the replies so far were given.
    pub fn start_changed(&mut self) {
        self.unbound_before = self.messages.len();
        self.revision = Revision::default();
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn standing(&self, index: usize) -> Standing {
        if index < self.refused_before {
            Standing::Refused
        } else if index < self.unbound_before {
            Standing::Unbound
        } else {
            Standing::Whole
        }
    }
}

/// The provider refused the reasoning of earlier replies, and wrote this one without it.
fn is_fresh_start(reply: &Reply) -> bool {
    reply.replay.as_ref().is_some_and(|json| json["fresh_start"] == true)
}

impl Clone for Conversation {
    fn clone(&self) -> Self {
        Self { messages: self.messages.clone(), revision: Revision::default(), ..*self }
    }
}

impl FromIterator<Message> for Conversation {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        let mut conversation = Self::default();
        messages.into_iter().for_each(|message| conversation.push(message));
        conversation
    }
}
