//! Events of Anthropic's Messages API.

use pidesk_protocol::model::{StopReason, ToolCall};
use serde_json::Value;

use super::{Draft, Emit, PartialCall, append, text};

impl Draft {
    pub(super) fn read_anthropic(&mut self, kind: &str, event: &Value, emit: Emit<'_>) {
        let index = event["index"].as_u64();
        match kind {
            "message_start" => {
                self.set_model(&event["message"]["model"]);
                self.read_totals(&event["message"]["usage"]);
            }
            "content_block_start" => self.start_block(index, &event["content_block"], emit),
            "content_block_delta" => self.extend_block(index, &event["delta"], emit),
            "message_delta" => {
                self.read_totals(&event["usage"]);
                self.stop = match text(&event["delta"]["stop_reason"]) {
                    "" => self.stop,
                    "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
                    "refusal" => Some(StopReason::Refusal),
                    _ => Some(StopReason::End),
                };
                // A block cut off before its signature would be refused if it were sent back.
                self.replay.thinking_blocks.retain(|block| {
                    block["type"] != "thinking" || !text(&block["signature"]).is_empty()
                });
            }
            "message_stop" => self.is_done = true,
            _ => {}
        }
    }

    fn start_block(&mut self, index: Option<u64>, block: &Value, emit: Emit<'_>) {
        match text(&block["type"]) {
            "text" => self.add_text(text(&block["text"]), emit),
            "thinking" | "redacted_thinking" => {
                self.add_thinking(text(&block["thinking"]), emit);
                self.replay.thinking_blocks.push(block.clone());
            }
            "tool_use" => {
                let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                let call = ToolCall { id, name, arguments: String::new() };
                self.calls.push(PartialCall { index, call });
            }
            _ => {}
        }
    }

    fn extend_block(&mut self, index: Option<u64>, delta: &Value, emit: Emit<'_>) {
        self.pieces += 1;
        let mut keep_for_replay = |field: &str| {
            if let Some(block) = self.replay.thinking_blocks.last_mut() {
                append(&mut block[field], text(&delta[field]));
            }
        };
        match text(&delta["type"]) {
            "text_delta" => self.add_text(text(&delta["text"]), emit),
            "thinking_delta" => {
                keep_for_replay("thinking");
                self.add_thinking(text(&delta["thinking"]), emit);
            }
            "signature_delta" => keep_for_replay("signature"),
            "input_json_delta" => {
                if let Some(partial) = self.calls.iter_mut().rfind(|call| call.index == index) {
                    partial.call.arguments.push_str(text(&delta["partial_json"]));
                }
            }
            _ => {}
        }
    }

    /// Each figure is a running total, and an event may leave some out.
    fn read_totals(&mut self, json: &Value) {
        let usage = &mut self.usage;
        for (name, total) in [
            ("input_tokens", &mut usage.input),
            ("output_tokens", &mut usage.output),
            ("cache_read_input_tokens", &mut usage.cache_read),
            ("cache_creation_input_tokens", &mut usage.cache_write),
        ] {
            *total = json[name].as_u64().filter(|&count| count > 0).unwrap_or(*total);
        }
    }
}
