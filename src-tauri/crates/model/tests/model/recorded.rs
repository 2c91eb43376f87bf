//! Streams of live providers, recorded by other projects and kept outside the repository.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use pidesk_model::{ErrorKind, Message};
use pidesk_protocol::model::{Provider, StopReason};
use pidesk_scripted::{ScriptedModel, Turn};
use serde::Deserialize;
use serde_json::Value;

use crate::{ask, calls, client, decode, send};

fn recordings() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/recorded");
    if !folder.is_dir() {
        // `eprintln!` would be captured, and a passing test shows nothing it captured.
        let notice = format!("NOT CHECKED: {} is absent\n", folder.display());
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    Some(folder).filter(|folder| folder.is_dir())
}

struct Exchange {
    request: Value,
    status: u16,
    body: String,
}

fn load(path: &Path) -> Vec<Exchange> {
    let text = fs::read_to_string(path).unwrap();
    if path.extension().unwrap() == "sse" {
        return vec![Exchange { request: Value::Null, status: 200, body: text }];
    }
    let exchange = |document| {
        let json = Value::deserialize(document).unwrap();
        Exchange {
            request: serde_json::from_str(json["when"]["body"].as_str().unwrap()).unwrap(),
            status: json["then"]["status"].as_u64().unwrap() as u16,
            body: json["then"]["body"].as_str().unwrap().into(),
        }
    };
    serde_norway::Deserializer::from_str(&text).map(exchange).collect()
}

#[tokio::test]
async fn every_recording_is_read_at_any_chunk_size() {
    use StopReason::{End, Length, ToolCalls};
    let Some(folder) = recordings() else { return };
    let labels = "lookup_harbor_label lookup_orchard_label";
    for (file, number, stop, names, prompt, output) in [
        ("chat/anthropic-parallel-tools.yaml", 0, ToolCalls, labels, 700, 70),
        ("chat/anthropic-thinking-tool-roundtrip.yaml", 0, ToolCalls, "get_weather", 671, 113),
        ("chat/anthropic-thinking-tool-roundtrip.yaml", 1, End, "", 825, 264),
        ("chat/anthropic-zero-argument-tool.yaml", 0, ToolCalls, "ping", 575, 35),
        ("chat/cloudflare-compat-text.sse", 0, End, "", 45, 2),
        (
            "chat/deepseek-reasoning-parallel-tools.yaml",
            0,
            ToolCalls,
            "get_weather get_air_quality",
            492,
            108,
        ),
        ("chat/llamacpp-cut-mid-arguments.yaml", 0, Length, "", 165, 20),
        ("chat/llamacpp-two-tools.yaml", 0, ToolCalls, labels, 286, 42),
        ("chat/openrouter-comments.yaml", 0, End, "", 64, 3),
        ("chat/openrouter-parallel-tools.yaml", 0, ToolCalls, "alpha beta", 695, 191),
        ("chat/openrouter-reasoning-tool-roundtrip.yaml", 0, ToolCalls, "lookup", 635, 113),
        ("chat/openrouter-reasoning-tool-roundtrip.yaml", 1, End, "", 770, 5),
    ] {
        let exchange = &load(&folder.join(file))[number];
        // Cloudflare's chat route may answer in either form.
        let reply = decode(Provider::Cloudflare, exchange.status, &exchange.body).await.unwrap();
        let called: Vec<_> = calls(&reply).into_iter().map(|(name, _)| name).collect();
        let read = (reply.stop, called.join(" "), reply.usage.prompt(), reply.usage.output);
        assert_eq!(read, (stop, names.into(), prompt, output), "{file}");
        assert!(stop != End || !reply.text.is_empty(), "{file}");
        assert_eq!(reply.cost_usd.is_some(), file.contains("openrouter"), "{file}");
        for (_, arguments) in calls(&reply) {
            assert!(serde_json::from_str::<Value>(arguments).unwrap().is_object(), "{file}");
        }
    }

    let pieces = &load(&folder.join("llama-server-tool-call.sse"))[0];
    let reply = decode(Provider::OpenaiCompatible, 200, &pieces.body).await.unwrap();
    assert_eq!(calls(&reply), [("bash", r#"{"command": "ls -la"}"#)]);
    let overflow = &load(&folder.join("chat/llamacpp-context-overflow.yaml"))[0];
    let error = decode(Provider::OpenaiCompatible, overflow.status, &overflow.body).await;
    assert_eq!(error.unwrap_err().kind, ErrorKind::Overflow);
}

#[tokio::test]
async fn reasoning_goes_back_as_the_live_provider_accepted_it() {
    let Some(folder) = recordings() else { return };
    for (provider, file, parts) in [
        (Provider::Anthropic, "anthropic-thinking-tool-roundtrip.yaml", &["/messages/1"][..]),
        (
            Provider::Openrouter,
            "openrouter-reasoning-tool-roundtrip.yaml",
            &[
                "/messages/2/reasoning_details/0/text",
                "/messages/2/reasoning_details/0/signature",
                "/messages/2/tool_calls/0/id",
            ],
        ),
    ] {
        let exchanges = load(&folder.join("chat").join(file));
        let turns: Vec<_> = exchanges.iter().map(|e| Turn::raw(200, e.body.clone())).collect();
        let server = ScriptedModel::steps(turns);
        let client = client(provider, "an-alias", &server);
        let stored = serde_json::to_string(&ask(&client).await.0.unwrap()).unwrap();
        let reply = serde_json::from_str(&stored).unwrap();
        let mut history = client.history();
        history.extend([Message::user("Hello"), Message::Assistant(&reply)]);
        history.push(Message::tool_result(&reply.tool_calls[0].id, "result"));
        send(&client, &history).await.0.unwrap();

        let sent = &server.requests()[1];
        for part in parts {
            let accepted = exchanges[1].request.pointer(part).unwrap();
            assert_eq!(sent.json().pointer(part), Some(accepted), "{file} {part}");
        }
    }
}
