//! Anthropic's Messages API.

use pidesk_protocol::model::{Image, Reply, ThinkingLevel, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Target, write_json};
use crate::{Request, Tool, decode::Replay};

/// Models before Claude 4.6 take a thinking budget instead of an effort.
const BUDGETED_MODELS: &[&str] = &["-3-7", "-4-0", "-4-1", "-4-5", "-4-2025"];
const SMALLEST_BUDGET: u64 = 1_024;

/// Everything but the tools and messages.
pub(super) fn fields(target: &Target, request: &Request<'_>, max_tokens: u64) -> Value {
    let mut fields = json!({"model": target.model, "stream": true, "max_tokens": max_tokens});
    let budget = (max_tokens / 2).min(match target.thinking {
        ThinkingLevel::Off => 0,
        ThinkingLevel::Low => 2_048,
        ThinkingLevel::Medium => 8_192,
        ThinkingLevel::High => 32_768,
    });
    if budget >= SMALLEST_BUDGET {
        if target.is_named(BUDGETED_MODELS) {
            fields["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        } else {
            fields["thinking"] = json!({"type": "adaptive"});
            fields["output_config"] = json!({"effort": target.thinking.as_str()});
        }
    }
    if !request.system.is_empty() {
        let cache = json!({"type": "ephemeral"});
        fields["system"] =
            json!([{"type": "text", "text": request.system, "cache_control": cache}]);
    }
    fields
}

pub(super) fn tool(tool: &Tool) -> impl Serialize {
    #[derive(Serialize)]
    struct Wire<'a> {
        name: &'a str,
        description: &'a str,
        input_schema: &'a Value,
    }
    Wire { name: &tool.name, description: &tool.description, input_schema: &tool.parameters }
}

/// Leaves the last message open, because blocks of one role have to share a message.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writer {
    open_role: Option<&'static str>,
}

impl Writer {
    pub fn user(&mut self, out: &mut Vec<u8>, text: &str, images: &[Image]) {
        content(text, images).for_each(|block| self.block(out, "user", &block));
    }

    pub fn assistant(&mut self, out: &mut Vec<u8>, to: &Target, reply: &Reply, calls: &[ToolCall]) {
        let thinking = if to.wrote(reply) { Replay::of(reply).thinking_blocks } else { Vec::new() };
        let text = content(&reply.text, &[]).filter(|_| !reply.text.trim().is_empty());
        let calls = calls.iter().map(|call| {
            let input: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
        });
        for block in thinking.into_iter().chain(text).chain(calls) {
            self.block(out, "assistant", &block);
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
        let content: Value = content(text, images).collect();
        let block = json!({"type": "tool_result", "tool_use_id": id, "is_error": failed, "content": content});
        self.block(out, "user", &block);
    }

    /// Closes the last message, marking its last block as the end of the prefix to cache.
    pub fn finish(self, out: &mut Vec<u8>) {
        if self.open_role.is_some() {
            out.pop();
            out.extend_from_slice(br#","cache_control":{"type":"ephemeral"}}]}"#);
        }
    }

    fn block(&mut self, out: &mut Vec<u8>, role: &'static str, block: &Value) {
        let open = format!(r#"{{"role":"{role}","content":["#);
        let before = match self.open_role.replace(role) {
            None => open,
            Some(same) if same == role => ",".into(),
            Some(_) => format!("]}},{open}"),
        };
        out.extend_from_slice(before.as_bytes());
        write_json(out, block);
    }
}

fn content(text: &str, images: &[Image]) -> impl Iterator<Item = Value> {
    let images = images.iter().map(|Image { mime, data }| {
        json!({"type": "image", "source": {"type": "base64", "media_type": mime, "data": data}})
    });
    [json!({"type": "text", "text": text})].into_iter().chain(images)
}
