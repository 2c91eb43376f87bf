//! Whole exchanges, replayed.

use pidesk_jev::{Policy, parse_questions};
use pidesk_scripted::{JevTurn, ScriptedJev, own_jev_exchange, recorded_jev_exchanges};
use pidesk_settings::JevRoute;
use serde_json::Value;

use crate::client;

#[tokio::test]
async fn an_exchange_round_trips() {
    round_trip(&own_jev_exchange()).await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn recorded_exchanges_round_trip() {
    for exchange in recorded_jev_exchanges() {
        let (estimated, billed) = round_trip(&exchange).await;
        assert!((estimated / billed - 1.0).abs() < 0.1, "{estimated} for {billed}");
    }
}

/// Returns the tokens as estimated and as billed.
async fn round_trip(exchange: &Value) -> (f64, f64) {
    let (request, response) = (&exchange["request"], &exchange["response"]);
    let server = ScriptedJev::in_order([JevTurn::raw(200, response.to_string())]);
    let client = client(JevRoute::Typesafe, &server);
    let (state, questions) =
        (&request["state"], parse_questions(&request["questions"]).expect("questions"));
    let outcome = client.decide("pidesk-tool", state, &questions, Policy::default()).await;

    assert_eq!(Value::Object(server.requests()[0].questions.clone()), request["questions"]);
    let decision = outcome.result.expect("a decision");
    assert_eq!(decision.model, "jev-1.13.0");
    assert_eq!(serde_json::json!(decision.answers), response["answers"]);
    (client.estimate(state, &questions).tokens as f64, outcome.calls[0].input_tokens as f64)
}
