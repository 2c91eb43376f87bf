use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::*;

fn entry(seq: Seq, body: Value) -> Entry {
    let (prev, time, hash) = Default::default();
    Entry { seq, parent: None, prev, time, body: serde_json::from_value(body).unwrap(), hash }
}

fn prompts(seqs: RangeInclusive<Seq>) -> Vec<Entry> {
    seqs.map(|seq| entry(seq, json!({"kind": "user", "text": "hi"}))).collect()
}

fn page_until(until: Seq) -> Page {
    let earlier = until.checked_sub(PAGE as Seq).filter(|&seq| seq > 0);
    Page { entries: prompts(earlier.unwrap_or(0) + 1..=until), earlier }
}

fn keys(timeline: &Timeline) -> Vec<Seq> {
    timeline.rows().iter().map(Row::key).collect()
}

fn assert_bounded_and_gapless(timeline: &Timeline) {
    let keys = keys(timeline);
    assert!(keys.len() <= MAX_ENTRIES);
    assert!(keys.windows(2).all(|pair| pair[0] + 1 == pair[1]), "{keys:?}");
}

#[test]
fn a_long_session_can_be_paged_to_its_start_and_back() {
    let mut timeline = Timeline::newest(page_until(1_234));
    while let Some(until) = timeline.earlier() {
        timeline.add_earlier(page_until(until));
        // A double click delivers the same page twice.
        timeline.add_earlier(page_until(until));
        assert_bounded_and_gapless(&timeline);
    }
    assert_eq!(keys(&timeline)[0], 1);
    while let Some(until) = timeline.later() {
        timeline.add_later(page_until(until));
        assert_bounded_and_gapless(&timeline);
    }
    assert_eq!(keys(&timeline).last(), Some(&1_234));
}

#[test]
fn new_entries_push_out_old_ones_only_for_a_reader_at_the_end() {
    let mut timeline = Timeline::newest(page_until(50));
    timeline.append(prompts(49..=400), true);
    assert_bounded_and_gapless(&timeline);
    assert_eq!((timeline.earlier(), timeline.is_detached()), (Some(100), false));

    timeline.append(prompts(401..=402), false);
    assert_eq!((keys(&timeline)[0], timeline.is_detached()), (101, true));
}

#[test]
fn a_step_is_one_row_wherever_its_checkpoint_lies() {
    let call = json!({"kind": "tool_call", "call_id": "a", "name": "write", "arguments": {}, "origin": "model"});
    let checkpoint = |step: Seq, items: Value| json!({"kind": "checkpoint", "step": step, "summary": {"changed": {"items": items, "total": 2}}});
    let added = |path: &str| json!({"path": path, "status": "added"});
    let bodies = [
        json!({"kind": "user", "text": "chart it"}),
        call.clone(),
        checkpoint(2, json!([added("tmp.py"), added("chart.png"), added(".git/index")])),
        call,
        json!({"kind": "user", "text": "in blue"}),
        json!({"kind": "assistant", "text": "![Sales](chart.png)"}),
        checkpoint(4, json!([{"path": "tmp.py", "status": "deleted"}, added("out.csv")])),
        json!({"kind": "turn_end", "outcome": "done", "steps": 3, "blocks": 0, "usage": {}, "cost_usd": 0.0}),
    ];
    let entries = (1..).zip(bodies).map(|(seq, body)| entry(seq, body)).collect();
    let timeline = Timeline::newest(Page { entries, earlier: None });

    assert_eq!(keys(&timeline), [1, 2, 4, 5, 6, 8]);
}

#[test]
fn a_page_can_end_between_a_call_and_its_result() {
    let call = json!({"kind": "tool_call", "call_id": "a", "name": "write", "arguments": {}, "origin": "model"});
    let result = json!({"kind": "tool_result", "call": 50, "call_id": "a", "name": "write", "status": "ok", "text": "", "duration_ms": 0});
    let checkpoint = entry(52, json!({"kind": "checkpoint", "step": 50}));
    let newest = vec![entry(51, result), checkpoint.clone()];
    let mut timeline = Timeline::newest(Page { entries: newest, earlier: Some(50) });

    let entries = [prompts(1..=49), vec![entry(50, call), checkpoint]].concat();
    timeline.add_earlier(Page { entries, earlier: None });

    let step = timeline.rows().pop().unwrap().step;
    assert_eq!(step.entries().map(|entry| entry.seq).collect::<Vec<_>>(), [50, 51, 52]);
}
