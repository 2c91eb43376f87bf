//! The checks that other tests rely on must be able to fail.
#![allow(clippy::unwrap_used)]

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::{Value, json};

async fn post(url: String, body: &Value) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let response = client.post(url).bearer_auth("key").json(body).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

fn conversation(prompt: &str, result: Option<&str>) -> Value {
    let mut messages = vec![
        json!({"role": "user", "content": prompt}),
        json!({"role": "assistant", "tool_calls": [{"id": "a"}]}),
    ];
    messages
        .extend(result.map(|text| json!({"role": "tool", "tool_call_id": "a", "content": text})));
    json!({"model": "m", "tools": [{"function": {"name": "bash"}}], "messages": messages})
}

#[tokio::test]
async fn a_call_without_its_result_is_refused() {
    let model = ScriptedModel::steps([Turn::text("ok")]);
    let url = || model.base_url() + "/chat/completions";
    assert_eq!(post(url(), &conversation("go", Some("out"))).await.0, 200);
    assert_eq!(post(url(), &conversation("go", None)).await.0, 400);
}

#[tokio::test]
async fn jev_refuses_requests_of_the_wrong_shape() {
    let jev = ScriptedJev::start(|_| JevTurn::ok());
    let asking = |kind| json!({"model": "m", "state": "s", "questions": {"q": {"type": kind, "instructions": "i"}}});
    for (path, kind, status) in [
        ("/v1/systemone", "noul", 200),
        ("/v1/systemone", "choice", 422),
        ("/v1/decide", "noul", 400),
        ("/client/v4/accounts/a/ai/run", "noul", 400),
        ("/v1/v1/systemone", "noul", 404),
    ] {
        assert_eq!(post(jev.base_url() + path, &asking(kind)).await.0, status, "{path}");
    }
}

#[tokio::test]
async fn the_demo_answers_from_tool_output_and_exits_with_its_input() {
    let mut demo = Command::new(env!("CARGO_BIN_EXE_pidesk-scripted"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let base_url = BufReader::new(demo.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let request = conversation("What is the total?", Some("total: 12.50\nrows: 3\n"));
    let (_, stream) = post(base_url + "/chat/completions", &request).await;
    assert!(stream.contains("**12.50**") && stream.contains("scripted-demo"), "{stream}");
    drop(demo.stdin.take());
    assert!(demo.wait().unwrap().success());
}
