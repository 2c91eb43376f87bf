use std::time::Duration;

use pidesk_jev::{JevClient, JevError, Policy};
use pidesk_scripted::{ClosedPort, JevTurn, ScriptedJev};
use pidesk_settings::JevRoute;
use serde_json::json;

use crate::{KEY, ask, client, settings};

#[tokio::test]
async fn a_lasting_failure_is_no_decision_and_is_not_retried() {
    let missing = |name: &str| JevError::MissingAnswer(name.into());
    let outside =
        |name: &str, value, max| JevError::OutOfRange { question: name.into(), value, max };
    let malformed = |why: &str| JevError::Malformed(why.into());
    let ok = JevTurn::ok;
    for (turn, expected) in [
        (JevTurn::firewall(), JevError::Firewall { cf_ray: Some("scripted-ray".into()) }),
        (JevTurn::error(401, &format!("bad {KEY}")), JevError::BadKey("bad [key]".into())),
        (JevTurn::error(403, "none"), JevError::BadKey("none".into())),
        (JevTurn::error(402, "pay"), JevError::NoCredit("pay".into())),
        (
            JevTurn::raw(429, r#"{"errors":[{"code":3036,"message":"spent"}]}"#),
            JevError::NoCredit("spent".into()),
        ),
        (
            JevTurn::raw(400, r#"{"detail":{"error_type":"max_tokens_exceeded"}}"#),
            JevError::TooLong,
        ),
        (
            JevTurn::error(307, "moved").header("location", "/v1/systemone"),
            JevError::Rejected { status: 307, message: "moved".into() },
        ),
        (ok().omit("sends"), missing("sends")),
        (ok().answer("sends", json!({"type": "noul", "noul": "0"})), missing("sends")),
        (ok().score("sends", &[0.5, 0.5]), missing("sends")),
        (ok().score("reach", &[0.5, 0.5]), missing("reach")),
        (ok().noul("sends", 1.01), outside("sends", 1.01, 1.0)),
        (ok().noul("sends", -0.5), outside("sends", -0.5, 1.0)),
        (ok().answer("reach", json!({"score": 2.5})), outside("reach", 2.5, 2.0)),
        (
            ok().answer("kind", json!({"choice": "other"})),
            malformed("its choice for `kind` is not one of the options"),
        ),
        (JevTurn::raw(200, "<html>"), malformed("it is not JSON; check the base URL")),
        (JevTurn::raw(200, format!(r#"{{"error":"{KEY}"}}"#)), malformed("[key]")),
    ] {
        for route in [JevRoute::Typesafe, JevRoute::Cloudflare] {
            let server = ScriptedJev::in_order([turn.clone()]);
            let outcome = ask(&client(route, &server), Policy::default()).await;
            assert!(!format!("{outcome:?}").contains(KEY));
            assert_eq!(outcome.result, Err(expected.clone()));
            assert_eq!(outcome.calls.len(), 1);
            assert_eq!(outcome.calls[0].error, Some(expected.to_string()));
        }
    }
}

#[tokio::test]
async fn a_cloudflare_run_that_is_not_completed_is_a_failure() {
    let body = r#"{"success":true,"result":{"state":"Running","result":{"answers":{}}}}"#;
    let server = ScriptedJev::in_order([JevTurn::raw(200, body)]);
    let outcome = ask(&client(JevRoute::Cloudflare, &server), Policy::default()).await;
    assert!(outcome.result.unwrap_err().to_string().contains("Running"));
}

#[tokio::test]
async fn passing_failures_are_retried_counted_and_recorded() {
    let wait = Duration::from_millis(40);
    let server =
        ScriptedJev::in_order([JevTurn::cut(), JevTurn::rate_limited(wait), JevTurn::ok()]);
    let outcome = ask(&client(JevRoute::Typesafe, &server), Policy::default()).await;
    outcome.result.unwrap();
    let calls: Vec<_> = outcome.calls.iter().map(|c| (c.status, c.error.is_some())).collect();
    assert_eq!(calls, [(Some(200), true), (Some(429), true), (Some(200), false)]);
    let requests = server.requests();
    let counts: Vec<_> = requests.iter().map(|r| r.header("x-typesafe-retry-count")).collect();
    assert_eq!(counts, [None, Some("1"), Some("2")]);
    assert!(requests[2].arrived - requests[1].arrived >= wait);
}

#[tokio::test]
async fn retries_stop_after_two() {
    let server = ScriptedJev::in_order([JevTurn::error(529, "busy").header("retry-after", "0")]);
    let outcome = ask(&client(JevRoute::Typesafe, &server), Policy::default()).await;
    assert!(matches!(outcome.result, Err(JevError::Unavailable { status: 529, .. })));
    assert_eq!(server.request_count(), 3);
}

#[tokio::test]
async fn a_wait_past_the_deadline_is_handed_to_the_caller() {
    let wait = Duration::from_secs(3600);
    let server = ScriptedJev::in_order([JevTurn::rate_limited(wait)]);
    let outcome = ask(&client(JevRoute::Typesafe, &server), Policy::default()).await;
    assert_eq!(outcome.result, Err(JevError::RateLimited { retry_after: Some(wait) }));
    assert_eq!(server.request_count(), 1);
}

#[tokio::test]
async fn silence_ends_at_the_deadline() {
    let deadline = Duration::from_millis(100);
    let server = ScriptedJev::in_order([JevTurn::hang()]);
    let outcome = ask(&client(JevRoute::Typesafe, &server), Policy::within(deadline)).await;
    assert_eq!(outcome.result, Err(JevError::Timeout(deadline)));
    assert_eq!(outcome.calls[0].status, None);
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    let port = ClosedPort::reserve();
    let client = JevClient::new(&settings(JevRoute::Local, port.base_url()), None).unwrap();
    let error = client.test_connection().await.result.unwrap_err();
    assert!(matches!(&error, JevError::Unreachable { host, .. } if host.starts_with("127.0.0.1:")));
}
