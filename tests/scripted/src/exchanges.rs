//! Whole exchanges with Jev, each `{"request", "response"}`.

use std::{fs, path::Path};

use serde_json::Value;

/// Made up, with each kind of question, and with probabilities that rounding keeps from summing to 1.
pub fn own_jev_exchange() -> Value {
    serde_json::from_str(include_str!("jev_exchange.json")).expect("JSON")
}

/// With the live service, recorded by another project and kept outside the repository.
pub fn recorded_jev_exchanges() -> [Value; 3] {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/recorded/jev");
    ["triage.json", "structured.json", "rounded.json"].map(|name| {
        serde_json::from_slice(&fs::read(folder.join(name)).expect("a recording")).expect("JSON")
    })
}
