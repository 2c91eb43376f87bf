//! Chat completion chunks. Every field is optional, since every one is missing somewhere.

use pidesk_conversation::Emit;
use pidesk_record::model::{StopReason, Usage};
use serde_json::{Map, Value};

use crate::{
    draft::{Draft, Fault, PartialCall, argument_text, is_json},
    json::{append, count, items, text},
};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
const CACHE_READ_FIELDS: [&str; 3] =
    ["/prompt_tokens_details/cached_tokens", "/cached_tokens", "/prompt_cache_hit_tokens"];
/// Where Google, and proxies in front of it, put thought signatures.
const SIGNATURE_FIELDS: [&str; 2] = ["extra_content", "provider_specific_fields"];

pub(super) fn read(draft: &mut Draft, chunk: &Value, emit: Emit<'_>) -> Result<(), Fault> {
    let choice = &chunk["choices"][0];
    draft.set_model(&chunk["model"]);
    read_usage(draft, &choice["usage"]);
    read_usage(draft, &chunk["usage"]);
    if !choice["error"].is_null() {
        return Err(Fault::reported(choice));
    }

    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    if let Some(field) = REASONING_FIELDS.into_iter().find(|f| !text(&delta[f]).is_empty()) {
        if draft.thinking.is_empty() && field != REASONING_FIELDS[0] {
            draft.replay.reasoning_field = Some(field.into());
        }
        draft.add_thinking(text(&delta[field]), emit);
    }
    let replay = &mut draft.replay;
    for (field, list) in [
        ("reasoning_details", &mut replay.reasoning_details),
        ("thinking_blocks", &mut replay.proxied_blocks),
    ] {
        draft.pieces += items(&delta[field]).map(|piece| join_piece(list, piece)).count();
    }
    keep_signatures(&mut replay.message_fields, delta);
    draft.add_text(text(&delta["content"]), emit);
    items(&delta["content"]).for_each(|part| draft.add_text(text(&part["text"]), emit));
    draft.add_text(text(&delta["refusal"]), emit);
    items(&delta["tool_calls"]).for_each(|call| read_call(draft, call));

    match text(&choice["finish_reason"]) {
        "" => {}
        "length" | "max_tokens" | "model_length" => draft.stop = Some(StopReason::Length),
        "content_filter" => draft.stop = Some(StopReason::Refusal),
        reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
            return Err(Fault::ended_with(reason));
        }
        // A second, routine reason never hides a first that said the reply was cut.
        _ => draft.stop = draft.stop.or(Some(StopReason::End)),
    }
    Ok(())
}

fn read_usage(draft: &mut Draft, json: &Value) {
    let prompt = count(json, "/prompt_tokens");
    let cache_read = CACHE_READ_FIELDS.map(|path| count(json, path)).into_iter().max().unwrap_or(0);
    let cache_write = count(json, "/prompt_tokens_details/cache_write_tokens");
    let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
    // Gemini counts its thinking only in the total.
    let output =
        count(json, "/completion_tokens").max(count(json, "/total_tokens").saturating_sub(prompt));
    let usage = Usage { input, output, cache_read, cache_write };
    // Cloudflare follows the real figures with zeros.
    if usage.total() > 0 {
        draft.usage = usage;
        // With the person's own key at the upstream provider, OpenRouter's `cost` is only its fee.
        let upstream = json["cost_details"]["upstream_inference_cost"].as_f64();
        let upstream = upstream.filter(|_| json["is_byok"] == true).unwrap_or(0.0);
        draft.charged_usd = json["cost"].as_f64().map(|fee| fee + upstream).or(draft.charged_usd);
    }
}

/// One block of reasoning is streamed in pieces, with its signature last, and is wanted back whole.
fn join_piece(blocks: &mut Vec<Value>, piece: &Value) {
    let Some(fields) = piece.as_object() else { return };
    let continued = blocks.last_mut().filter(|last| {
        (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
            && piece["data"].is_null()
            && text(&last["signature"]).is_empty()
    });
    let Some(block) = continued else { return blocks.push(piece.clone()) };
    for (name, value) in fields {
        match name.as_str() {
            "text" | "summary" | "thinking" => append(block, name, text(value)),
            _ if !value.is_null() => block[name] = value.clone(),
            _ => {}
        }
    }
}

fn keep_signatures(kept: &mut Map<String, Value>, delta: &Value) {
    for name in SIGNATURE_FIELDS {
        // A proxy also fills its field with things that are not to go back.
        if delta[name].is_object() && delta[name].to_string().contains("thought_signature") {
            kept.insert(name.into(), delta[name].clone());
        }
    }
}

fn read_call(draft: &mut Draft, delta: &Value) {
    let (id, name) = (text(&delta["id"]), text(&delta["function"]["name"]));
    let (index, arguments) =
        (delta["index"].as_u64(), argument_text(&delta["function"]["arguments"]));
    let is_blank = id.is_empty() && name.is_empty() && arguments.is_empty();
    let at = match continued_call(&draft.calls, index, id, name, &arguments) {
        Some(at) => at,
        None if is_blank => return,
        None => {
            draft.calls.push(PartialCall { index, ..PartialCall::default() });
            draft.calls.len() - 1
        }
    };
    draft.pieces += usize::from(!is_blank);
    let PartialCall { call, fields, .. } = &mut draft.calls[at];
    if call.id.is_empty() {
        call.id = id.into();
    }
    if call.name.is_empty() {
        call.name = name.into();
    }
    call.arguments.push_str(&arguments);
    keep_signatures(fields, delta);
}

/// Which call a delta adds to, or `None` if it opens one. Servers send no index, index 0 for every
/// call, or no id.
fn continued_call(
    calls: &[PartialCall],
    index: Option<u64>,
    id: &str,
    name: &str,
    more: &str,
) -> Option<usize> {
    let found = calls.iter().rposition(|partial| {
        (index.is_none() || partial.index.is_none() || partial.index == index)
            && (id.is_empty() || partial.call.id == id)
    });
    let Some(at) = found else {
        return calls.len().checked_sub(1).filter(|_| id.is_empty() && name.is_empty());
    };
    let call = &calls[at].call;
    let starts_again = !name.is_empty()
        && !call.name.is_empty()
        && (name != call.name || !more.trim().is_empty() && is_json(&call.arguments));
    (!starts_again).then_some(at)
}
