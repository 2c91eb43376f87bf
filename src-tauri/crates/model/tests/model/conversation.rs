//! Conversations that no well-behaved turn would make.

use pidesk_conversation::{Conversation, Message};
use pidesk_record::{
    model::{Reply, ToolCall},
    provider::Provider,
};
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_settings::ModelSettings;
use serde_json::json;

use crate::{WIRES, client, client_for, send, settings, user, with_picture};

/// A reply of some other model, with a call for each id.
fn foreign(ids: &[&str]) -> Message {
    let call =
        |id: &&str| ToolCall { id: (*id).into(), name: "a.b".into(), arguments: "{oops".into() };
    let private = json!(["private"]);
    Message::Assistant(Box::new(Reply {
        provider: Provider::Moonshot,
        model: "other".into(),
        thinking: "private".into(),
        replay: Some(
            json!({"thinking_blocks": private, "reasoning_details": private, "items": private, "parts": private}),
        ),
        tool_calls: ids.iter().map(call).collect(),
        ..Reply::default()
    }))
}

#[tokio::test]
async fn another_models_reasoning_is_dropped_and_its_calls_fitted() {
    let step = [foreign(&["functions.bash:0"]), Message::tool_result("functions.bash:0", "")];
    let conversation = Conversation::from_iter([&[user("go")][..], &step, &step].concat());
    for (provider, model) in WIRES {
        let server = ScriptedModel::steps([Turn::text("ok")]);
        send(&client(provider, model, &server).await, &conversation).await.0.unwrap();
        let [request] = &server.requests()[..] else { panic!("{provider} refused a request") };
        assert!(!request.body_text().contains("private"));
        let calls = request.messages().iter().flat_map(|message| &message.tool_calls);
        let calls: Vec<_> = calls.map(|call| [&*call.id, &call.name, &call.arguments]).collect();
        assert_eq!(calls, [["c00001000", "a_b", "{}"], ["c00003000", "a_b", "{}"]]);
        assert_eq!(request.tool_results(), ["(no text)"; 2]);
    }
}

#[tokio::test]
async fn any_order_of_messages_is_accepted_and_extends_the_last_request() {
    let choices = [
        user("a \"quote\"\n\u{0}"),
        foreign(&["a", "b"]),
        foreign(&[]),
        Message::tool_result("a", "out"),
        with_picture("b", ""),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for (provider, model) in WIRES {
        let server = ScriptedModel::steps([Turn::text("ok")]);
        let settings = ModelSettings { images: Some(true), ..settings(provider, model, &server) };
        let (client, mut conversation) = (client_for(&settings).await, Conversation::default());
        let mut settled = String::new();
        for step in 0..120 {
            let message = &choices[if step == 0 { 0 } else { random.usize(..choices.len()) }];
            conversation.push(message.clone());
            send(&client, &conversation).await.0.unwrap();
            let body = server.requests().pop().unwrap().body_text();
            assert!(body.starts_with(&settled), "{provider}, step {step}");
            // A user message leaves no call open, so all but the closing marks is final.
            if matches!(message, Message::User { .. }) {
                let open = body.trim_end_matches([']', '}']);
                settled = open.trim_end_matches(r#","cache_control":{"type":"ephemeral""#).into();
            }
        }
        assert_eq!(server.request_count(), 120, "{provider}");
    }
}
