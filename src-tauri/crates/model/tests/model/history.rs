use pidesk_model::{ErrorKind, Message};
use pidesk_protocol::model::{Image, ModelSettings, Provider, Reply, ToolCall};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::json;

use crate::{client, client_for, send, settings};

const BOTH_FORMS: [Provider; 2] = [Provider::OpenaiCompatible, Provider::Anthropic];

/// A reply of some other model, with a call for each id.
fn foreign(ids: &[&str]) -> Reply {
    let call =
        |id: &&str| ToolCall { id: (*id).into(), name: "a.b".into(), arguments: "{oops".into() };
    Reply {
        provider: Provider::Moonshot,
        model: "other".into(),
        thinking: "private".into(),
        replay: Some(json!({"thinking_blocks": ["private"], "reasoning_details": ["private"]})),
        tool_calls: ids.iter().map(call).collect(),
        ..Reply::default()
    }
}

fn picture() -> [Image; 1] {
    [Image { mime: "image/png".into(), data: "UE5H".into() }]
}

/// The request that these messages make, once the server has accepted it.
async fn sent(provider: Provider, images: bool, messages: &[Message<'_>]) -> Request {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let client =
        client_for(&ModelSettings { images: Some(images), ..settings(provider, "m", &server) });
    let mut history = client.history();
    history.extend(messages.iter().copied());
    send(&client, &history).await.0.unwrap();
    server.requests().remove(0)
}

#[tokio::test]
async fn another_models_reasoning_is_dropped_and_its_calls_fitted() {
    let reply = foreign(&["functions.bash:0"]);
    let step = [Message::Assistant(&reply), Message::tool_result("functions.bash:0", "")];
    for provider in BOTH_FORMS {
        let request =
            sent(provider, false, &[&[Message::user("go")][..], &step, &step].concat()).await;
        assert!(!request.body_text().contains("private"));
        let calls = request.messages().iter().flat_map(|message| &message.tool_calls);
        let calls: Vec<_> = calls.map(|call| [&*call.id, &call.name, &call.arguments]).collect();
        assert_eq!(calls, [["c00000001", "a_b", "{}"], ["c00000002", "a_b", "{}"]]);
        assert_eq!(request.tool_results(), ["(no text)"; 2]);
    }
}

#[tokio::test]
async fn kimi_always_gets_reasoning_with_a_call() {
    let reply = foreign(&["a"]);
    let request =
        sent(Provider::Moonshot, false, &[Message::user("go"), Message::Assistant(&reply)]).await;
    assert_eq!(request.json()["messages"][2]["reasoning_content"], " ");
    assert_eq!(request.json()["messages"][2]["content"], "");
}

#[tokio::test]
async fn images_are_sent_or_named_as_left_out() {
    let (reply, images) = (foreign(&["a", "b"]), picture());
    let messages = [
        Message::User { text: "see", images: &images },
        Message::Assistant(&reply),
        Message::ToolResult { call_id: "a", text: "chart", images: &images, is_error: false },
        Message::tool_result("b", "plain"),
    ];
    for provider in BOTH_FORMS {
        let seen = sent(provider, true, &messages).await;
        assert_eq!(seen.messages().iter().map(|message| message.images).sum::<usize>(), 2);
        let blind = sent(provider, false, &messages).await.body_text();
        assert_eq!((blind.contains("UE5H"), blind.matches("left out").count()), (false, 2));
    }
}

#[tokio::test]
async fn any_order_of_messages_is_accepted_and_extends_the_last_request() {
    let (two_calls, empty, images) = (foreign(&["a", "b"]), foreign(&[]), picture());
    let choices = [
        Message::user("a \"quote\"\n\u{0}"),
        Message::Assistant(&two_calls),
        Message::Assistant(&empty),
        Message::tool_result("a", "out"),
        Message::ToolResult { call_id: "b", text: "", images: &images, is_error: true },
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for provider in BOTH_FORMS {
        let server = ScriptedModel::steps([Turn::text("ok")]);
        let client = client(provider, "claude", &server);
        let mut history = client.history();
        let mut settled = String::new();
        for step in 0..120 {
            let message = choices[if step == 0 { 0 } else { random.usize(..choices.len()) }];
            history.push(message);
            send(&client, &history).await.0.unwrap();
            let body = server.requests().pop().unwrap().body_text();
            assert!(body.starts_with(&settled), "{provider}, step {step}");
            // A user message leaves no call open, so all but the closing marks is final.
            if matches!(message, Message::User { .. }) {
                let open = body.trim_end_matches([']', '}']);
                settled = open.trim_end_matches(r#","cache_control":{"type":"ephemeral""#).into();
            }
        }
    }
}

#[tokio::test]
async fn a_history_made_for_another_model_is_refused() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let history = client(Provider::Anthropic, "m", &server).history();
    let error = send(&client(Provider::Openai, "m", &server), &history).await.0.unwrap_err();
    assert_eq!((error.kind, server.request_count()), (ErrorKind::Setting, 0));
}
