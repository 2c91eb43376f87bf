//! Request bodies. What is settled is encoded once and kept, so a late step costs one copy, and the
//! prefix that providers cache cannot change.

use std::borrow::Cow;

use pidesk_conversation::{Conversation, Message, Request, Revision, Standing, Tool};
use pidesk_record::model::{Image, Reply, ToolCall};
use serde_json::Value;

use crate::{
    replay::Replay,
    target::Target,
    thinking::Effort,
    wire::{self, Ask, Call, Exchange},
};

const NO_RESULT: &str = "No result was recorded for this call.";
/// Room for the last exchange, so that the body is seldom allocated twice.
const TAIL_BYTES: usize = 8 << 10;

/// What differs between attempts at one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variant {
    pub effort: Option<Effort>,
    /// No earlier reasoning is sent.
    pub fresh_start: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Encoder {
    made_for: Option<Made>,
    /// The body up to the end of message number `settled`.
    bytes: Vec<u8>,
    settled: usize,
}

#[derive(Debug)]
struct Made {
    system: String,
    tools: Vec<Tool>,
    session_id: String,
    revision: Revision,
    variant: Variant,
}

impl Encoder {
    pub fn body(&mut self, target: &Target, request: &Request<'_>, variant: Variant) -> Vec<u8> {
        let Request { system, tools, conversation, session_id, .. } = *request;
        let revision = conversation.revision();
        let is_current = self.made_for.as_ref().is_some_and(|made| {
            (made.revision, made.variant) == (revision, variant)
                && (&*made.system, &*made.tools, &*made.session_id) == (system, tools, session_id)
        });
        if !is_current {
            let ask = Ask { target, system, tools, session_id, effort: variant.effort };
            (self.bytes, self.settled) = (opening(&ask), 0);
            let (system, tools, session_id) = (system.into(), tools.into(), session_id.into());
            self.made_for = Some(Made { system, tools, session_id, revision, variant });
        }

        // More results may yet follow the last reply.
        let messages = conversation.messages();
        let last = messages.iter().rposition(|message| !is_result(message)).unwrap_or(0);
        let writer = Writer { target, conversation, variant };
        writer.write(&mut self.bytes, self.settled, last);
        self.settled = last;
        let mut body = Vec::with_capacity(self.bytes.len() + TAIL_BYTES);
        body.extend_from_slice(&self.bytes);
        writer.write(&mut body, last, messages.len());
        wire::of(target.wire).mark_end(&mut body);
        body.extend_from_slice(b"]}");
        body
    }
}

/// The messages come last, so that each request starts with the bytes of the one before.
fn opening(ask: &Ask<'_>) -> Vec<u8> {
    let wire = wire::of(ask.target.wire);
    let mut bytes = wire.fields(ask).to_string().into_bytes();
    bytes.pop();
    bytes.extend_from_slice(format!(r#","{}":["#, wire.list_name()).as_bytes());
    if let Some(message) = wire.system(ask).filter(|_| !ask.system.is_empty()) {
        push(&mut bytes, &message);
    }
    bytes
}

fn push(list: &mut Vec<u8>, item: &Value) {
    if !list.ends_with(b"[") {
        list.push(b',');
    }
    serde_json::to_writer(list, item).expect("a JSON value always writes to memory");
}

fn is_result(message: &Message) -> bool {
    matches!(message, Message::ToolResult { .. })
}

struct Writer<'a> {
    target: &'a Target,
    conversation: &'a Conversation,
    variant: Variant,
}

impl Writer<'_> {
    fn write(&self, out: &mut Vec<u8>, from: usize, to: usize) {
        let wire = wire::of(self.target.wire);
        let mut index = from;
        for group in self.conversation.messages()[from..to].chunk_by(|_, next| is_result(next)) {
            let mut results: Vec<_> = group.iter().filter(|it| is_result(it)).collect();
            match &group[0] {
                Message::User { text, images } => {
                    let (text, images) = self.visible(text, images);
                    push(out, &wire.user(&text, images))
                }
                // Providers reject an empty reply.
                Message::Assistant(reply) if !reply.is_empty() => {
                    let exchange = self.exchange(index, reply, &mut results);
                    wire.exchange(self.target, &exchange).iter().for_each(|it| push(out, it));
                }
                Message::Assistant(_) | Message::ToolResult { .. } => {}
            }
            for stray in results {
                if let Message::ToolResult { text, .. } = stray {
                    push(
                        out,
                        &wire.user(&format!("The result of an earlier tool call:\n{text}"), &[]),
                    );
                }
            }
            index += group.len();
        }
    }

    /// Takes from `results` those that answer the reply's calls.
    fn exchange<'a>(
        &self,
        index: usize,
        reply: &'a Reply,
        results: &mut Vec<&'a Message>,
    ) -> Exchange<'a> {
        let standing = self.conversation.standing(index);
        let is_own =
            self.target.wrote(reply) && standing != Standing::Refused && !self.variant.fresh_start;
        let call = |(number, call): (usize, &'a ToolCall)| {
            let answers = |result: &&Message| matches!(result, Message::ToolResult { call_id, .. } if *call_id == call.id);
            // One call without a result next to it would make a provider reject every later request.
            let (text, images, failed) =
                match results.iter().position(answers).map(|at| results.remove(at)) {
                    Some(Message::ToolResult { text, images, is_error, .. }) => {
                        (text.as_str(), images.as_slice(), *is_error)
                    }
                    _ => (NO_RESULT, &[][..], true),
                };
            let (result, images) = self.visible(text, images);
            let input = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
            Call {
                // Nine letters and digits, never repeated, satisfy the strictest rules for ids.
                id: if is_own { call.id.clone() } else { format!("c{index:05}{number:03}") },
                name: call.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
                arguments: if input.is_some() { &call.arguments } else { "{}" },
                input: input.unwrap_or_else(|| Value::Object(Default::default())),
                result,
                images,
                failed,
            }
        };
        let mut replay = if is_own { Replay::of(reply) } else { Replay::default() };
        if standing == Standing::Unbound {
            (replay.blocks, replay.proxied_blocks) = Default::default();
        }
        Exchange {
            text: &reply.text,
            thinking: if is_own { &reply.thinking } else { "" },
            calls: reply.tool_calls.iter().enumerate().map(call).collect(),
            replay,
        }
    }

    /// Only the images that the model can see, and a note for each of the others.
    fn visible<'a>(&self, text: &'a str, images: &'a [Image]) -> (Cow<'a, str>, &'a [Image]) {
        if self.target.facts.images || images.is_empty() {
            return (never_blank(text).into(), images);
        }
        let note = "\n[An image was left out: this model cannot see images.]";
        ((text.to_owned() + &note.repeat(images.len())).into(), &[])
    }
}

fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(no text)" } else { text }
}
