use std::time::Duration;

use pidesk_model::{ChatClient, ErrorKind, Event, Facts, Message};
use pidesk_protocol::model::{ModelSettings, Prices, Provider, StopReason, ThinkingLevel};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{KEY, ask, calls, client, client_for, send, settings};

#[tokio::test]
async fn every_provider_completes_a_tool_loop() {
    for provider in Provider::ALL {
        let server = ScriptedModel::steps([
            Turn::bash("ls é").and_tool("ls", json!({})).thinking("Look first."),
            Turn::text("Two files here.").usage(100, 7).header("cf-aig-log-id", "log-1"),
        ]);
        let client = client(provider, "m", &server);
        // Spawning proves that the future can move between threads.
        let first = tokio::spawn({
            let client = client.clone();
            async move { ask(&client).await }
        });
        let first = first.await.unwrap().0.unwrap();
        assert_eq!(calls(&first), [("bash", r#"{"command":"ls é"}"#), ("ls", "{}")]);
        assert_eq!((first.stop, &*first.thinking), (StopReason::ToolCalls, "Look first."));

        let mut history = client.history();
        history.extend([Message::user("Hello"), Message::Assistant(&first)]);
        history.extend(first.tool_calls.iter().map(|call| Message::tool_result(&call.id, "a b")));
        let (second, events) = send(&client, &history).await;
        let second = second.unwrap();
        assert_eq!((second.stop, second.usage.total()), (StopReason::End, 107));
        let [words @ .., Event::Attempt(call)] = &events[..] else { panic!("{events:?}") };
        assert_eq!(words, ["Two ", "files ", "here."].map(|word| Event::Text(word.into())));
        assert_eq!((call.status, call.input_tokens, call.output_tokens), (Some(200), 100, 7));
        assert_eq!((&*call.consumer, call.request_id.as_deref()), ("pidesk-agent", Some("log-1")));

        let request = &server.requests()[1];
        assert_eq!((request.system().as_str(), request.tools()), ("Be brief.", vec!["bash"]));
        assert_eq!(request.tool_results(), ["a b", "a b"]);
        assert_eq!(request.body_text().contains("Look first."), provider != Provider::Openai);
        let keys = (request.header("authorization"), request.header("x-api-key"));
        if provider == Provider::Anthropic {
            assert_eq!((keys, &*request.path), ((None, Some(KEY)), "/v1/messages"));
            assert_eq!(request.header("anthropic-version"), Some("2023-06-01"));
        } else {
            assert_eq!(keys, (Some(&*format!("Bearer {KEY}")), None));
        }
    }
}

#[tokio::test]
async fn each_model_gets_the_limit_and_thinking_fields_it_takes() {
    use {Provider::*, ThinkingLevel::*};
    let limited = |more: Value| {
        let mut fields = json!({"max_tokens": 16384});
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        fields
    };
    let server = ScriptedModel::steps([Turn::text("ok")]);
    for (provider, model, thinking, expected) in [
        (Cloudflare, "", Low, limited(json!({"reasoning_effort": "low"}))),
        (Cloudflare, "", Off, limited(json!({"reasoning_effort": "low"}))),
        (Cloudflare, "@cf/deepseek-ai/v4", Off, limited(json!({"reasoning_effort": "none"}))),
        (
            Cloudflare,
            "moonshotai/kimi-k3",
            Low,
            json!({"max_completion_tokens": 16384, "reasoning_effort": "low"}),
        ),
        (Openrouter, "", Low, limited(json!({"reasoning": {"effort": "low"}}))),
        (Moonshot, "", Low, limited(json!({}))),
        (Openai, "gpt-4o", Low, json!({"max_completion_tokens": 16384, "prompt_cache_key": "s1"})),
        (Ollama, "qwen3", Low, json!({"max_tokens": 8192})),
        (OpenaiCompatible, "m", High, limited(json!({"reasoning_effort": "high"}))),
        (Anthropic, "", Off, limited(json!({}))),
        (
            Anthropic,
            "",
            Low,
            limited(json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}})),
        ),
        (
            Anthropic,
            "claude-haiku-4-5",
            High,
            limited(json!({"thinking": {"type": "enabled", "budget_tokens": 8192}})),
        ),
    ] {
        let settings = ModelSettings { thinking, ..settings(provider, model, &server) };
        ask(&client_for(&settings)).await.0.unwrap();
        let mut sent = server.requests().pop().unwrap().json().as_object().unwrap().clone();
        for common in ["model", "stream", "stream_options", "system", "tools", "messages"] {
            sent.remove(common);
        }
        assert_eq!(Value::Object(sent), expected, "{provider} {model}");
    }
}

#[tokio::test]
async fn cloudflare_requests_are_logged_tagged_and_priced() {
    let server = ScriptedModel::steps([Turn::text("ok").usage(1_000_000, 500_000)]);
    let mut settings = settings(Provider::Cloudflare, "", &server);
    let reply = ask(&client_for(&settings)).await.0.unwrap();
    assert_eq!((&*reply.model, reply.cost_usd), ("@cf/zai-org/glm-5.3", Some(3.6)));
    let request = &server.requests()[0];
    for (name, value) in [
        ("cf-aig-gateway-id", "default"),
        ("cf-aig-collect-log", "true"),
        ("cf-aig-skip-cache", "true"),
        ("cf-aig-metadata", r#"{"app":"pidesk","consumer":"pidesk-agent","session":"s1"}"#),
        ("x-session-affinity", "s1"),
    ] {
        assert_eq!(request.header(name), Some(value));
    }

    settings.base_url += "/{account}/gw/compat";
    settings.cloudflare_account_id = "acc1".into();
    ask(&client_for(&settings)).await.0.unwrap();
    let request = &server.requests()[1];
    assert_eq!(request.path, "/v1/acc1/gw/compat/chat/completions");
    assert_eq!(request.header("authorization"), None);
    assert_eq!(request.header("cf-aig-authorization"), Some(&*format!("Bearer {KEY}")));
}

#[tokio::test]
async fn the_connection_is_reused() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let client = client(Provider::OpenaiCompatible, "m", &server);
    for _ in 0..5 {
        ask(&client).await.0.unwrap();
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(server.requests().windows(2).any(|pair| pair[0].peer == pair[1].peer));
}

#[test]
fn settings_win_over_built_in_facts() {
    let mut settings = ModelSettings { provider: Some(Provider::Moonshot), ..Default::default() };
    assert_eq!(Facts::of(&settings).context_window, 262_144);
    let prices = Some(Prices { input: 1.0, ..Prices::default() });
    (settings.context_window, settings.images, settings.prices) = (Some(4096), Some(false), prices);
    let expected = Facts { context_window: 4096, max_output_tokens: 1024, images: false, prices };
    assert_eq!(Facts::of(&settings), expected);
}

#[test]
fn incomplete_settings_name_what_is_missing() {
    let with = |provider| ModelSettings { provider, ..ModelSettings::default() };
    for (provider, expected) in [
        (None, "PI_PROVIDER"),
        (Some(Provider::OpenaiCompatible), "PI_BASE_URL"),
        (Some(Provider::Ollama), "PI_MODEL"),
        (Some(Provider::Openai), "PI_API_KEY"),
        (Some(Provider::Cloudflare), "CLOUDFLARE_ACCOUNT_ID"),
    ] {
        let error = ChatClient::new(&with(provider), None).unwrap_err();
        assert!(error.kind == ErrorKind::Setting && error.message.contains(expected), "{error}");
    }
}
