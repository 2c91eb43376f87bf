use std::{convert::Infallible, iter, sync::Arc};

use serde_json::{Value, json};

use super::{fold::MOST_HELD, *};
use crate::entry::{Entry, Seq};

const READS: &str = "reply 3, read, read, read, result 2, result 3, result 4, reply, end";
const JUDGED_AGAIN: &str = "reply 1, gate, override 2, gate, bash 4, result 5, files 5, user";
const RUN_ANYWAY: &str = "gate, bash 1, result 2, override 1, bash 1, result 5, files 5";

/// Numbered from 1. A number is the entry that is named, or how many calls a reply has.
fn entries(record: &str) -> Vec<Entry> {
    let entry = |(seq, words): (Seq, &str)| {
        let (kind, number) = words.split_once(' ').unwrap_or((words, ""));
        let body = serde_json::from_value(body(kind, number.parse().ok())).unwrap();
        let (prev, time, hash) = Default::default();
        Entry { seq, parent: None, prev, time, body, hash }
    };
    (1..).zip(record.split(", ")).map(entry).collect()
}

fn body(kind: &str, number: Option<u64>) -> Value {
    let call = |origin, effect| json!({"kind": "tool_call", "call_id": "a", "name": kind, "arguments": {}, "origin": origin, "gate": number, "effect": effect});
    match kind {
        "user" => json!({"kind": "user", "text": ""}),
        "reply" => {
            let call = json!({"id": "a", "name": "", "arguments": ""});
            json!({"kind": "assistant", "tool_calls": vec![call; number.unwrap_or(0) as usize]})
        }
        "gate" => {
            let builtin = json!({"verdict": "pass", "version": "", "micros": 0});
            json!({"kind": "gate", "call_id": "a", "origin": "model", "command": "", "verdict": "hold", "builtin": builtin, "thresholds": {}, "scripts": []})
        }
        "override" => json!({"kind": "override", "gate": number, "choice": "run"}),
        "read" => call("model", "reads"),
        "bash" => call("model", "changes_workspace"),
        "!bash" => call("person", "changes_workspace"),
        "result" => {
            json!({"kind": "tool_result", "call": number, "call_id": "a", "name": "", "status": "ok", "text": "", "duration_ms": 0})
        }
        "files" => json!({"kind": "checkpoint", "step": number}),
        "end" => {
            json!({"kind": "turn_end", "outcome": "done", "steps": 0, "blocks": 0, "usage": {}})
        }
        "rewind" => json!({"kind": "rewind", "to": 0, "from": 0}),
        "note" => json!({"kind": "note", "text": "", "for_model": false}),
        other => panic!("no entry is called {other}"),
    }
}

fn outline(steps: impl Iterator<Item = Step>) -> String {
    let of_step = |step: Step| {
        let seqs: Vec<_> = step.entries().map(|entry| entry.seq.to_string()).collect();
        match step.stage() {
            Stage::Done => seqs.join("+"),
            stage => format!("{}:{stage:?}", seqs.join("+")),
        }
    };
    steps.map(of_step).collect::<Vec<_>>().join(" ")
}

#[test]
fn entries_fold_into_steps() {
    for (record, first, expected) in [
        ("reply 1, gate, bash 2, result 3, reply, files 3", 1, "1 2+3+4+6 5"),
        (READS, 1, "1 2+5 3+6 4+7 8 9"),
        (JUDGED_AGAIN, 1, "1 2+3:NotRun 4+5+6+7 8"),
        (RUN_ANYWAY, 1, "1+2+3+4 5+6+7"),
        ("gate, end, override 1, !bash 1, result 4", 1, "1+3+4+5 2"),
        ("gate, rewind", 1, "1:NotRun 2"),
        ("read, read, result 1, reply", 1, "1+3 2:Unanswered 4"),
        ("bash, read, result 2", 1, "1:Unanswered 2+3"),
        ("user, files 1", 1, "1 2"),
        // Pages that end or begin in the middle.
        ("gate, override 1", 1, "1+2:Judged"),
        ("read, read, result 1", 1, "1+3 2:Running"),
        (READS, 4, "4+7 5 6 8 9"),
        (RUN_ANYWAY, 4, "4+5+6+7"),
        (RUN_ANYWAY, 6, "6+7"),
    ] {
        let mut fold = Fold::default();
        for entry in entries(record).into_iter().skip(first - 1) {
            fold.push(Arc::new(entry));
        }
        assert_eq!(outline(fold.into_steps()), expected, "{record}, from {first}");
    }
}

/// The steps that can be taken as the entries come.
fn taken(record: &str) -> Vec<Step> {
    let (mut fold, mut steps) = (Fold::default(), Vec::new());
    for entry in entries(record) {
        fold.push(Arc::new(entry));
        steps.extend(iter::from_fn(|| fold.take_finished()));
    }
    steps
}

#[test]
fn steps_are_taken_in_order_as_they_finish() {
    for (record, expected) in [
        (READS, "1 2+5 3+6 4+7 8 9"),
        (RUN_ANYWAY, "1+2+3 4+5+6 7"),
        ("bash, result 1, read, read, files 1, result 3, result 4", "1+2 3+6 4+7 5"),
        ("read, read, result 1, note", "1+3"),
    ] {
        assert_eq!(outline(taken(record).into_iter()), expected, "{record}");
    }
}

#[test]
fn a_step_that_stays_open_holds_back_only_so_many() {
    assert_eq!(taken(&format!("gate{}", ", note".repeat(MOST_HELD))).len(), MOST_HELD + 1);
    assert_eq!(taken(&format!("read{}", ", read".repeat(MOST_HELD))).len(), 1);
}

#[test]
fn only_the_models_own_results_answer_its_reply() {
    let mut fold = Fold::default();
    let due = entries("reply 3, read, result 2, !bash, result 4, user").into_iter().map(|entry| {
        fold.push(Arc::new(entry));
        fold.calls_due()
    });
    assert_eq!(due.collect::<Vec<_>>(), [3, 3, 2, 2, 2, 0]);
}

#[test]
fn the_record_is_cut_only_at_the_end_of_a_step() {
    for (record, asked, (seq, checkpoint)) in [
        (READS, 1..=7, (7, 4)),
        (READS, 8..=9, (9, 9)),
        ("read, read, result 1, note, result 2, note", 1..=5, (5, 2)),
        ("read, read, result 2, result 1, note", 1..=4, (4, 1)),
        ("reply 2, read, result 2, bash, result 4, files 4", 2..=3, (3, 2)),
        ("reply 2, read, result 2, !bash, result 4, bash, result 6, files 6", 1..=1, (8, 6)),
        ("bash, result 1, reply, files 1", 1..=2, (2, 1)),
        (JUDGED_AGAIN, 1..=1, (7, 5)),
        (JUDGED_AGAIN, 2..=3, (3, 3)),
        (JUDGED_AGAIN, 4..=6, (7, 5)),
        (RUN_ANYWAY, 1..=3, (3, 2)),
        (RUN_ANYWAY, 4..=6, (7, 5)),
        ("user, files 1, reply", 1..=1, (2, 1)),
        ("reply 1, bash, user, reply 1, bash, result 5", 1..=2, (2, 2)),
    ] {
        for asked in asked {
            let mut entries = entries(record).into_iter();
            let before: Vec<_> = entries.by_ref().take(asked - 1).collect();
            let end =
                end_of_step(before, entries.next().unwrap(), entries.map(Ok::<_, Infallible>));
            assert_eq!(end, Ok(StepEnd { seq, checkpoint }), "{record}, at {asked}");
        }
    }
}
