//! Writes a turn as server-sent events.

use bytes::Bytes;
use serde_json::{Value, json};

use crate::{Request, Turn};

pub(crate) fn openai(turn: &Turn, request: &Request) -> Vec<Bytes> {
    let model = turn.model.as_deref().unwrap_or_else(|| request.model());
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        json!({"id": "scripted", "object": "chat.completion.chunk", "model": model, "choices": [choice]})
    };
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(words(&turn.thinking).map(|word| json!({"reasoning_content": word})));
    deltas.extend(words(&turn.text).map(|word| json!({"content": word})));
    for (index, (id, name, pieces)) in calls(turn, request).enumerate() {
        let function = json!({"name": name, "arguments": ""});
        let call = json!({"index": index, "id": id, "type": "function", "function": function});
        deltas.push(json!({"tool_calls": [call]}));
        deltas.extend(pieces.into_iter().map(
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
        ));
    }
    let data = |data: &dyn std::fmt::Display| Bytes::from(format!("data: {data}\n\n"));
    let mut events: Vec<_> = deltas.into_iter().map(|delta| data(&chunk(delta, None))).collect();
    if turn.finishes() {
        let (input, output) = usage(turn, request);
        let mut usage = json!({"prompt_tokens": input, "completion_tokens": output});
        if let Some(cost) = turn.cost {
            usage["cost"] = cost.into();
        }
        events.push(data(&chunk(json!({}), Some(stop(turn, ["length", "tool_calls", "stop"])))));
        events
            .push(data(&json!({"id": "scripted", "model": model, "choices": [], "usage": usage})));
        events.push(data(&"[DONE]"));
    }
    events
}

pub(crate) fn anthropic(turn: &Turn, request: &Request) -> Vec<Bytes> {
    let model = turn.model.as_deref().unwrap_or_else(|| request.model());
    let (input, output) = usage(turn, request);
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    if !turn.thinking.is_empty() {
        let deltas = words(&turn.thinking)
            .map(|word| json!({"type": "thinking_delta", "thinking": word}))
            .chain([json!({"type": "signature_delta", "signature": "scripted-signature"})]);
        blocks
            .push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas.collect()));
    }
    if !turn.text.is_empty() {
        let deltas = words(&turn.text).map(|word| json!({"type": "text_delta", "text": word}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for (id, name, pieces) in calls(turn, request) {
        let deltas =
            pieces.iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((start, deltas.collect()));
    }

    let message = json!({"id": "scripted", "model": model, "usage": {"input_tokens": input}});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    if turn.finishes() {
        let delta = json!({"stop_reason": stop(turn, ["max_tokens", "tool_use", "end_turn"])});
        let usage = json!({"output_tokens": output});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
    } else {
        events.pop();
    }
    let named = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()).into()
    };
    events.iter().map(named).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

/// Each call's id, name and the pieces of its arguments that get sent.
fn calls<'a>(
    turn: &'a Turn,
    request: &'a Request,
) -> impl Iterator<Item = (String, &'a str, Vec<&'a str>)> {
    turn.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let (head, tail) = arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
        let is_cut = index + 1 == turn.calls.len() && (turn.hit_token_limit || !turn.finishes());
        // The body grows with each step, so its length makes ids differ yet survive a resume.
        let id = format!("call_{}_{index}", request.body.len());
        (id, name.as_str(), if is_cut { vec![head] } else { vec![head, tail] })
    })
}

fn stop<'a>(turn: &Turn, [at_limit, with_calls, plain]: [&'a str; 3]) -> &'a str {
    match (turn.hit_token_limit, turn.calls.is_empty()) {
        (true, _) => at_limit,
        (false, false) => with_calls,
        (false, true) => plain,
    }
}

fn usage(turn: &Turn, request: &Request) -> (u64, u64) {
    let arguments: usize = turn.calls.iter().map(|(_, arguments)| arguments.len()).sum();
    let written = turn.thinking.len() + turn.text.len() + arguments;
    turn.usage.unwrap_or((request.body.len() as u64 / 4, written as u64 / 4 + 1))
}
