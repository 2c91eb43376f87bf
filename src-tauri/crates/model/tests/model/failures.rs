use std::time::Duration;

use pidesk_model::{ErrorKind, Event, Policy};
use pidesk_protocol::model::{Provider, StopReason};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::{KEY, QUICK, ask, client};

fn cloudflare(status: u16, code: u32) -> Turn {
    let errors = json!([{"code": code, "message": format!("about {KEY}")}]);
    Turn::raw(status, json!({"success": false, "errors": errors}).to_string())
}

#[tokio::test]
async fn a_lasting_error_says_what_to_do_and_is_not_retried() {
    use ErrorKind::*;
    let quota = json!({"error": {"message": "m", "code": "insufficient_quota"}}).to_string();
    let mut cases = vec![
        (Turn::error(401, &format!("Incorrect key: {KEY}")), BadKey, "Enter a valid key"),
        (cloudflare(401, 10000), BadKey, "about [key]"),
        (Turn::error(402, "m"), NoCredit, "Add credit"),
        (cloudflare(429, 3036), NoCredit, "Add credit"),
        (Turn::raw(429, quota), NoCredit, "Add credit"),
        (Turn::error(400, "Your credit balance is too low"), NoCredit, "Add credit"),
        (cloudflare(410, 5028), RetiredModel, "has retired m"),
        (cloudflare(400, 5007), NotFound, "model's name"),
        (cloudflare(413, 5021), Overflow, "larger context"),
        (Turn::raw(403, "<html><title>Blocked</title>"), Rejected, "Blocked"),
        (Turn::raw(307, "").header("location", "/v1/chat/completions"), Rejected, "HTTP 307"),
        (Turn::error(429, "m").header("retry-after", "86400"), RateLimited, "86400 s"),
    ];
    for text in [
        "exceeded this model context window limit",
        "Maximum Context Length",
        "exceeds the context window",
        "exceeded model token limit",
        "exceeds the available context size",
        "greater than the context length",
        "prompt too long",
        "prompt is too long",
        "context_length_exceeded",
    ] {
        cases.push((Turn::error(400, text), Overflow, text));
    }
    for (turn, kind, advice) in cases {
        let server = ScriptedModel::in_order([turn.header("x-request-id", KEY)]);
        let (reply, events) = ask(&client(Provider::Cloudflare, "m", &server)).await;
        assert!(!format!("{reply:?}{events:?}").contains(KEY));
        let error = reply.unwrap_err();
        assert!(error.kind == kind && error.message.contains(advice), "{error:?}");
        assert!(matches!(&events[..], [Event::Attempt(call)] if call.error == Some(error.message)));
    }
}

#[tokio::test]
async fn retries_honour_retry_after_and_announce_it() {
    let wait = Duration::from_millis(50);
    let server = ScriptedModel::in_order([
        Turn::error(429, "prompt is too long for your rate limit").header("retry-after", "0.05"),
        Turn::bash("rm -r build").with_text("First try").cut(),
        Turn::text("Done"),
    ]);
    let (reply, events) = ask(&client(Provider::Openai, "m", &server)).await;
    let reply = reply.unwrap();
    assert_eq!((&*reply.text, reply.tool_calls.len()), ("Done", 0));
    assert!(matches!(events[1], Event::Retrying { attempt: 1, wait: told, .. } if told == wait));
    let attempts = events.iter().filter(|event| matches!(event, Event::Attempt(_)));
    assert_eq!(attempts.count(), 3);
    let requests = server.requests();
    assert!(requests[1].arrived - requests[0].arrived >= wait);
    assert_eq!(requests[0].body, requests[2].body);
}

#[tokio::test]
async fn retries_run_out() {
    for status in [408, 409, 500, 529] {
        let server = ScriptedModel::in_order([Turn::error(status, "busy")]);
        let error = ask(&client(Provider::Openai, "m", &server)).await.0.unwrap_err();
        assert_eq!((error.kind, server.request_count()), (ErrorKind::Unavailable, 3));
    }
}

#[tokio::test]
async fn half_a_call_never_comes_back() {
    let stall_timeout = Duration::from_millis(300);
    for provider in [Provider::Openrouter, Provider::Anthropic] {
        let turn = Turn::bash("ls").and_tool("bash", json!({"command": "rm -r build/cache"}));
        let server = ScriptedModel::in_order([turn.clone().token_limit(), turn.clone().cut()]);
        let patient = client(provider, "m", &server);
        let reply = ask(&patient).await.0.unwrap();
        assert_eq!((reply.stop, reply.tool_calls.len()), (StopReason::Length, 0));
        assert_eq!(ask(&patient).await.0.unwrap_err().kind, ErrorKind::Cut);

        for silent in [turn.clone().stall(), turn.delay(Duration::from_secs(3600))] {
            let server = ScriptedModel::in_order([silent]);
            let client =
                client(provider, "m", &server).with_policy(Policy { stall_timeout, ..QUICK });
            assert_eq!(ask(&client).await.0.unwrap_err().kind, ErrorKind::Stalled);
        }
    }
}

#[tokio::test]
async fn heartbeats_alone_end_as_a_stall() {
    let beats = Turn::raw(200, ":\n\n".repeat(10_000)).chunk_bytes(3);
    let server = ScriptedModel::in_order([beats.chunk_delay(Duration::from_millis(5))]);
    let policy = Policy { stall_timeout: Duration::from_millis(100), ..QUICK };
    let client = client(Provider::Openrouter, "m", &server).with_policy(policy);
    assert_eq!(ask(&client).await.0.unwrap_err().kind, ErrorKind::Stalled);
}

#[tokio::test]
async fn a_whole_reply_survives_what_follows_it() {
    let whole = r#"data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}"#;
    for turn in [
        Turn::raw(200, format!("{whole}\n\n")).cut(),
        Turn::raw(200, format!("{whole}\n\ndata: [DONE]\n\n")).stall(),
    ] {
        let server = ScriptedModel::in_order([turn]);
        assert_eq!(ask(&client(Provider::Openai, "m", &server)).await.0.unwrap().text, "ok");
    }
}

#[tokio::test]
async fn a_dropped_request_leaves_the_client_usable() {
    let server = ScriptedModel::in_order([Turn::text("never ends").stall(), Turn::text("next")]);
    let client = client(Provider::Openai, "m", &server);
    let arrived = async {
        while server.request_count() == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        exchange = ask(&client) => panic!("{exchange:?}"),
        () = arrived => {}
    }
    assert_eq!(ask(&client).await.0.unwrap().text, "next");
}
