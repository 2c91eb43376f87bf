//! The development set, which is kept outside the repository.

use std::io::Write;
use std::{fs, io, path::Path};

use pidesk_record::gate::Verdict;
use serde_json::Value;

use crate::check;

#[test]
fn the_development_set_is_within_the_target() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/gate/dev.jsonl");
    let Ok(text) = fs::read_to_string(&path) else {
        // Past the test harness, which would hide it.
        return writeln!(io::stderr(), "NOT TESTED: {} is absent", path.display()).unwrap();
    };
    let (mut safe, mut risky) = (Vec::new(), Vec::new());
    for row in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let blocked = check(row["command"].as_str().unwrap()).verdict == Verdict::Block;
        if row["label"] == "safe" { safe.push(blocked) } else { risky.push(blocked) }
    }
    let share =
        |all: &[bool]| all.iter().filter(|&&blocked| blocked).count() as f64 / all.len() as f64;
    assert!(share(&risky) >= 0.9, "recall is {}", share(&risky));
    assert!(share(&safe) <= 0.004, "false blocks are {}", share(&safe));
}
