use pidesk_jev::{JevClient, JevError, Policy};
use pidesk_record::jev::Answer;
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_settings::{JevRoute, JevSettings};

use crate::{KEY, ask, client, settings};

#[tokio::test]
async fn every_route_sends_its_documented_request_and_reads_its_reply() {
    for (route, prefix, path, model) in [
        (JevRoute::Typesafe, "/v1/", "/v1/systemone", "jev-1.14.0"),
        (JevRoute::Cloudflare, "", "/client/v4/accounts/acc1/ai/run", "typesafe/jev-1.14.0"),
        (JevRoute::Openrouter, "/api", "/api/v1/systemone", "typesafe/jev-1.14"),
        (JevRoute::Vercel, "/typesafe", "/typesafe/v1/systemone", "typesafe-ai/jev-1.14.0"),
        (JevRoute::JevGateway, "", "/v1/decide", "jev-1.14.0"),
        (JevRoute::Local, "", "/v1/systemone", "nimble"),
    ] {
        let server = ScriptedJev::start(|_| {
            JevTurn::ok().noul("sends", 0.25).choice("kind", &[("read", 0.75), ("write", 0.25)])
        });
        let key = route.needs_key().then(|| format!("{KEY}\n").into());
        let client = JevClient::new(&settings(route, server.base_url() + prefix), key).unwrap();
        let outcome = ask(&client, Policy::default()).await;

        let decision = outcome.result.unwrap();
        assert_eq!((decision.model.as_str(), decision.noul("sends")), ("jev-1.14.0", Some(0.25)));
        let in_asked_order = Answer::Choice {
            choice: "read".into(),
            confidence: Some(0.5),
            probabilities: [("write", 0.25), ("read", 0.75)].into(),
        };
        assert_eq!(decision.answers.get("kind"), Some(&in_asked_order));

        let request = &server.requests()[0];
        assert_eq!((request.path.as_str(), request.model.as_str()), (path, model));
        let bearer = route.needs_key().then(|| format!("Bearer {KEY}"));
        assert_eq!(request.header("authorization"), bearer.as_deref());
        let logs_payload = (route == JevRoute::Cloudflare).then_some("false");
        assert_eq!(request.header("cf-aig-collect-log-payload"), logs_payload);
        let is_tagged = matches!(route, JevRoute::Cloudflare | JevRoute::JevGateway);
        assert_eq!(request.consumer.as_deref(), is_tagged.then_some("pidesk-gate"));
        assert!(request.body_text().contains(r#"{"write":"Changes","read":"Looks"}"#));

        let [call] = &outcome.calls[..] else { panic!("{route}: {:?}", outcome.calls) };
        assert_eq!(call.request_id.as_deref(), Some("jev-request-1"), "{route}");
        assert_eq!((call.status, call.output_tokens), (Some(200), 70));
        let cost = match route {
            JevRoute::Local => 0.0,
            JevRoute::Openrouter => 0.00002,
            _ => call.input_tokens as f64 * 0.042 / 1e6,
        };
        assert_eq!(call.cost_usd, Some(cost));
    }
}

#[tokio::test]
async fn clef_is_unwrapped_once() {
    let server = ScriptedJev::start(|_| JevTurn::ok());
    let model = "@cf/cloudflare/clef".into();
    let settings = JevSettings { model, ..settings(JevRoute::Cloudflare, server.base_url()) };
    let client = JevClient::new(&settings, Some(KEY.into())).unwrap();
    assert_eq!(client.test_connection().await.result.unwrap().noul("greeting"), Some(0.01));
}

#[tokio::test]
async fn clones_reuse_one_connection() {
    let server = ScriptedJev::start(|_| JevTurn::ok());
    let client = client(JevRoute::Typesafe, &server);
    for _ in 0..3 {
        ask(&client.clone(), Policy::default()).await.result.unwrap();
    }
    let requests = server.requests();
    assert!(requests.iter().all(|request| request.peer == requests[0].peer));
}

#[test]
fn incomplete_settings_name_what_is_missing() {
    let local = || "http://127.0.0.1:1".to_owned();
    let bad_account = JevSettings {
        cloudflare_account_id: "../x".into(),
        ..settings(JevRoute::Cloudflare, local())
    };
    for (settings, key, expected) in [
        (JevSettings::default(), KEY, "choose a route"),
        (settings(JevRoute::Typesafe, local()), " ", "needs a key"),
        (settings(JevRoute::Typesafe, local()), "two words", "holds a space"),
        (settings(JevRoute::JevGateway, String::new()), KEY, "JEV_GATEWAY_URL"),
        (bad_account, KEY, "account id"),
    ] {
        let error = JevClient::new(&settings, Some(key.into())).unwrap_err();
        assert!(matches!(error, JevError::Setting(_)) && error.to_string().contains(expected));
    }
}
