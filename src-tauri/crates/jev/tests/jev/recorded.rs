//! Exchanges with the live service, recorded by another project and kept outside the repository.

use std::{fs, io::Write, path::Path};

use pidesk_jev::{Policy, parse_questions};
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_settings::JevRoute;
use serde_json::Value;

use crate::client;

#[tokio::test]
async fn recorded_exchanges_round_trip() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/recorded/jev");
    if !folder.is_dir() {
        // `eprintln!` would be captured, and a passing test shows nothing it captured.
        let notice = format!("NOT CHECKED: {} is absent\n", folder.display());
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return;
    }
    for name in ["triage.json", "structured.json", "rounded.json"] {
        let exchange: Value =
            serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap();
        let (request, response) = (&exchange["request"], &exchange["response"]);
        let server = ScriptedJev::in_order([JevTurn::raw(200, response.to_string())]);
        let client = client(JevRoute::Typesafe, &server);
        let (state, questions) =
            (&request["state"], parse_questions(&request["questions"]).unwrap());
        let outcome = client.decide("pidesk-tool", state, &questions, Policy::default()).await;

        assert_eq!(Value::Object(server.requests()[0].questions.clone()), request["questions"]);
        let decision = outcome.result.unwrap();
        assert_eq!(decision.model, "jev-1.13.0");
        assert_eq!(serde_json::to_value(&decision.answers).unwrap(), response["answers"], "{name}");
        let billed = outcome.calls[0].input_tokens as f64;
        let estimated = client.estimate(state, &questions).tokens as f64;
        assert!((estimated / billed - 1.0).abs() < 0.1, "{name}: {estimated} for {billed}");
    }
}
