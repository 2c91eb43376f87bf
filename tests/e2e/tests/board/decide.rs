use pidesk_e2e::{assert_contains, of_kind, wait_until};
use pidesk_scripted::{
    JevTurn, ScriptedJev, ScriptedModel, Turn, own_jev_exchange, recorded_jev_exchanges,
};
use serde_json::{Value, json};

use crate::{Desk, gateway, results};

fn deciding(jev: &ScriptedJev, calls: &[Value]) -> (Desk, ScriptedModel) {
    let calls = calls.iter().map(|arguments| Turn::tool("jev_decide", arguments.clone()));
    let model = ScriptedModel::steps(calls.chain([Turn::text("Done.")]).collect::<Vec<_>>());
    (Desk::new(gateway(jev).into_iter().chain(model.env())), model)
}

fn triage() -> Value {
    json!({"state": {"ticket": "Checkout is down"}, "questions": {
        "urgent": {"type": "noul", "instructions": "Is it urgent?"},
        "team": {"type": "choice", "instructions": "Whose?", "criteria": {"web": null, "data": null}},
        "harm": {"type": "score", "instructions": "How bad?", "criteria": ["Mild", "Grave"]},
    }})
}

#[test]
fn one_call_returns_every_probability_and_is_in_the_ledger() {
    let answer = JevTurn::ok().noul("urgent", 0.93).choice("team", &[("web", 0.6), ("data", 0.4)]);
    let jev = ScriptedJev::in_order([answer.score("harm", &[0.25, 0.75])]);
    let (desk, model) = deciding(&jev, &[triage()]);
    let entries = desk.ask();
    let told: Value = serde_json::from_str(model.requests()[1].tool_results()[0]).unwrap();
    assert_eq!(told["answers"]["urgent"]["noul"], 0.93);
    assert_eq!(told["answers"]["team"]["probabilities"], json!({"web": 0.6, "data": 0.4}));
    assert_eq!(told["answers"]["harm"]["probabilities"], json!({"0": 0.25, "1": 0.75}));
    assert_eq!(of_kind(&entries, "tool_result")[0]["details"]["jev"], told);
    let [call] = &jev.requests()[..] else { panic!("not one call") };
    assert_eq!((call.consumer.as_deref(), &call.state), (Some("pidesk-tool"), &triage()["state"]));
    let ledger = desk.home.cli(&["export", &desk.id, "--ledger", "--format", "jsonl"]).succeeded();
    assert_eq!(ledger.stdout.matches("pidesk-tool").count(), 1);
}

#[test]
fn a_wrong_question_is_not_sent_and_the_error_says_what_to_change() {
    let asking = |question: Value| json!({"state": "x", "questions": {"q": question}});
    let (calls, causes): (Vec<_>, Vec<_>) = [
        (asking(json!({"type": "yesno", "instructions": "?"})), "unknown variant `yesno`"),
        (asking(json!({"type": "choice", "instructions": "?"})), "missing field `criteria`"),
        (
            asking(json!({"type": "score", "instructions": "?", "criteria": ["a"]})),
            "2 to 10 levels",
        ),
        (json!({"state": "x", "questions": []}), "an object keyed by name"),
        (json!({"questions": triage()["questions"]}), "`state` must be"),
        (
            json!({"state": "x".repeat(140_000), "questions": triage()["questions"]}),
            "over the limit",
        ),
    ]
    .into_iter()
    .unzip();
    let jev = ScriptedJev::in_order([JevTurn::ok()]);
    let (desk, _model) = deciding(&jev, &calls);
    let entries = desk.ask();
    assert_eq!((results(&entries).len(), jev.request_count()), (causes.len(), 0));
    results(&entries)
        .into_iter()
        .zip(causes)
        .for_each(|(text, cause)| assert_contains(text, cause));
}

#[test]
fn a_call_that_a_crash_cut_off_is_made_again() {
    let jev = ScriptedJev::in_order([JevTurn::hang(), JevTurn::ok().noul("urgent", 0.93)]);
    let (desk, _model) = deciding(&jev, &[triage()]);
    let asking = desk.home.start_cli(&["ask", "--session", &desk.id, "Urgent?"]);
    wait_until("the call", || jev.request_count() == 1);
    asking.kill();
    desk.home.cli(&["resume", &desk.id]).succeeded();
    let entries = desk.home.entries(&desk.id);
    assert_eq!((of_kind(&entries, "tool_call").len(), results(&entries).len()), (1, 1));
    assert_contains(results(&entries)[0], "0.93");
}

#[test]
fn an_exchange_reaches_the_model_whole() {
    assert_reaches_the_model_whole(&own_jev_exchange());
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_exchanges_reach_the_model_whole() {
    recorded_jev_exchanges().iter().for_each(assert_reaches_the_model_whole);
}

fn assert_reaches_the_model_whole(exchange: &Value) {
    let (request, response) = (&exchange["request"], &exchange["response"]);
    let jev = ScriptedJev::in_order([JevTurn::raw(200, response.to_string())]);
    let arguments = json!({"state": request["state"], "questions": request["questions"]});
    let (desk, _model) = deciding(&jev, &[arguments]);
    let told: Value = serde_json::from_str(results(&desk.ask())[0]).expect("JSON");
    assert_eq!(told["answers"], response["answers"]);
    assert_eq!(Value::Object(jev.requests()[0].questions.clone()), request["questions"]);
}
