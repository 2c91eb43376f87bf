#![allow(clippy::unwrap_used)]

mod conformance;
mod conversation;
mod failures;
mod listing;
mod providers;
mod quirks;
mod reasoning;
mod recorded;
mod sign_in;
mod thinking;
mod written;

use std::time::Duration;

use pidesk_conversation::{Conversation, Event, Message, Model, ModelError, Request, Tool};
use pidesk_model::{Client, Connection, Policy, Secrets};
use pidesk_record::{
    model::{Image, Reply},
    provider::Provider,
};
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_settings::ModelSettings;
use serde_json::json;

const KEY: &str = "sk-planted-key";
const QUICK: Policy = Policy {
    retries: 2,
    first_backoff: Duration::from_millis(1),
    stall_timeout: Duration::from_secs(60),
};
const ONCE: Policy = Policy { retries: 0, ..QUICK };

/// Each wire with a model that is strict about its reasoning, and such a model through chat completions.
const WIRES: [(Provider, &str); 7] = [
    (Provider::Moonshot, "kimi-k2.7-code"),
    (Provider::Openai, "gpt-6.2-sol"),
    (Provider::Azure, "my-deployment"),
    (Provider::Anthropic, "claude-sonnet-5-6"),
    (Provider::Gemini, "gemini-3.8-flash"),
    (Provider::Ollama, "qwen3"),
    (Provider::OpenaiCompatible, "gemini-3.8-flash"),
];

fn settings(provider: Provider, model: &str, server: &ScriptedModel) -> ModelSettings {
    ModelSettings {
        provider: Some(provider),
        model: model.into(),
        base_url: server.base_url(),
        ..ModelSettings::default()
    }
}

fn connect(settings: &ModelSettings) -> Connection {
    Connection::new(settings, Secrets { key: Some(KEY.into()), headers: Vec::new() }).unwrap()
}

async fn client_for(settings: &ModelSettings) -> Client {
    connect(settings).client().await.unwrap().with_policy(QUICK)
}

async fn client(provider: Provider, model: &str, server: &ScriptedModel) -> Client {
    client_for(&settings(provider, model, server)).await
}

type Exchange = (Result<Reply, ModelError>, Vec<Event>);

async fn send(model: &dyn Model, conversation: &Conversation) -> Exchange {
    send_offering(model, conversation, "bash").await
}

async fn send_offering(model: &dyn Model, conversation: &Conversation, tool: &str) -> Exchange {
    let parameters = json!({"type": "object", "properties": {"command": {"type": "string"}}});
    let tools = &[Tool { name: tool.into(), description: "Run a command".into(), parameters }];
    let (system, consumer) = ("Be brief.", "pidesk-agent");
    let request = Request { system, tools, conversation, session_id: "s1", consumer };
    let mut events = Vec::new();
    (model.reply(request, &mut |event| events.push(event)).await, events)
}

fn user(text: &str) -> Message {
    Message::user(text)
}

fn hello() -> Conversation {
    Conversation::from_iter([user("Hello")])
}

async fn ask(model: &dyn Model) -> Exchange {
    send(model, &hello()).await
}

/// Adds `reply` as the store gives it back, with a result for each of its calls.
fn settle(conversation: &mut Conversation, reply: &Reply) {
    let stored = serde_json::to_string(reply).unwrap();
    conversation.push(Message::Assistant(serde_json::from_str(&stored).unwrap()));
    for call in &reply.tool_calls {
        conversation.push(Message::tool_result(&call.id, &format!("from {}", call.name)));
    }
}

async fn step(model: &dyn Model, conversation: &mut Conversation) -> Reply {
    let reply = send(model, conversation).await.0.unwrap();
    settle(conversation, &reply);
    reply
}

fn picture() -> Vec<Image> {
    vec![Image { mime: "image/png".into(), data: "UE5H".into() }]
}

fn with_picture(call_id: &str, text: &str) -> Message {
    let images = picture();
    Message::ToolResult { call_id: call_id.into(), text: text.into(), is_error: false, images }
}

/// Reads `body` whole and in pieces of several sizes, and insists on the same result each time.
async fn decode(provider: Provider, status: u16, body: &str) -> Result<Reply, ModelError> {
    let sizes = [body.len().max(1), 1, 2, 7, 64];
    let turns = sizes.map(|size| Turn::raw(status, body.to_owned()).chunk_bytes(size));
    let server = ScriptedModel::in_order(turns);
    let client = client(provider, "m", &server).await.with_policy(ONCE);
    let whole = ask(&client).await.0;
    let without_ids = |mut reply: Reply| {
        reply.tool_calls.iter_mut().for_each(|call| call.id.clear());
        reply
    };
    for size in &sizes[1..] {
        let pieces = ask(&client).await.0;
        assert_eq!(pieces.map(without_ids), whole.clone().map(without_ids), "{size}-byte pieces");
    }
    whole
}

fn events(events: &[serde_json::Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.tool_calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}
