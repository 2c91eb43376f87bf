use std::time::Duration;

use pidesk_conversation::{ErrorKind, Event};
use pidesk_model::Policy;
use pidesk_record::provider::Provider;
use pidesk_scripted::{ClosedPort, ScriptedModel, Turn};
use serde_json::json;

use crate::{KEY, QUICK, ask, client, client_for, settings};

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
        (cloudflare(403, 5035), PaidPlan, "paid plan"),
        (Turn::error(400, "API key not valid"), BadKey, "Enter a valid key"),
        (Turn::error(400, "anthropic-workspace-id is required"), NoWorkspace, "extra header"),
        (Turn::error(400, "m does not support tools"), NoTools, "trained for them"),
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
        "longer than the context length",
        "exceeds the context length",
        "Context size has been exceeded",
        "Cannot truncate prompt",
        "loaded with context length of only",
        "The input token count (9) exceeds the maximum",
        "maximum prompt length is",
        "reduce the length of the messages",
        "longer than the model",
        "Input is too long",
        "Context Window Exceeded",
    ] {
        cases.push((Turn::error(400, text), Overflow, text));
    }
    for (turn, kind, advice) in cases {
        let server = ScriptedModel::in_order([turn.header("x-request-id", KEY)]);
        let (reply, events) = ask(&client(Provider::Cloudflare, "m", &server).await).await;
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
    let (reply, events) = ask(&client(Provider::Moonshot, "m", &server).await).await;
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
        let error = ask(&client(Provider::Moonshot, "m", &server).await).await.0.unwrap_err();
        assert_eq!((error.kind, server.request_count()), (ErrorKind::Unavailable, 3));
    }
}

#[tokio::test]
async fn a_server_that_never_answers_or_is_not_there_is_named() {
    let server = ScriptedModel::in_order([Turn::text("late").delay(Duration::from_secs(3600))]);
    let policy = Policy { stall_timeout: Duration::from_millis(300), ..QUICK };
    let hasty = client(Provider::Openrouter, "m", &server).await.with_policy(policy);
    assert_eq!(ask(&hasty).await.0.unwrap_err().kind, ErrorKind::Stalled);

    let port = ClosedPort::reserve();
    let mut settings = settings(Provider::Ollama, "m", &server);
    settings.base_url = port.base_url();
    assert_eq!(ask(&client_for(&settings).await).await.0.unwrap_err().kind, ErrorKind::Unreachable);
}

#[tokio::test]
async fn heartbeats_alone_end_as_a_stall() {
    let beats = Turn::raw(200, ":\n\n".repeat(10_000)).chunk_bytes(3);
    let server = ScriptedModel::in_order([beats.chunk_delay(Duration::from_millis(5))]);
    let policy = Policy { stall_timeout: Duration::from_millis(100), ..QUICK };
    let client = client(Provider::Openrouter, "m", &server).await.with_policy(policy);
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
        assert_eq!(
            ask(&client(Provider::Moonshot, "m", &server).await).await.0.unwrap().text,
            "ok"
        );
    }
}

#[tokio::test]
async fn a_dropped_request_leaves_the_client_usable() {
    let server = ScriptedModel::in_order([Turn::text("never ends").stall(), Turn::text("next")]);
    let client = client(Provider::Moonshot, "m", &server).await;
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
