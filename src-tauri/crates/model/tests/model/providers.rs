//! Where each provider's requests go, how they are signed, and what they cost.

use std::time::Duration;

use pidesk_conversation::ErrorKind;
use pidesk_model::{Connection, Secrets};
use pidesk_record::provider::Provider;
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_settings::{ModelSettings, provider::Specified};

use crate::{KEY, ask, client, client_for, hello, settings, step};

#[tokio::test]
async fn every_provider_completes_a_tool_loop_with_its_default_model_at_a_bare_address() {
    let (bearer, chat) = (&*format!("Bearer {KEY}"), "/v1/chat/completions");
    for provider in Provider::ALL {
        let (path, header, value) = match provider {
            Provider::Openai => ("/v1/responses", "authorization", bearer),
            Provider::Azure => ("/openai/v1/responses", "api-key", KEY),
            Provider::Anthropic => ("/v1/messages", "x-api-key", KEY),
            Provider::Gemini => {
                ("/v1beta/models/gemini-3.8-flash:streamGenerateContent", "x-goog-api-key", KEY)
            }
            Provider::Ollama => ("/api/chat", "authorization", bearer),
            _ => (chat, "authorization", bearer),
        };
        let server =
            ScriptedModel::steps([Turn::bash("ls").thinking("Look."), Turn::text("Done.")]);
        let mut settings =
            settings(provider, provider.spec().default_model.unwrap_or("m"), &server);
        settings.base_url = settings.base_url.replace("/v1", "");
        let (client, mut conversation) = (client_for(&settings).await, hello());

        // Spawning proves that the future can move between threads.
        let turn = tokio::spawn(async move {
            step(&client, &mut conversation).await;
            step(&client, &mut conversation).await.text
        });

        assert_eq!(turn.await.unwrap(), "Done.");
        let [_, request] = &server.requests()[..] else { panic!("{provider} refused a request") };
        let with_key = request.headers.values().filter(|it| it.to_str().unwrap().contains(KEY));
        assert_eq!(
            (&*request.path, request.header(header), with_key.count()),
            (path, Some(value), 1)
        );
    }
}

#[tokio::test]
async fn cloudflare_requests_are_logged_tagged_and_priced() {
    let server = ScriptedModel::steps([Turn::text("ok").usage(1_000_000, 500_000)]);
    let mut settings = settings(Provider::Cloudflare, "", &server);
    let reply = ask(&client_for(&settings).await).await.0.unwrap();
    assert_eq!((&*reply.model, reply.cost_usd), ("@cf/google/gemma-4-26b-a4b-it", Some(0.25)));
    let request = &server.requests()[0];
    for (name, value) in [
        ("cf-aig-gateway-id", "default"),
        ("cf-aig-collect-log", "true"),
        ("cf-aig-collect-log-payload", "false"),
        ("cf-aig-skip-cache", "true"),
        ("cf-aig-metadata", r#"{"app":"pidesk","consumer":"pidesk-agent","session":"s1"}"#),
        ("x-session-affinity", "s1"),
    ] {
        assert_eq!(request.header(name), Some(value));
    }

    settings.base_url += "/{account}/gw/compat";
    settings.cloudflare_account_id = "acc1".into();
    ask(&client_for(&settings).await).await.0.unwrap();
    let request = &server.requests()[1];
    assert_eq!(request.path, "/v1/acc1/gw/compat/chat/completions");
    assert_eq!(request.header("authorization"), None);
    assert_eq!(request.header("cf-aig-authorization"), Some(&*format!("Bearer {KEY}")));
}

#[tokio::test]
async fn cloudflare_logs_prompts_for_a_person_who_asks_for_that() {
    const PAYLOAD: &str = "cf-aig-collect-log-payload";
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let secrets = Secrets { key: Some(KEY.into()), headers: vec![(PAYLOAD.into(), "true".into())] };
    let connection = Connection::new(&settings(Provider::Cloudflare, "", &server), secrets);
    ask(&connection.unwrap().client().await.unwrap()).await.0.unwrap();
    let sent = server.requests()[0].headers.clone();
    assert_eq!(Vec::from_iter(sent.get_all(PAYLOAD)), ["true"]);
}

#[tokio::test]
async fn cloudflare_serves_other_makers_on_their_own_wires_and_names_a_paid_model() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    for (model, path, limit) in [
        ("openai/gpt-6.2-sol", "/v1/responses", "max_output_tokens"),
        ("anthropic/claude-sonnet-5.6", "/v1/messages", "max_tokens"),
        ("moonshotai/kimi-k3", "/v1/chat/completions", "max_completion_tokens"),
    ] {
        ask(&client(Provider::Cloudflare, model, &server).await).await.0.unwrap();
        let request = server.requests().pop().unwrap();
        assert_eq!((&*request.path, request.json()[limit].as_u64()), (path, Some(16_384)));
    }
    let paid = client(Provider::Cloudflare, "@cf/zai-org/glm-5.3", &server).await;
    assert_eq!(ask(&paid).await.0.unwrap_err().kind, ErrorKind::PaidPlan);
}

#[tokio::test]
async fn a_long_prompt_is_priced_at_its_tier() {
    for (input, expected) in [(100_000, 0.51), (200_000, 2.6)] {
        let server = ScriptedModel::steps([Turn::text("ok").usage(input, 1_000_000)]);
        let reply = ask(&client(Provider::Anthropic, "claude-haiku-5-5", &server).await).await.0;
        assert_eq!(reply.unwrap().cost_usd, Some(expected));
    }
}

#[tokio::test]
async fn an_extra_header_is_sent_and_never_repeated() {
    let server = ScriptedModel::start(|request| {
        let token = request.header("x-team").unwrap_or_default().trim_start_matches("Bearer ");
        Turn::error(400, &format!("no team {token}")).header("x-request-id", token)
    });
    let secrets = Secrets { key: None, headers: vec![("X-Team".into(), "Bearer t0ken\n".into())] };
    let connection = Connection::new(&settings(Provider::OpenaiCompatible, "m", &server), secrets);
    let client = connection.unwrap().client().await.unwrap();

    let exchange = format!("{:?}{client:?}", ask(&client).await);

    assert_eq!(server.requests()[0].header("x-team"), Some("Bearer t0ken"));
    assert!(exchange.contains("no team [header]") && !exchange.contains("t0ken"), "{exchange}");
}

#[tokio::test]
async fn a_beta_of_the_persons_is_added_to_the_one_that_the_request_needs() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let secrets = Secrets {
        key: Some(KEY.into()),
        headers: vec![("Anthropic-Beta".into(), "theirs".into())],
    };
    let connection = Connection::new(&settings(Provider::Anthropic, "", &server), secrets).unwrap();
    ask(&connection.client().await.unwrap()).await.0.unwrap();
    let [request] = &server.requests()[..] else { panic!("a request was refused") };
    assert_eq!(
        request.header("anthropic-beta"),
        Some("thinking-binding-controls-2026-08-01,theirs")
    );
}

#[tokio::test]
async fn a_models_name_cannot_change_where_a_request_goes() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    ask(&client(Provider::Gemini, "../files?x=#", &server).await).await.0.unwrap();
    assert_eq!(server.requests()[0].path, "/v1/models/..%2Ffiles%3Fx=%23:streamGenerateContent");
}

#[tokio::test]
async fn the_connection_is_reused() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let client = client(Provider::OpenaiCompatible, "m", &server).await;
    for _ in 0..5 {
        ask(&client).await.0.unwrap();
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(server.requests().windows(2).any(|pair| pair[0].peer == pair[1].peer));
}

#[test]
fn incomplete_settings_name_what_is_missing() {
    for (provider, expected) in [
        (None, "PI_PROVIDER"),
        (Some(Provider::OpenaiCompatible), "PI_BASE_URL"),
        (Some(Provider::Azure), "PI_BASE_URL"),
        (Some(Provider::Ollama), "PI_MODEL"),
        (Some(Provider::Openai), "PI_API_KEY"),
        (Some(Provider::Cloudflare), "CLOUDFLARE_ACCOUNT_ID"),
    ] {
        let settings = ModelSettings { provider, ..ModelSettings::default() };
        let connection = Connection::new(&settings, Secrets::default());
        let error = connection.and_then(|it| it.model_id().map(drop)).unwrap_err();
        assert!(error.kind == ErrorKind::Setting && error.message.contains(expected), "{error}");
    }
}
