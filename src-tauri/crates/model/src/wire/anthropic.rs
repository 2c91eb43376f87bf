//! Anthropic's Messages API.

use pidesk_conversation::Emit;
use pidesk_record::model::{Image, StopReason};
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use super::{Ask, Call, Exchange, Wire};
use crate::{
    draft::{Draft, Fault},
    endpoint::{ANTHROPIC_VERSION, Endpoint},
    json::{append, text, without_nulls},
    target::Target,
    thinking::{Control, Effort},
};

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const SMALLEST_BUDGET: u64 = 1_024;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn url(&self, endpoint: &Endpoint, _model: &str) -> Url {
        endpoint.url("/messages")
    }

    fn add_headers(&self, target: &Target, effort: Option<Effort>, headers: &mut HeaderMap) {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        if drops_unbound_blocks(target, effort) {
            headers.insert("anthropic-beta", HeaderValue::from_static(BINDING_BETA));
        }
    }

    fn fields(&self, ask: &Ask<'_>) -> Value {
        let (target, most) = (ask.target, ask.target.facts.max_output_tokens);
        let mut fields = json!({"model": target.model, "stream": true, "max_tokens": most});
        match (target.control, ask.effort) {
            (_, None) => {}
            (Control::Budget, Some(effort)) if effort.budget(most) >= SMALLEST_BUDGET => {
                fields["thinking"] =
                    json!({"type": "enabled", "budget_tokens": effort.budget(most)});
            }
            (Control::Budget, _) | (_, Some(Effort::None)) => {
                fields["thinking"] = json!({"type": "disabled"});
            }
            (_, Some(effort)) => {
                // Without `display`, newer models return signatures and no text.
                fields["thinking"] = json!({"type": "adaptive", "display": "summarized"});
                fields["output_config"] = json!({"effort": effort.max(Effort::Low).as_str()});
            }
        }
        if drops_unbound_blocks(target, ask.effort) {
            fields["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        }
        if !ask.system.is_empty() {
            let cache = json!({"type": "ephemeral"});
            fields["system"] =
                json!([{"type": "text", "text": ask.system, "cache_control": cache}]);
        }
        let tools = ask.tools_as(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        });
        fields["tools"] = tools.into();
        without_nulls(fields)
    }

    fn user(&self, text: &str, images: &[Image]) -> Value {
        json!({"role": "user", "content": content(text, images)})
    }

    fn exchange(&self, _target: &Target, exchange: &Exchange<'_>) -> Vec<Value> {
        let tool_use = |call: &Call<'_>| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input});
        let mut calls = exchange.calls.iter().map(tool_use);
        let stored = exchange.replay.blocks.iter();
        let mut blocks: Vec<_> = stored
            .filter_map(|it| if it["type"] == "tool_use" { calls.next() } else { Some(it.clone()) })
            .collect();
        if !blocks.iter().any(|block| block["type"] == "text") {
            blocks.extend(content(exchange.text, &[]));
        }
        blocks.extend(calls);
        blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());

        let result = |call: &Call<'_>| {
            let content = content(&call.result, call.images);
            json!({"type": "tool_result", "tool_use_id": call.id, "is_error": call.failed, "content": content})
        };
        let results: Vec<_> = exchange.calls.iter().map(result).collect();
        let results = (!results.is_empty()).then(|| json!({"role": "user", "content": results}));
        [json!({"role": "assistant", "content": blocks})].into_iter().chain(results).collect()
    }

    /// Marks the last block as the end of the prefix to cache.
    fn mark_end(&self, body: &mut Vec<u8>) {
        const END: &[u8] = b"}]}";
        if body.ends_with(END) {
            body.truncate(body.len() - END.len());
            body.extend_from_slice(br#","cache_control":{"type":"ephemeral"}}]}"#);
        }
    }

    fn read(&self, draft: &mut Draft, event: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => {
                draft.set_model(&event["message"]["model"]);
                read_totals(draft, &event["message"]["usage"]);
            }
            "content_block_start" => start_block(draft, index, &event["content_block"], emit),
            "content_block_delta" => extend_block(draft, index, &event["delta"], emit),
            "message_delta" => {
                read_totals(draft, &event["usage"]);
                draft.stop = match text(&event["delta"]["stop_reason"]) {
                    "" => draft.stop,
                    "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
                    "refusal" => Some(StopReason::Refusal),
                    _ => Some(StopReason::End),
                };
                // A block without its signature would be refused if it were sent back.
                draft.replay.blocks.retain(|block| {
                    block["type"] != "thinking" || !text(&block["signature"]).is_empty()
                });
            }
            "message_stop" => draft.is_done = true,
            _ => {}
        }
        Ok(())
    }
}

/// Whether to ask that thinking which no longer fits the conversation is dropped, and not refused.
/// The field needs its header, and is itself refused when thinking is disabled.
fn drops_unbound_blocks(target: &Target, effort: Option<Effort>) -> bool {
    target.binds_thinking && target.control == Control::Level && effort > Some(Effort::None)
}

fn content(text: &str, images: &[Image]) -> Vec<Value> {
    let images = images.iter().map(|Image { mime, data }| {
        json!({"type": "image", "source": {"type": "base64", "media_type": mime, "data": data}})
    });
    [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
}

fn start_block(draft: &mut Draft, index: Option<u64>, block: &Value, emit: Emit<'_>) {
    let kept = match text(&block["type"]) {
        "text" => {
            draft.add_text(text(&block["text"]), emit);
            json!({"type": "text", "text": text(&block["text"])})
        }
        "thinking" | "redacted_thinking" => {
            draft.add_thinking(text(&block["thinking"]), emit);
            block.clone()
        }
        "tool_use" => {
            draft.add_call(index, &block["id"], &block["name"], &Value::Null);
            json!({"type": "tool_use"})
        }
        _ => return,
    };
    draft.replay.blocks.push(kept);
}

fn extend_block(draft: &mut Draft, index: Option<u64>, delta: &Value, emit: Emit<'_>) {
    draft.pieces += 1;
    let field = text(&delta["type"]).trim_end_matches("_delta");
    match field {
        "text" => draft.add_text(text(&delta[field]), emit),
        "thinking" => draft.add_thinking(text(&delta[field]), emit),
        "signature" => {}
        "input_json" => {
            if let Some(partial) = draft.calls.iter_mut().rfind(|call| call.index == index) {
                partial.call.arguments.push_str(text(&delta["partial_json"]));
            }
            return;
        }
        _ => return,
    }
    if let Some(block) = draft.replay.blocks.last_mut() {
        append(block, field, text(&delta[field]));
    }
}

/// Each figure is a running total, and an event may leave some out.
fn read_totals(draft: &mut Draft, json: &Value) {
    let usage = &mut draft.usage;
    for (name, total) in [
        ("input_tokens", &mut usage.input),
        ("output_tokens", &mut usage.output),
        ("cache_read_input_tokens", &mut usage.cache_read),
        ("cache_creation_input_tokens", &mut usage.cache_write),
    ] {
        *total = json[name].as_u64().filter(|&count| count > 0).unwrap_or(*total);
    }
}
