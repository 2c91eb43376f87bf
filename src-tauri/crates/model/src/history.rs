//! A conversation, kept as the bytes that are sent. Each message is encoded once, so a late step
//! costs one copy, and the prefix that providers cache cannot change.

use std::sync::Arc;

use pidesk_protocol::model::{Image, Reply, ToolCall};

use crate::encode::{Target, Writer};

const NO_RESULT: &str = "No result was recorded for this call.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message<'a> {
    User { text: &'a str, images: &'a [Image] },
    Assistant(&'a Reply),
    ToolResult { call_id: &'a str, text: &'a str, images: &'a [Image], is_error: bool },
}

impl<'a> Message<'a> {
    pub fn user(text: &'a str) -> Self {
        Self::User { text, images: &[] }
    }

    pub fn tool_result(call_id: &'a str, text: &'a str) -> Self {
        Self::ToolResult { call_id, text, images: &[], is_error: false }
    }
}

/// Made by [`crate::ChatClient::history`] for that client's model. After a change of model, a
/// rewind or a compaction, make a new one: the same messages always give the same bytes.
#[derive(Clone, Debug)]
pub struct History {
    bytes: Vec<u8>,
    encoder: Encoder,
    len: usize,
}

#[derive(Clone, Debug)]
struct Encoder {
    target: Arc<Target>,
    writer: Writer,
    /// Calls that await a result: the stored id, and the id as sent.
    open_calls: Vec<(String, String)>,
    calls: usize,
}

impl History {
    pub(crate) fn new(target: Arc<Target>) -> Self {
        let writer = Writer::new(&target);
        let encoder = Encoder { target, writer, open_calls: Vec::new(), calls: 0 };
        Self { bytes: Vec::new(), encoder, len: 0 }
    }

    pub fn push(&mut self, message: Message<'_>) {
        self.encoder.push(&mut self.bytes, message);
        self.len += 1;
    }

    /// How many messages were pushed.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn target(&self) -> &Target {
        &self.encoder.target
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// Appends the messages as the items of a JSON array.
    pub(crate) fn write_to(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes);
        let mut encoder = self.encoder.clone();
        encoder.settle_calls(out);
        encoder.writer.finish(out);
    }
}

impl<'a> Extend<Message<'a>> for History {
    fn extend<I: IntoIterator<Item = Message<'a>>>(&mut self, messages: I) {
        messages.into_iter().for_each(|message| self.push(message));
    }
}

impl Encoder {
    fn push(&mut self, out: &mut Vec<u8>, message: Message<'_>) {
        match message {
            Message::User { text, images } => {
                self.settle_calls(out);
                let (text, images) = self.fit_content(text, images);
                self.writer.user(out, &text, images);
            }
            Message::Assistant(reply) => {
                self.settle_calls(out);
                if reply.text.trim().is_empty() && reply.tool_calls.is_empty() {
                    return; // Providers reject an empty reply.
                }
                let is_own = self.target.wrote(reply);
                let calls: Vec<_> =
                    reply.tool_calls.iter().map(|call| self.open_call(call, is_own)).collect();
                self.writer.assistant(out, &self.target, reply, &calls);
            }
            Message::ToolResult { call_id, text, images, is_error } => {
                let Some(open) = self.open_calls.iter().position(|(id, _)| id == call_id) else {
                    let text = format!("The result of an earlier tool call:\n{text}");
                    return self.push(out, Message::User { text: &text, images });
                };
                let (_, id) = self.open_calls.remove(open);
                let (text, images) = self.fit_content(text, images);
                self.writer.result(out, &id, &text, images, is_error);
            }
        }
    }

    /// One call without a result next to it would make a provider reject every later request.
    fn settle_calls(&mut self, out: &mut Vec<u8>) {
        for (_, id) in self.open_calls.drain(..) {
            self.writer.result(out, &id, NO_RESULT, &[], true);
        }
        self.writer.end_results(out);
    }

    /// The call in a form that every provider takes back.
    fn open_call(&mut self, call: &ToolCall, is_own: bool) -> ToolCall {
        self.calls += 1;
        // Nine letters and digits, never repeated, satisfy the strictest rules for ids.
        let id = if is_own { call.id.clone() } else { format!("c{:08}", self.calls) };
        self.open_calls.push((call.id.clone(), id.clone()));
        let is_object =
            serde_json::from_str::<serde_json::Value>(&call.arguments).is_ok_and(|v| v.is_object());
        ToolCall {
            id,
            name: call.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
            arguments: if is_object { call.arguments.clone() } else { "{}".into() },
        }
    }

    /// Text that is never blank, and only the images that the model can see.
    fn fit_content<'a>(&self, text: &str, images: &'a [Image]) -> (String, &'a [Image]) {
        if !self.target.facts.images && !images.is_empty() {
            let notes = "\n[An image was left out: this model cannot see images.]";
            return (text.to_owned() + &notes.repeat(images.len()), &[]);
        }
        (if text.trim().is_empty() { "(no text)" } else { text }.into(), images)
    }
}
