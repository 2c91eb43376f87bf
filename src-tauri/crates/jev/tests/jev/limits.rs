use pidesk_jev::{JevError, Limits, Policy, parse_questions};
use pidesk_record::jev::Question;
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_settings::JevRoute;
use serde_json::{Value, json};

use crate::client;

fn fault(limits: Limits, state: Value, questions: Value) -> String {
    let checked = parse_questions(&questions).and_then(|asked| limits.validate(&state, &asked));
    checked.unwrap_err().to_string()
}

#[test]
fn a_wrong_question_gets_an_error_that_says_how_to_mend_it() {
    let with =
        |kind, criteria| json!({"q": {"type": kind, "instructions": "i", "criteria": criteria}});
    let options = |count| (0..count).map(|n| (format!("o{n}"), "d")).collect::<Value>();
    for (questions, expected) in [
        (json!([]), "must be an object keyed by name"),
        (json!({}), "at least one question"),
        (json!({"q": {"type": "bool"}}), "question `q`: unknown variant `bool`"),
        (json!({"q": {"type": "noul"}}), "question `q`: missing field `instructions`"),
        (json!({"q": {"type": "noul", "instructions": " "}}), "`instructions` must be text"),
        (with("noul", json!({"true": "t"})), "missing field `false`"),
        (with("choice", json!(["a", "b"])), r#""criteria": {"option": "description""#),
        (with("choice", options(1)), "2 to 255 options in `criteria`, and this has 1"),
        (with("choice", options(256)), "this has 256"),
        (with("score", json!(vec!["l"; 11])), "2 to 10 levels"),
        (with("score", json!([1, 2])), "each level must be text"),
    ] {
        let fault = fault(Limits::JEV, "s".into(), questions);
        assert!(fault.contains(expected), "{fault}");
    }
    assert!(fault(Limits::PORTABLE, "s".into(), with("choice", options(27))).contains("2 to 26"));
}

#[test]
fn size_and_depth_are_limited() {
    let many = |count, text: &str| -> Value {
        (0..count)
            .map(|n| (format!("q{n}"), json!({"type": "noul", "instructions": text})))
            .collect()
    };
    let deep = (0..70).fold(json!("x"), |inner, _| json!([inner]));
    assert!(fault(Limits::JEV, deep, many(1, "i")).contains("flatten"));
    assert!(fault(Limits::JEV, Value::Null, many(1, "i")).contains("`state` must be text"));
    assert!(
        fault(Limits::JEV, "x".repeat(130_000).into(), many(1, "i")).contains("limit of 32000")
    );
    assert!(fault(Limits::JEV, "s".into(), many(300, &"i".repeat(1000))).contains("split"));
    assert!(fault(Limits::PORTABLE, "s".into(), many(65, "i")).contains("at most 64"));
}

#[tokio::test]
async fn an_invalid_request_is_never_sent() {
    let server = ScriptedJev::start(|_| JevTurn::ok());
    let twice = [("q", Question::noul("a")), ("q", Question::noul("b"))].into();
    let client = client(JevRoute::Typesafe, &server);
    let outcome = client.decide("pidesk-tool", &"s".into(), &twice, Policy::default()).await;
    assert!(matches!(outcome.result, Err(JevError::Invalid(why)) if why.contains("used twice")));
    assert_eq!((outcome.calls.len(), server.request_count()), (0, 0));
}
