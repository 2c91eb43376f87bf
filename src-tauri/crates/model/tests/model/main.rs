#![allow(clippy::unwrap_used)]

mod discovery;
mod failures;
mod history;
mod providers;
mod quirks;
mod recorded;

use std::time::Duration;

use pidesk_model::{ChatClient, Event, History, Message, ModelError, Policy, Request, Tool};
use pidesk_protocol::model::{ModelSettings, Provider, Reply};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

const KEY: &str = "sk-planted-key";
const QUICK: Policy = Policy {
    retries: 2,
    first_backoff: Duration::from_millis(1),
    stall_timeout: Duration::from_secs(60),
};

fn settings(provider: Provider, model: &str, server: &ScriptedModel) -> ModelSettings {
    ModelSettings {
        provider: Some(provider),
        model: model.into(),
        base_url: server.base_url(),
        ..ModelSettings::default()
    }
}

fn client_for(settings: &ModelSettings) -> ChatClient {
    ChatClient::new(settings, Some(KEY.into())).unwrap().with_policy(QUICK)
}

fn client(provider: Provider, model: &str, server: &ScriptedModel) -> ChatClient {
    client_for(&settings(provider, model, server))
}

type Exchange = (Result<Reply, ModelError>, Vec<Event>);

async fn send(client: &ChatClient, history: &History) -> Exchange {
    let parameters = json!({"type": "object", "properties": {"command": {"type": "string"}}});
    let tools = &[Tool { name: "bash".into(), description: "Run a command".into(), parameters }];
    let request =
        Request { system: "Be brief.", tools, history, session_id: "s1", consumer: "pidesk-agent" };
    let mut events = Vec::new();
    (client.stream(request, |event| events.push(event)).await, events)
}

async fn ask(client: &ChatClient) -> Exchange {
    let mut history = client.history();
    history.push(Message::user("Hello"));
    send(client, &history).await
}

/// Reads `body` whole and in pieces of several sizes, and insists on the same result each time.
async fn decode(provider: Provider, status: u16, body: &str) -> Result<Reply, ModelError> {
    let sizes = [body.len().max(1), 1, 2, 7, 64];
    let turns = sizes.map(|size| Turn::raw(status, body.to_owned()).chunk_bytes(size));
    let server = ScriptedModel::in_order(turns);
    let client = client(provider, "m", &server).with_policy(Policy { retries: 0, ..QUICK });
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

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.tool_calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}
