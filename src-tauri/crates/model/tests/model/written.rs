//! Streams that are written out event by event, and so owe nothing to the scripted server's encoders.

use pidesk_record::{model::StopReason, provider::Provider};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{calls, client, connect, decode, hello, settings, step};

fn events(all: &[Value]) -> String {
    all.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// In each, the model thinks, calls `ls` on `café` and uses 12 and 5 tokens. With the stream come
/// the place in the next request where its reasoning must go back, and what must be there.
fn streams() -> [(Provider, String, &'static str, &'static str); 5] {
    let arguments = r#"{"path":"café"}"#;
    let (start, end) = arguments.split_at(5);
    let chat = |delta: Value| json!({"model": "m", "choices": [{"index": 0, "delta": delta}]});
    let block = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let item = |index: u8, item: Value| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let call = json!({"name": "ls", "args": {"path": "café"}});
    let openrouter = events(&[
        chat(
            json!({"reasoning": "Look.", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Look.", "signature": "seal"}]}),
        ),
        chat(
            json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "ls", "arguments": start}}]}),
        ),
        chat(json!({"tool_calls": [{"index": 0, "function": {"arguments": end}}]})),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 12, "completion_tokens": 5}}),
    ]);
    let anthropic = events(&[
        json!({"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 12}}}),
        block(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Look."})),
        delta(0, json!({"type": "signature_delta", "signature": "seal"})),
        json!({"type": "content_block_stop", "index": 0}),
        block(1, json!({"type": "tool_use", "id": "c1", "name": "ls", "input": {}})),
        delta(1, json!({"type": "input_json_delta", "partial_json": start})),
        delta(1, json!({"type": "input_json_delta", "partial_json": end})),
        json!({"type": "content_block_stop", "index": 1}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ]);
    let responses = events(&[
        item(
            0,
            json!({"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "seal"}),
        ),
        item(
            1,
            json!({"type": "function_call", "call_id": "c1", "name": "ls", "arguments": arguments, "status": "completed"}),
        ),
        json!({"type": "response.completed", "response": {"model": "m", "status": "completed", "usage": {"input_tokens": 12, "output_tokens": 5}}}),
    ]);
    let gemini = events(&[json!({
        "candidates": [{"content": {"parts": [{"functionCall": call, "thoughtSignature": "seal"}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 12, "candidatesTokenCount": 5},
    })]);
    let ollama = [
        json!({"model": "m", "message": {"thinking": "Look."}, "done": false}),
        json!({"model": "m", "message": {"tool_calls": [{"function": {"name": "ls", "arguments": call["args"]}}]}, "done": false}),
        json!({"model": "m", "done": true, "done_reason": "stop", "prompt_eval_count": 12, "eval_count": 5}),
    ];
    [
        (
            Provider::Openrouter,
            openrouter + "data: [DONE]\n\n",
            "/messages/2/reasoning_details/0/signature",
            "seal",
        ),
        (Provider::Anthropic, anthropic, "/messages/1/content/0/signature", "seal"),
        (Provider::Openai, responses, "/input/2/encrypted_content", "seal"),
        (Provider::Gemini, gemini, "/contents/1/parts/0/thoughtSignature", "seal"),
        (
            Provider::Ollama,
            ollama.map(|line| format!("{line}\n")).concat(),
            "/messages/2/thinking",
            "Look.",
        ),
    ]
}

#[tokio::test]
async fn every_stream_is_read_at_any_chunk_size() {
    for (provider, stream, ..) in streams() {
        let reply = decode(provider, 200, &stream).await.unwrap();
        let read = (reply.stop, calls(&reply), reply.usage.prompt(), reply.usage.output);
        assert_eq!(
            read,
            (StopReason::ToolCalls, vec![("ls", r#"{"path":"café"}"#)], 12, 5),
            "{provider}"
        );
    }
}

#[tokio::test]
async fn reasoning_goes_back_where_its_provider_wants_it() {
    for (provider, stream, place, reasoning) in streams() {
        let server = ScriptedModel::replaying(vec![Turn::raw(200, stream); 2]);
        let (client, mut conversation) = (client(provider, "m", &server).await, hello());
        step(&client, &mut conversation).await;
        step(&client, &mut conversation).await;
        assert_eq!(
            server.requests()[1].json().pointer(place),
            Some(&reasoning.into()),
            "{provider}"
        );
    }
}

#[tokio::test]
async fn ollamas_list_is_read() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let model =
        json!({"name": "tiny:1b", "model": "tiny:1b", "size": 1, "details": {"format": "gguf"}});
    server.set_page("/api/tags", json!({"models": [model]}));
    let models = connect(&settings(Provider::Ollama, "", &server)).models().await.unwrap();
    assert_eq!(Vec::from_iter(models.iter().map(|model| &model.id)), ["tiny:1b"]);
}
