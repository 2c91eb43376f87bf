//! What providers and servers say of their models, and what is made of it.

use pidesk_conversation::{ErrorKind, Model};
use pidesk_model::find_local_servers;
use pidesk_record::provider::Provider;
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use pidesk_settings::{ModelSettings, Prices};
use serde_json::{Value, json};

use crate::{ask, client, client_for, connect, send, settings, user};

fn serving(pages: &[(&str, Value)]) -> ScriptedModel {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    pages.iter().for_each(|(path, page)| server.set_page(path, page.clone()));
    server
}

async fn summaries(settings: &ModelSettings) -> Vec<String> {
    let models = connect(settings).models().await.unwrap();
    models.iter().map(|model| format!("{}: {}", model.id, model.summary())).collect()
}

fn ollama(loaded: &[(&str, u64)]) -> ScriptedModel {
    let model = |name: &str, can: &[&str], largest: u64| json!({"name": name, "capabilities": can, "details": {"context_length": largest}});
    let tags = [
        model("big:latest", &["tools", "vision"], 262_144),
        model("small:1b", &["tools"], 8_192),
        model("embedder:latest", &["embedding"], 512),
        json!({"name": "old:latest"}),
    ];
    let running =
        loaded.iter().map(|(name, window)| json!({"name": name, "context_length": window}));
    let shown = json!({"general.architecture": "llama", "llama.context_length": 16_000});
    serving(&[
        ("/v1/models", json!({"data": [{"id": "big:latest", "owned_by": "library"}]})),
        ("/api/tags", json!({"models": tags})),
        ("/api/ps", json!({"models": Value::from_iter(running)})),
        ("/api/show", json!({"capabilities": ["tools"], "model_info": shown})),
    ])
}

fn lm_studio(loaded: &[u64]) -> ScriptedModel {
    let instances =
        loaded.iter().map(|window| json!({"id": "m", "config": {"context_length": window}}));
    let model = json!({"key": "m", "type": "llm", "max_context_length": 131_072,
        "loaded_instances": Value::from_iter(instances), "capabilities": {"vision": true}});
    serving(&[("/api/v1/models", json!({"models": [model, {"key": "e", "type": "embedding"}]}))])
}

#[tokio::test]
async fn ollama_is_given_the_window_that_is_counted_on_and_never_truncates() {
    for (provider, model, loaded, set, expected) in [
        (Provider::Ollama, "big", &[][..], None, 32_768),
        (Provider::Ollama, "big", &[("big:latest", 4_096)], None, 32_768),
        (Provider::Ollama, "big", &[("big:latest", 65_536)], None, 65_536),
        (Provider::Ollama, "big", &[("big:latest", 65_536)], Some(10_000), 10_000),
        (Provider::Ollama, "small:1b", &[], Some(100_000), 8_192),
        (Provider::Ollama, "old", &[], None, 16_000),
        (Provider::OpenaiCompatible, "big", &[], None, 32_768),
    ] {
        let server = ollama(loaded);
        let settings = ModelSettings { context_window: set, ..settings(provider, model, &server) };
        let client = client_for(&settings).await;
        ask(&client).await.0.unwrap();

        let request = &server.requests()[0];
        let (body, facts) = (request.json(), client.facts());
        assert_eq!((facts.context_window, facts.images), (expected, model == "big"), "{model}");
        assert_eq!((&*request.path, &body["options"]["num_ctx"]), ("/api/chat", &json!(expected)));
        assert_eq!((&body["truncate"], &body["shift"]), (&json!(false), &json!(false)));
        let too_long = [user(&"word ".repeat(expected as usize))].into_iter().collect();
        assert_eq!(send(&client, &too_long).await.0.unwrap_err().kind, ErrorKind::Overflow);
    }
}

#[tokio::test]
async fn only_the_window_that_a_server_has_loaded_counts() {
    let llama_cpp =
        json!({"data": [{"id": "file.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 6_000}}]});
    for (server, set, expected) in [
        (lm_studio(&[8_192]), None, 8_192),
        (lm_studio(&[8_192]), Some(131_072), 8_192),
        (lm_studio(&[]), None, 4_096),
        (lm_studio(&[]), Some(20_000), 20_000),
        (serving(&[("/v1/models", llama_cpp)]), None, 6_000),
        (
            serving(&[("/v1/models", json!({"data": [{"id": "m", "max_model_len": 9_000}]}))]),
            None,
            9_000,
        ),
        (serving(&[]), None, 128_000),
    ] {
        let settings = settings(Provider::OpenaiCompatible, "m", &server);
        let client = client_for(&ModelSettings { context_window: set, ..settings }).await;
        assert_eq!(client.facts().context_window, expected);
    }
}

#[tokio::test]
async fn a_server_is_asked_again_for_each_client_as_it_may_have_reloaded() {
    let server = serving(&[]);
    let connection = connect(&settings(Provider::OpenaiCompatible, "m", &server));
    for window in [4_000, 8_000] {
        server.set_page("/v1/models", json!({"data": [{"id": "m", "context_length": window}]}));
        assert_eq!(connection.client().await.unwrap().facts().context_window, window);
    }
    server.set_page("/v1/models", json!("no list this time"));
    assert_eq!(connection.client().await.unwrap().facts().context_window, 8_000);
}

#[tokio::test]
async fn silence_after_a_long_prompt_is_an_overflow() {
    let server = ScriptedModel::steps([Turn::raw(200, "")]);
    let settings = settings(Provider::OpenaiCompatible, "m", &server);
    let client = client_for(&ModelSettings { context_window: Some(4_096), ..settings }).await;
    let long = [user(&"word ".repeat(3_000))].into_iter().collect();
    assert_eq!(send(&client, &long).await.0.unwrap_err().kind, ErrorKind::Overflow);
    assert_eq!(server.request_count(), 2, "once may be chance");
    assert_eq!(ask(&client).await.0.unwrap_err().kind, ErrorKind::Cut);
}

#[tokio::test]
async fn each_providers_list_is_read_over_the_catalogue() {
    let (yes, no) = (json!({"supported": true}), json!({"supported": false}));
    let property = |name: &str, value: Value| json!({"property_id": name, "value": value});
    let price =
        |unit: &str, price: f64| json!({"unit": format!("per M {unit} tokens"), "price": price});
    let openai = json!({"data": [
        {"id": "gpt-6.2-sol", "shutdown_date": "2999-01-02"},
        {"id": "gpt-9"}, {"id": "gpt-5", "shutdown_date": "2026-12-10"}, {"id": "text-embedding-3-small"},
    ]});
    let anthropic = json!({"data": [
        {"id": "claude-sonnet-5-6", "max_input_tokens": 500_000, "capabilities": {"image_input": no}},
        {"id": "claude-9", "retires_at": "2999-01-02T00:00:00Z", "capabilities": {"image_input": yes}},
        {"id": "claude-2", "lifecycle": "retired"},
    ]});
    let gemini = json!({"models": [
        {"name": "models/gemini-9", "inputTokenLimit": 64_000, "supportedGenerationMethods": ["generateContent"]},
        {"name": "models/veo-9", "supportedGenerationMethods": ["predictLongRunning"]},
    ]});
    let openrouter = json!({"data": [
        {"id": "a/b", "context_length": 9_000, "supported_parameters": ["tools"],
            "pricing": {"prompt": "0.0000003", "completion": "0.000002"}, "architecture": {"input_modalities": ["image"]}},
        {"id": "a/router", "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "a/no-tools", "supported_parameters": ["seed"]},
    ]});
    let cloudflare = json!({"result": [
        {"id": "uuid", "name": "@cf/a/b", "properties": [
            property("function_calling", "true".into()), property("require_workers_paid", "true".into()),
            property("context_window", "24000".into()), property("price", json!([price("input", 0.5), price("output", 1.0)])),
        ]},
        {"id": "uuid", "name": "@cf/a/no-tools", "properties": []},
    ]});
    for (provider, page, expected) in [
        (
            Provider::Openai,
            openai,
            &[
                "gpt-6.2-sol: 272k window · $2.00 in, $10.00 out per million · images · retires 2999-01-02",
                "gpt-9: ",
            ][..],
        ),
        (
            Provider::Anthropic,
            anthropic,
            &[
                "claude-9: images · retires 2999-01-02",
                "claude-sonnet-5-6: 500k window · $2.00 in, $10.00 out per million",
            ],
        ),
        (Provider::Gemini, gemini, &["gemini-9: 64k window"]),
        (
            Provider::Openrouter,
            openrouter,
            &["a/b: 9k window · $0.30 in, $2.00 out per million · images", "a/router: "],
        ),
        (
            Provider::Cloudflare,
            cloudflare,
            &["@cf/a/b: 24k window · $0.50 in, $1.00 out per million · paid plan"],
        ),
    ] {
        let server = serving(&[("/ai/v1/models", page.clone()), ("/ai/models/search", page)]);
        let base_url = server.base_url().replace("/v1", "/ai/v1");
        assert_eq!(
            summaries(&ModelSettings { base_url, ..settings(provider, "", &server) }).await,
            expected
        );
    }
}

#[tokio::test]
async fn a_turn_goes_by_the_settings_then_the_list_then_the_catalogue() {
    let listed = json!({"id": "claude-sonnet-5-6", "max_input_tokens": 500_000, "max_tokens": 2_000,
        "capabilities": {"thinking": {"types": {"adaptive": {"supported": false}}}}});
    let server = serving(&[("/v1/models", json!({"data": [listed]}))]);
    let client = client(Provider::Anthropic, "", &server).await;
    let facts = client.facts();
    assert_eq!(
        (facts.context_window, facts.max_output_tokens, facts.images),
        (500_000, 2_000, true)
    );
    ask(&client).await.0.unwrap();
    assert_eq!(server.requests()[0].json().get("thinking"), None);

    let mut settings = settings(Provider::Anthropic, "", &server);
    let prices = Some(Prices { input: 1.0, ..Prices::default() });
    (settings.context_window, settings.images, settings.prices) = (Some(4096), Some(false), prices);
    let expected = pidesk_conversation::Facts {
        context_window: 4096,
        max_output_tokens: 1024,
        images: false,
        prices,
    };
    assert_eq!(client_for(&settings).await.facts(), expected);
}

#[tokio::test]
async fn only_servers_that_list_models_are_found_and_each_is_named() {
    let (ollama, lm_studio, other) =
        (ollama(&[]), lm_studio(&[]), ScriptedJev::start(|_| JevTurn::ok()));
    let addresses = [other.base_url(), ollama.base_url(), lm_studio.base_url()];
    let found = find_local_servers(&addresses.each_ref().map(String::as_str)).await;
    let found: Vec<_> = (found.iter())
        .map(|it| (it.name.split(" at ").next().unwrap(), it.provider, it.models.len()))
        .collect();
    assert_eq!(
        found,
        [("Ollama", Provider::Ollama, 3), ("LM Studio", Provider::OpenaiCompatible, 1)]
    );
}
