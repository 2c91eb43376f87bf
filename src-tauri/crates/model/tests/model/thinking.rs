//! From the thinking level in the settings to what each model takes.

use pidesk_model::catalogue;
use pidesk_record::provider::Provider::{
    self, Anthropic, Azure, Cloudflare, Gemini, Local, Moonshot, Ollama, Openai, OpenaiCompatible,
    Openrouter,
};
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_settings::{
    ModelSettings,
    ThinkingLevel::{self, High, Low, Medium, Off},
};
use serde_json::{Value, json};

use crate::{ask, client_for, settings};

const FIELDS: [&str; 8] = [
    "/reasoning_effort",
    "/reasoning/effort",
    "/thinking/type",
    "/thinking/budget_tokens",
    "/output_config/effort",
    "/generationConfig/thinkingConfig/thinkingLevel",
    "/chat_template_kwargs/enable_thinking",
    "/think",
];

/// What each request for two replies said of thinking.
async fn said(provider: Provider, model: &str, thinking: ThinkingLevel) -> Value {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let able = |name: &str, can: &[&str]| json!({"name": name, "capabilities": can});
    let thinks = ["tools", "thinking"];
    let tags = [
        able("qwen3:latest", &thinks),
        able("gpt-oss:20b", &thinks),
        able("llama3:8b", &["tools"]),
    ];
    server.set_page("/api/tags", json!({"models": tags}));
    let client =
        client_for(&ModelSettings { thinking, ..settings(provider, model, &server) }).await;
    for _ in 0..2 {
        ask(&client).await.0.unwrap_or_else(|error| panic!("{model} at {thinking:?}: {error}"));
    }
    let of =
        |body: &Value| Value::from_iter(FIELDS.iter().filter_map(|it| body.pointer(it).cloned()));
    server.requests().iter().map(|request| of(request.json())).collect()
}

#[tokio::test]
async fn a_known_model_gets_its_nearest_level_and_for_off_its_least() {
    for (provider, model, level, expected) in [
        (Openai, "gpt-6.2-sol", Off, json!(["low"])),
        (Openai, "gpt-6.1-terra", Off, json!(["none"])),
        (Openai, "gpt-5.5-pro", Low, json!(["medium"])),
        (Openai, "gpt-4.1", High, json!([])),
        (Anthropic, "claude-sonnet-5-6", Off, json!(["adaptive", "low"])),
        (Anthropic, "claude-sonnet-5-6", High, json!(["adaptive", "high"])),
        (Anthropic, "claude-haiku-5-5", Off, json!(["disabled"])),
        (Anthropic, "claude-sonnet-4-6", Off, json!(["disabled"])),
        (Anthropic, "claude-haiku-4-5", High, json!(["enabled", 8192])),
        (Gemini, "gemini-3.8-flash", Off, json!(["LOW"])),
        (Gemini, "gemini-3.6-flash", Off, json!(["MINIMAL"])),
        (OpenaiCompatible, "gemini-3.8-flash", Off, json!(["low"])),
        (Moonshot, "kimi-k2.7-code", Off, json!([])),
        (Moonshot, "kimi-k2.6", Off, json!(["disabled"])),
        (Moonshot, "kimi-k3.1-pro", Medium, json!(["high"])),
        (Cloudflare, "", Off, json!([false])),
        (Cloudflare, "", Low, json!([])),
        (Cloudflare, "@cf/zai-org/glm-9", Off, json!(["low"])),
        (Openrouter, "", Off, json!(["low"])),
        (Openrouter, "anthropic/claude-sonnet-5", Off, json!(["none"])),
        (Ollama, "qwen3", Off, json!([false])),
        (Ollama, "qwen3", Low, json!(["low"])),
        (Ollama, "gpt-oss:20b", Off, json!(["low"])),
        (Ollama, "llama3:8b", High, json!([])),
        (OpenaiCompatible, "m", Low, json!([])),
        (OpenaiCompatible, "m", High, json!(["high"])),
        (Local, "m", Off, json!([false])),
    ] {
        assert_eq!(
            said(provider, model, level).await,
            json!([expected, expected]),
            "{model} {level:?}"
        );
    }
}

#[tokio::test]
async fn an_unknown_model_that_refuses_a_level_gets_the_next_from_then_on() {
    for (provider, model, level, expected) in [
        (Azure, "our-astra", Off, json!([["none"], ["minimal"], ["low"], ["low"]])),
        (Azure, "gpt-4-ours", Low, json!([["low"], [], []])),
        (
            Anthropic,
            "claude-opus-5-9",
            Off,
            json!([["disabled"], ["adaptive", "low"], ["adaptive", "low"]]),
        ),
        (Gemini, "gemini-4-newer", Off, json!([["MINIMAL"], ["LOW"], ["LOW"]])),
        (Ollama, "gemma3", High, json!([["high"], [], []])),
    ] {
        assert_eq!(said(provider, model, level).await, expected, "{model}");
    }
}

#[tokio::test]
async fn off_is_taken_at_once_by_every_model_of_the_makers() {
    for provider in [Openai, Anthropic, Gemini, Moonshot] {
        let models = catalogue::models(provider);
        assert!(!models.is_empty());
        for model in models {
            let requests = said(provider, &model.id, Off).await;
            assert_eq!(requests.as_array().unwrap().len(), 2, "{}: {requests}", model.id);
        }
    }
}
