//! Request bodies, in OpenAI's form and in Anthropic's.

mod anthropic;
mod openai;

use pidesk_protocol::model::{Image, Provider, Reply, ThinkingLevel, ToolCall};

use crate::{Facts, Request};

/// Room for what follows the last message, so that the body is allocated once.
const TAIL_BYTES: usize = 256;

/// The model that a request is written for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub provider: Provider,
    pub model: String,
    pub thinking: ThinkingLevel,
    pub facts: Facts,
}

impl Target {
    /// Reasoning and its signatures mean something only to the model that wrote them.
    pub fn wrote(&self, reply: &Reply) -> bool {
        reply.provider == self.provider
            && reply.requested_model.as_ref().unwrap_or(&reply.model) == &self.model
    }

    /// Whether messages are encoded for `other` just as they are for this.
    pub fn reads_like(&self, other: &Self) -> bool {
        (self.provider, &self.model, self.facts.images)
            == (other.provider, &other.model, other.facts.images)
    }

    fn is_named(&self, parts: &[&str]) -> bool {
        let name = self.model.to_lowercase();
        parts.iter().any(|part| name.contains(part))
    }

    /// `messages` comes last, so each request starts with the bytes of the one before.
    pub fn body(&self, request: &Request<'_>, max_tokens: u64) -> Vec<u8> {
        let (fields, system_message) = match self.provider {
            Provider::Anthropic => (anthropic::fields(self, request, max_tokens), None),
            _ => (openai::fields(self, request, max_tokens), openai::system(request.system)),
        };
        let mut body = Vec::new();
        write_json(&mut body, &fields);
        body.pop();
        if !request.tools.is_empty() {
            body.extend_from_slice(br#","tools":"#);
            let tools = request.tools.iter();
            match self.provider {
                Provider::Anthropic => {
                    write_json(&mut body, &Vec::from_iter(tools.map(anthropic::tool)))
                }
                _ => write_json(&mut body, &Vec::from_iter(tools.map(openai::tool))),
            }
        }
        body.extend_from_slice(br#","messages":["#);
        if let Some(message) = system_message {
            write_json(&mut body, &message);
            body.extend((request.history.byte_len() > 0).then_some(b','));
        }
        body.reserve(request.history.byte_len() + TAIL_BYTES);
        request.history.write_to(&mut body);
        body.extend_from_slice(b"]}");
        body
    }
}

/// Appends messages to the inside of a JSON array.
#[derive(Clone, Debug)]
pub(crate) enum Writer {
    Openai(openai::Writer),
    Anthropic(anthropic::Writer),
}

impl Writer {
    pub fn new(target: &Target) -> Self {
        match target.provider {
            Provider::Anthropic => Self::Anthropic(anthropic::Writer::default()),
            _ => Self::Openai(openai::Writer::default()),
        }
    }

    pub fn user(&mut self, out: &mut Vec<u8>, text: &str, images: &[Image]) {
        match self {
            Self::Openai(writer) => writer.user(out, text, images),
            Self::Anthropic(writer) => writer.user(out, text, images),
        }
    }

    /// `calls` stands in for the reply's own.
    pub fn assistant(&mut self, out: &mut Vec<u8>, to: &Target, reply: &Reply, calls: &[ToolCall]) {
        match self {
            Self::Openai(writer) => writer.assistant(out, to, reply, calls),
            Self::Anthropic(writer) => writer.assistant(out, to, reply, calls),
        }
    }

    pub fn result(
        &mut self,
        out: &mut Vec<u8>,
        id: &str,
        text: &str,
        images: &[Image],
        failed: bool,
    ) {
        match self {
            Self::Openai(writer) => writer.result(out, id, text, images),
            Self::Anthropic(writer) => writer.result(out, id, text, images, failed),
        }
    }

    /// No more results follow for the last reply.
    pub fn end_results(&mut self, out: &mut Vec<u8>) {
        if let Self::Openai(writer) = self {
            writer.end_results(out);
        }
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        if let Self::Anthropic(writer) = self {
            writer.finish(out);
        }
    }
}

fn write_json(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(out, value).expect("a JSON value always writes to memory");
}
