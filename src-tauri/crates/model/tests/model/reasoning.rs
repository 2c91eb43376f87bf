//! What each provider wants back, and what happens when it no longer takes it.

use pidesk_conversation::{Conversation, ErrorKind, Message};
use pidesk_record::{model::Reply, provider::Provider};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{ask, client, events, hello, send, send_offering, settle, step};

/// The request that follows a reply made of `stream`.
async fn sent_back(provider: Provider, stream: &[Value]) -> Value {
    let server = ScriptedModel::replaying(vec![Turn::raw(200, events(stream))]);
    let (client, mut conversation) = (client(provider, "m", &server).await, hello());
    step(&client, &mut conversation).await;
    step(&client, &mut conversation).await;
    server.requests()[1].json().clone()
}

#[tokio::test]
async fn anthropics_blocks_go_back_in_the_order_that_they_came() {
    let thinking = |text: &str| json!({"type": "thinking", "thinking": text, "signature": "s"});
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "ls", "input": {}});
    let blocks = [
        thinking("first"),
        json!({"type": "text", "text": "One."}),
        call("a"),
        json!({"type": "redacted_thinking", "data": "x"}),
        thinking("a note between calls"),
        json!({"type": "text", "text": "Two."}),
        call("b"),
    ];
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let mut stream: Vec<_> = blocks.iter().enumerate().map(start).collect();
    stream.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}));

    assert_eq!(
        sent_back(Provider::Anthropic, &stream).await["messages"][1]["content"],
        json!(blocks)
    );
}

#[tokio::test]
async fn thinking_that_was_stored_without_its_place_goes_before_the_text() {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "s"});
    let stored = json!({"provider": "anthropic", "model": "m", "text": "One.",
        "replay": {"thinking_blocks": [thinking]}, "tool_calls": [{"id": "a", "name": "ls", "arguments": "{}"}]});
    let (server, mut conversation) = (ScriptedModel::replaying(vec![Turn::text("ok")]), hello());
    settle(&mut conversation, &serde_json::from_value::<Reply>(stored).unwrap());
    step(&client(Provider::Anthropic, "m", &server).await, &mut conversation).await;

    let call = json!({"type": "tool_use", "id": "a", "name": "ls", "input": {}});
    let expected = json!([thinking, {"type": "text", "text": "One."}, call]);
    assert_eq!(server.requests()[0].json()["messages"][1]["content"], expected);
}

#[tokio::test]
async fn encrypted_reasoning_that_comes_only_at_the_end_is_kept_and_none_at_all_is_not_claimed() {
    let bare = json!({"type": "reasoning", "id": "rs_1", "summary": []});
    let whole = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "ls", "arguments": "{}"});
    let stream = |last: &Value| {
        let done = |item| json!({"type": "response.output_item.done", "item": item});
        [
            done(&bare),
            done(&call),
            json!({"type": "response.completed", "response": {"output": [last, call]}}),
        ]
    };

    let input = &sent_back(Provider::Azure, &stream(&whole)).await["input"];
    assert_eq!((&input[2], &input[3]), (&whole, &call));
    let input = &sent_back(Provider::Azure, &stream(&bare)).await["input"];
    assert_eq!(
        input[2],
        json!({"type": "function_call", "call_id": "a", "name": "ls", "arguments": "{}"})
    );
}

#[tokio::test]
async fn signatures_that_arrive_through_a_compatible_server_go_back_in_place() {
    let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
    let signed = |signature: &str| json!({"google": {"thought_signature": signature}});
    let function = json!({"name": "ls", "arguments": "{}"});
    let stream = [
        delta(
            json!({"thinking_blocks": [{"type": "thinking", "thinking": "a ", "signature": ""}]}),
        ),
        delta(
            json!({"thinking_blocks": [{"type": "thinking", "thinking": "b", "signature": "s"}]}),
        ),
        delta(
            json!({"extra_content": signed("on the message"), "provider_specific_fields": {"citations": []}}),
        ),
        delta(json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]})),
        delta(json!({"tool_calls": [{"index": 0, "extra_content": signed("late")}]})),
        delta(json!({"tool_calls": [{"index": 1, "id": "b", "function": function}]})),
        json!({"choices": [{"finish_reason": "tool_calls"}]}),
    ];
    let expected = json!({
        "role": "assistant",
        "content": "",
        "extra_content": signed("on the message"),
        "thinking_blocks": [{"type": "thinking", "thinking": "a b", "signature": "s"}],
        "tool_calls": [
            {"id": "a", "type": "function", "function": function, "extra_content": signed("late")},
            {"id": "b", "type": "function", "function": function},
        ],
    });
    assert_eq!(sent_back(Provider::OpenaiCompatible, &stream).await["messages"][2], expected);
}

#[tokio::test]
async fn claude_is_asked_to_drop_what_no_longer_fits() {
    let server = ScriptedModel::steps([Turn::bash("ls").thinking("Look.")]);
    let (client, mut conversation) = (client(Provider::Anthropic, "", &server).await, hello());
    step(&client, &mut conversation).await;
    // As after an upgrade that rewords a tool, which the record does not show.
    send_offering(&client, &conversation, "other").await.0.unwrap();
    assert_eq!(server.request_count(), 2);
}

#[tokio::test]
async fn refused_reasoning_is_left_out_once_and_for_good() {
    for (provider, model, field) in [
        (Provider::Anthropic, "claude-newer-5-6", "/thinking_blocks/0/signature"),
        (Provider::Openai, "gpt-6.2-sol", "/items/0/encrypted_content"),
        (Provider::Gemini, "gemini-3.8-flash", "/parts/1/thoughtSignature"),
        (
            Provider::OpenaiCompatible,
            "gemini-3.8-flash",
            "/call_fields/0/extra_content/google/thought_signature",
        ),
    ] {
        let server = ScriptedModel::in_order([
            Turn::bash("ls").thinking("Old."),
            Turn::bash("ls").thinking("New."),
        ]);
        let (first, mut conversation) = (client(provider, model, &server).await, hello());
        let mut reply = ask(&first).await.0.unwrap();
        // As when the key has since been changed for another account's.
        let signature = reply.replay.as_mut().unwrap().pointer_mut(field).unwrap();
        *signature = format!("{}x", signature.as_str().unwrap()).into();
        settle(&mut conversation, &reply);

        step(&first, &mut conversation).await;
        let restarted = Conversation::from_iter(conversation.messages().to_vec());
        send(&client(provider, model, &server).await, &restarted).await.0.unwrap();

        let sent: Vec<_> = server.requests().iter().map(|it| it.body_text()).collect();
        let holds: Vec<_> =
            sent.iter().map(|it| (it.contains("Old."), it.contains("New."))).collect();
        assert_eq!(
            holds,
            [(false, false), (true, false), (false, false), (false, true)],
            "{provider}"
        );
    }
}

#[tokio::test]
async fn a_refusal_that_stays_is_reported() {
    let server = ScriptedModel::steps([Turn::error(400, "bound to a different conversation")]);
    let error = ask(&client(Provider::Anthropic, "", &server).await).await.0.unwrap_err();
    assert_eq!((error.kind, server.request_count()), (ErrorKind::StaleReasoning, 2));
}

#[tokio::test]
async fn deep_arguments_are_stored_only_as_text() {
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    for provider in [Provider::Anthropic, Provider::Gemini, Provider::Openai] {
        let server = ScriptedModel::steps([Turn::tool("ls", json!({"a": deep})).thinking("Hm.")]);
        let mut conversation = hello();
        step(&client(provider, "", &server).await, &mut conversation).await;
        let Message::Assistant(reply) = &conversation.messages()[1] else { unreachable!() };
        let stored = reply.replay.as_ref().unwrap().to_string();
        assert!(!stored.contains(r#""a":[["#), "{provider}");
    }
}
