//! What the gate's judges said about a command, and what the person can do about it.

use leptos::prelude::*;
use pidesk_protocol::api::Decide;
use pidesk_record::{
    entry::{Choice, Seq},
    gate::{GateCheck, JevReading, RiskClass, Verdict},
    session::GateRow,
};

use super::dialogs::Dialog;
use super::rich_text;
use super::state::use_state;
use super::widgets::{all, bar, button, facts, group, maybe, primary, span, terminal};
use crate::text::{format, visible};

/// One word for what became of a checked command.
pub fn outcome(row: &GateRow) -> AnyView {
    match (row.ran, row.check.verdict, row.choice) {
        (true, ..) if row.outcome.is_none() => span("badge", "running"),
        (true, ..) if !row.lost.is_empty() => span("badge bad", "loss"),
        (true, Verdict::Pass, _) => span("badge good", "ran"),
        (true, ..) => span("badge warn", "ran anyway"),
        (false, _, Some(Choice::Refuse)) => span("badge", "refused"),
        (false, Verdict::Pass, _) => span("badge", "not run"),
        (false, Verdict::Block, _) => span("badge bad", "blocked"),
        (false, Verdict::Hold, _) => span("badge warn", "held"),
    }
}

/// The rule that decided, or else what the built-in judge found: never a probability.
pub fn rule(check: &GateCheck) -> String {
    match (&check.builtin.class, &check.builtin.reason) {
        (Some(class), Some(reason)) => format!("{class}: {reason}"),
        (None, Some(reason)) => reason.clone(),
        (_, None) => "no built-in rule matched".to_owned(),
    }
}

/// The reading that decided the verdict, in brief.
pub fn reason(check: &GateCheck) -> AnyView {
    let by_rule = (check.builtin.verdict != Verdict::Pass || check.jev.is_none())
        .then(|| span("reason", rule(check)));
    let by_jev = check.jev.as_ref().map(|reading| match reading {
        JevReading::Unavailable { cause, .. } => {
            span("reason", format!("Jev gave no verdict: {cause}"))
        }
        JevReading::Answered { probabilities: read, .. } => match read
            .blocking_class(&check.thresholds)
        {
            Some(class) => bar(class.as_str(), read.of(class), Some(check.thresholds.of(class))),
            None => {
                let [safe, remote, leak] =
                    [read.safe(), read.remote_exec, read.exfiltration].map(format::percent);
                let judge = if by_rule.is_some() { "Jev: " } else { "" };
                let parts = [
                    format!("{judge}safe {safe} ·"),
                    format!("remote_exec {remote} ·"),
                    format!("exfiltration {leak}"),
                ];
                group("reason", parts.into_iter().flat_map(|part| [span("", part), " ".into_any()]))
            }
        },
    });
    all([maybe(by_rule), maybe(by_jev)])
}

/// With the part that was blocked marked.
pub fn command(check: &GateCheck) -> AnyView {
    match check.marked().map(|parts| parts.map(visible::html)) {
        Some([before, part, after]) => terminal(format!("{before}<mark>{part}</mark>{after}")),
        None => rich_text::source(&check.command, "sh"),
    }
}

/// What a block spared, and what the model was told to do instead.
pub fn why(check: &GateCheck) -> AnyView {
    let lines: Vec<_> = check.why().map(|(label, text)| (label, visible::line(text))).collect();
    maybe((!lines.is_empty()).then(|| facts(lines)))
}

/// Each of Jev's probabilities against its threshold.
pub fn bars(check: &GateCheck) -> AnyView {
    maybe(check.jev.as_ref().and_then(JevReading::probabilities).map(|read| {
        group(
            "bars",
            RiskClass::ALL
                .map(|class| bar(class.as_str(), read.of(class), Some(check.thresholds.of(class)))),
        )
    }))
}

pub fn held_choices(gate: Seq) -> AnyView {
    let state = use_state();
    let decide = move |choice| move || state.send(|session| Decide { session, gate, choice });
    group(
        "actions",
        [
            primary("Run", decide(Choice::Run)),
            button("Refuse", decide(Choice::Refuse)),
            button("Built-in rules only for this session", decide(Choice::BuiltinOnly)),
        ],
    )
}

pub fn run_anyway(gate: Seq, check: &GateCheck) -> AnyView {
    let state = use_state();
    let dialog = Dialog::RunAnyway { gate, check: Box::new(check.clone()) };
    button("Run anyway…", move || state.show(dialog.clone()))
}
