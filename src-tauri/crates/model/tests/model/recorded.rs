//! Streams of live providers, recorded by other projects and kept outside the repository.
//! `written.rs` has cases of the same kinds that need nothing.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pidesk_conversation::ErrorKind;
use pidesk_record::{model::StopReason, provider::Provider};
use pidesk_scripted::{ScriptedModel, Turn};
use serde::Deserialize;
use serde_json::Value;

use crate::{calls, client, connect, decode, hello, settings, step};

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/recorded")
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
    let documents = serde_norway::Deserializer::from_str(&text);
    let documents: Vec<_> = documents.map(|it| Value::deserialize(it).unwrap()).collect();
    let exchange = |request: Value, status: &Value, body: &Value| Exchange {
        request,
        status: status.as_u64().unwrap() as u16,
        body: body.as_str().unwrap().into(),
    };
    if let Some(calls) = documents[0]["interactions"].as_array() {
        let from_vcr = |it: &Value| {
            let (request, response) = (it["request"]["parsed_body"].clone(), &it["response"]);
            exchange(request, &response["status"]["code"], &response["body"]["string"])
        };
        return calls.iter().map(from_vcr).collect();
    }
    let from_cassette = |it: &Value| {
        let request = serde_json::from_str(it["when"]["body"].as_str().unwrap_or("null")).unwrap();
        exchange(request, &it["then"]["status"], &it["then"]["body"])
    };
    documents.iter().map(from_cassette).collect()
}

/// Cloudflare's chat route may answer in either of its forms.
fn provider_of(file: &str) -> Provider {
    match file.trim_start_matches("wires/").split('-').next() {
        Some("responses") => Provider::Openai,
        Some("gemini") => Provider::Gemini,
        Some("ollama") => Provider::Ollama,
        _ => Provider::Cloudflare,
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_recording_is_read_at_any_chunk_size() {
    use StopReason::{End, Length, ToolCalls};
    let folder = recordings();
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
        ("wires/responses-reasoning-roundtrip.yaml", 0, ToolCalls, "get_weather", 148, 60),
        ("wires/responses-reasoning-roundtrip.yaml", 1, End, "", 246, 78),
        ("wires/responses-parallel-tools.yaml", 0, ToolCalls, labels, 160, 49),
        ("wires/responses-encrypted-reasoning.yaml", 0, End, "", 37, 59),
        ("wires/responses-cut-mid-call.yaml", 0, Length, "", 83, 16),
        ("wires/responses-zero-argument.yaml", 0, ToolCalls, "ping", 63, 11),
        ("wires/responses-completed-without-output.yaml", 0, ToolCalls, "ping", 56, 14),
        ("wires/gemini-reasoning-roundtrip.yaml", 0, ToolCalls, "get_weather", 144, 105),
        ("wires/gemini-reasoning-roundtrip.yaml", 1, End, "", 423, 128),
        ("wires/gemini-two-tools.yaml", 1, ToolCalls, "lookup_orchard_label", 274, 37),
        ("wires/gemini-image-result.yaml", 1, End, "", 1278, 46),
        ("wires/gemini-thought-signature.yaml", 0, ToolCalls, "get_country", 29, 212),
        ("wires/ollama-parallel-tools.yaml", 0, ToolCalls, labels, 262, 473),
        ("wires/ollama-tool-roundtrip.yaml", 0, ToolCalls, "subtract", 237, 321),
        ("wires/ollama-tool-roundtrip.yaml", 1, End, "", 570, 192),
    ] {
        let exchange = &load(&folder.join(file))[number];
        let reply = decode(provider_of(file), exchange.status, &exchange.body).await.unwrap();
        let called: Vec<_> = calls(&reply).into_iter().map(|(name, _)| name).collect();
        let read = (reply.stop, called.join(" "), reply.usage.prompt(), reply.usage.output);
        assert_eq!(read, (stop, names.into(), prompt, output), "{file}");
        assert!(stop != End || !reply.text.is_empty(), "{file}");
        let is_priced = file.contains("openrouter") || file.contains("ollama");
        assert_eq!(reply.cost_usd.is_some(), is_priced, "{file}");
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
#[ignore = "needs ../shared"]
async fn reasoning_goes_back_as_the_live_provider_accepted_it() {
    let folder = recordings();
    let same = |parts: &[&'static str]| parts.iter().map(|part| (*part, *part)).collect::<Vec<_>>();
    for (provider, file, places) in [
        (
            Provider::Anthropic,
            "chat/anthropic-thinking-tool-roundtrip.yaml",
            same(&["/messages/1"]),
        ),
        (
            Provider::Openrouter,
            "chat/openrouter-reasoning-tool-roundtrip.yaml",
            same(&[
                "/messages/2/reasoning_details/0/text",
                "/messages/2/reasoning_details/0/signature",
                "/messages/2/tool_calls/0/id",
            ]),
        ),
        // The recorded request has no system prompt among its items.
        (
            Provider::Openai,
            "wires/responses-reasoning-roundtrip.yaml",
            vec![
                ("/input/2/encrypted_content", "/input/1/encrypted_content"),
                ("/input/2/id", "/input/1/id"),
                ("/input/3", "/input/2"),
                ("/input/4/call_id", "/input/3/call_id"),
            ],
        ),
        (
            Provider::Gemini,
            "wires/gemini-reasoning-roundtrip.yaml",
            same(&[
                "/contents/1/parts/0",
                "/contents/1/parts/1/functionCall",
                "/contents/1/parts/1/thoughtSignature",
            ]),
        ),
        (
            Provider::Gemini,
            "wires/gemini-image-result.yaml",
            same(&[
                "/contents/1/parts/0/functionCall",
                "/contents/1/parts/0/thoughtSignature",
                "/contents/2/parts/0/functionResponse/id",
            ]),
        ),
        (
            Provider::Ollama,
            "wires/ollama-tool-roundtrip.yaml",
            same(&[
                "/messages/2/content",
                "/messages/2/tool_calls/0/function",
                "/messages/3/tool_name",
            ]),
        ),
    ] {
        let exchanges = load(&folder.join(file));
        let server = ScriptedModel::replaying(
            exchanges.iter().map(|it| Turn::raw(200, it.body.clone())).collect(),
        );
        let (client, mut conversation) = (client(provider, "an-alias", &server).await, hello());
        step(&client, &mut conversation).await;
        step(&client, &mut conversation).await;

        let sent = &server.requests()[1];
        for (ours, theirs) in places {
            let accepted = exchanges[1].request.pointer(theirs).unwrap();
            assert_eq!(sent.json().pointer(ours), Some(accepted), "{file} {ours}");
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn ollamas_recorded_list_is_read() {
    let folder = recordings();
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let tags = &load(&folder.join("wires/ollama-models.yaml"))[0].body;
    server.set_page("/api/tags", serde_json::from_str(tags).unwrap());
    let models = connect(&settings(Provider::Ollama, "", &server)).models().await.unwrap();
    assert!(models.iter().any(|model| model.id == "qwen3:4b"), "{models:?}");
}
