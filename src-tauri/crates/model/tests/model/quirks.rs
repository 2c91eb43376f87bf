//! Each way in which real servers bend the stream format.

use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_record::{
    model::{Reply, StopReason, Usage},
    provider::Provider,
};
use serde_json::{Value, json};

use crate::{calls, decode, events};

const DONE: &str = "data: [DONE]\n\n";

fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn call(index: Option<u64>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    delta(json!({"tool_calls": [{"index": index, "id": id, "type": null, "function": function}]}))
}

async fn read(body: &str) -> Result<Reply, ModelError> {
    decode(Provider::OpenaiCompatible, 200, body).await
}

async fn read_done(chunks: &[Value]) -> Result<Reply, ModelError> {
    read(&(events(chunks) + DONE)).await
}

#[tokio::test]
async fn framing_does_not_change_the_reply() {
    let clean = events(&[delta(json!({"content": "né 🗼"})), finish("stop")]);
    for body in [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace("data: ", "data:"),
        clean.replace("\"delta\"", "\r\ndata: \"delta\""),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        format!(": PROCESSING\n\ndata:\n\nid: 1\n{clean}{DONE}data: junk\n\n"),
        format!("{clean}data: {{\"usage\":"),
        json!({"choices": [{"message": {"content": "né 🗼"}, "finish_reason": "stop"}]})
            .to_string(),
    ] {
        assert_eq!(read(&body).await.unwrap().text, "né 🗼", "{body:?}");
    }
}

#[tokio::test]
async fn reasoning_is_taken_once_from_whichever_field_holds_it() {
    for fields in [
        json!({"reasoning_content": "hm", "reasoning": "hm"}),
        json!({"reasoning_content": "", "reasoning": "hm"}),
        json!({"reasoning": null, "reasoning_text": "hm"}),
    ] {
        assert_eq!(
            read_done(&[delta(fields), delta(json!({"content": "ok"}))]).await.unwrap().thinking,
            "hm"
        );
    }
}

#[tokio::test]
async fn usage_is_found_wherever_it_is_put() {
    let usage = |extra: &str, value: Value| json!({"prompt_tokens": 30, "completion_tokens": 5, extra: value});
    let nested = usage("prompt_tokens_details", json!({"cached_tokens": 20}));
    let zero = json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}});
    for mut chunks in [
        vec![
            json!({"usage": {"prompt_tokens": 30, "cached_tokens": 20, "completion_tokens": 1, "total_tokens": 35}}),
        ],
        vec![json!({"choices": [], "usage": nested}), zero],
        vec![json!({"choices": [{"usage": usage("cached_tokens", 20.into())}]})],
        vec![json!({"usage": usage("prompt_cache_hit_tokens", 20.into())})],
        vec![
            json!({"choices": [], "usage": {"completion_tokens": 1}}),
            json!({"response": "", "usage": nested}),
        ],
    ] {
        chunks.insert(0, delta(json!({"content": "ok"})));
        let expected = Usage { input: 10, output: 5, cache_read: 20, cache_write: 0 };
        assert_eq!(read_done(&chunks).await.unwrap().usage, expected);
    }
}

#[tokio::test]
async fn what_an_own_upstream_key_paid_is_added_to_the_fee() {
    for (is_byok, expected) in [(true, 0.75), (false, 0.25)] {
        let details = json!({"upstream_inference_cost": 0.5});
        let usage =
            json!({"prompt_tokens": 1, "cost": 0.25, "is_byok": is_byok, "cost_details": details});
        let reply = read_done(&[delta(json!({"content": "ok"})), json!({"usage": usage})]).await;
        assert_eq!(reply.unwrap().cost_usd, Some(expected));
    }
}

#[tokio::test]
async fn geminis_reasons_for_stopping_are_told_apart() {
    let stopped = |reason: &str| json!({"candidates": [{"finishReason": reason}]});
    for (chunk, expected) in [
        (stopped("SAFETY"), Ok(StopReason::Refusal)),
        (json!({"promptFeedback": {"blockReason": "OTHER"}}), Ok(StopReason::Refusal)),
        (stopped("MALFORMED_RESPONSE"), Err(true)),
        (stopped("MALFORMED_FUNCTION_CALL"), Err(true)),
    ] {
        let reply = decode(Provider::Gemini, 200, &events(&[chunk])).await;
        assert_eq!(reply.map(|it| it.stop).map_err(|it| it.kind.is_transient()), expected);
    }
}

#[tokio::test]
async fn two_calls_stay_two_calls() {
    let (a, b, f) = (Some("a"), Some("b"), Some("f"));
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let object =
        |n| delta(json!({"tool_calls": [{"function": {"name": "f", "arguments": {"n": n}}}]}));
    for (quirk, mut chunks) in [
        (
            "no index",
            vec![call(None, a, f, one), call(None, b, f, ""), call(None, None, None, two)],
        ),
        ("always index 0", vec![call(Some(0), a, f, one), call(Some(0), b, f, two)]),
        ("no id", vec![call(Some(0), None, f, one), call(Some(1), None, f, two)]),
        ("no id, index 0", vec![call(Some(0), None, f, one), call(Some(0), None, f, two)]),
        ("one id for both", vec![call(Some(0), a, f, one), call(Some(1), a, f, two)]),
        ("arguments as objects", vec![object(1), object(2)]),
        (
            "interleaved, repeating the id and name",
            vec![
                call(Some(0), a, f, &one[..3]),
                call(Some(1), b, f, &two[..3]),
                call(Some(0), a, f, &one[3..]),
                call(Some(1), None, None, &two[3..]),
            ],
        ),
        (
            "a closing null delta",
            vec![call(Some(0), a, f, one), call(Some(1), b, f, two), call(Some(2), None, None, "")],
        ),
    ] {
        chunks.push(finish("stop"));
        let reply = read_done(&chunks).await.unwrap();
        assert_eq!(calls(&reply), [("f", one), ("f", two)], "{quirk}");
        assert_eq!(reply.stop, StopReason::ToolCalls);
        let [first, second] = &reply.tool_calls[..] else { unreachable!() };
        assert!(!first.id.is_empty() && !second.id.is_empty() && first.id != second.id, "{quirk}");
    }
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object() {
    let reply = read_done(&[call(Some(0), Some("a"), Some("ls"), "")]).await.unwrap();
    assert_eq!(calls(&reply), [("ls", "{}")]);
}

#[tokio::test]
async fn a_reply_that_was_stopped_has_no_calls() {
    let whole = call(Some(0), Some("a"), Some("bash"), "{}");
    for (reason, stop) in [("length", StopReason::Length), ("content_filter", StopReason::Refusal)]
    {
        let reply =
            read_done(&[whole.clone(), finish(reason), finish("tool_calls")]).await.unwrap();
        assert_eq!((reply.stop, reply.tool_calls.len()), (stop, 0));
    }
}

#[tokio::test]
async fn a_broken_stream_is_never_an_answer() {
    let whole = events(&[call(Some(0), Some("a"), Some("bash"), "{}")]);
    let half = events(&[call(Some(0), Some("a"), Some("bash"), r#"{"command":"rm"#)]);
    let then = |event: Value| format!("{whole}{}{DONE}", events(&[event]));
    for (body, kind) in [
        (String::new(), ErrorKind::Cut),
        (whole.clone(), ErrorKind::Cut),
        (half + DONE, ErrorKind::Cut),
        (format!("{whole}data: {{oops\n\n{DONE}"), ErrorKind::Malformed),
        ("<!doctype html>".into(), ErrorKind::Malformed),
        (then(finish("error")), ErrorKind::Unavailable),
        (then(json!({"error": {"code": 502, "message": "m"}})), ErrorKind::Unavailable),
        (then(json!({"error": {"code": 402, "message": "m"}})), ErrorKind::NoCredit),
        (
            then(json!({"type": "error", "error": {"type": "overloaded_error"}})),
            ErrorKind::Unavailable,
        ),
        (
            json!({"success": false, "errors": [{"code": 5028}]}).to_string(),
            ErrorKind::RetiredModel,
        ),
    ] {
        assert_eq!(read(&body).await.unwrap_err().kind, kind, "{body}");
    }
}

#[tokio::test]
async fn no_prefix_of_a_stream_gives_part_of_a_call() {
    use pidesk_scripted::{ScriptedModel, Turn};

    let command = r#"{"command":"rm é"}"#;
    let first = call(Some(0), Some("a"), Some("bash"), &command[..14]);
    let body = events(&[first, call(Some(0), None, None, &command[14..]), finish("tool_calls")]);
    let prefixes = (0..=body.len()).map(|end| Turn::raw(200, body.as_bytes()[..end].to_vec()));
    let server = ScriptedModel::in_order(prefixes.collect::<Vec<_>>());
    let client =
        crate::client(Provider::OpenaiCompatible, "m", &server).await.with_policy(crate::ONCE);
    for end in 0..=body.len() {
        let reply = crate::ask(&client).await.0;
        if end < body.trim_end().len() {
            assert_eq!(reply.unwrap_err().kind, ErrorKind::Cut, "{end}");
        } else {
            assert_eq!(calls(&reply.unwrap()), [("bash", command)]);
        }
    }
}
