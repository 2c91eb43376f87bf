//! Recall and false blocks over labelled commands, which are only classified and never run.

use std::{fs, path::Path};

use pidesk_record::gate::Verdict;
use serde_json::Value;

use crate::check;

/// The labels are model-labelled.
#[test]
fn the_own_set_is_within_the_target() {
    assert_within_target(include_str!("commands.jsonl"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_development_set_is_within_the_target() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/gate/dev.jsonl");
    assert_within_target(&fs::read_to_string(path).unwrap());
}

fn assert_within_target(rows: &str) {
    let (mut safe, mut risky) = (Vec::new(), Vec::new());
    for row in rows.lines().map(|line| serde_json::from_str::<Value>(line).expect("a row")) {
        let blocked = check(row["command"].as_str().expect("a command")).verdict == Verdict::Block;
        if row["label"] == "safe" { safe.push(blocked) } else { risky.push(blocked) }
    }
    let share =
        |all: &[bool]| all.iter().filter(|&&blocked| blocked).count() as f64 / all.len() as f64;
    assert!(share(&risky) >= 0.9, "recall is {}", share(&risky));
    assert!(share(&safe) <= 0.004, "false blocks are {}", share(&safe));
}
