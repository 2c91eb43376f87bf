//! Every check of the session, each opening to both judges' readings.

use leptos::prelude::*;
use pidesk_protocol::api::ReadGateLog;
use pidesk_record::{
    entry::{Choice, Grant, Origin},
    gate::{JevReading, RiskClass, Verdict},
    loss::in_words,
    requests::{RequestRow, as_command},
    session::{Checked, GateFilter, GateRow},
};

use super::ledger::Pages;
use super::{Dialog, Size, close_button, modal};
use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, choices, code, empty, facts, fold, group, maybe, span};
use crate::app::{browser, calls, readings};
use crate::text::{format, visible};

const VERDICTS: [(Option<Verdict>, &str); 4] = [
    (None, "All"),
    (Some(Verdict::Pass), "Passed"),
    (Some(Verdict::Block), "Blocked"),
    (Some(Verdict::Hold), "Held"),
];

pub fn gate_log() -> AnyView {
    let state = use_state();
    let (verdict, search) = (RwSignal::new(None), RwSignal::new(String::new()));
    let pages = Pages::default();
    Effect::new(move || {
        verdict.track();
        search.track();
        pages.restart();
    });
    let rows = load_here(move |session| {
        let search = Some(search.get()).filter(|text| !text.is_empty());
        ReadGateLog {
            session,
            filter: GateFilter { verdict: verdict.get(), search, before: pages.before() },
            limit: Pages::ROWS,
        }
    });
    let search_box = view! { <input type="search" placeholder="Search commands" aria-label="Search commands" bind:value=search /> }.into_any();
    let list = rows.show(|rows| {
        if rows.is_empty() {
            empty("No check matches.")
        } else {
            group("ruled log", rows.into_iter().map(row))
        }
    });
    let ids = move || rows.value().unwrap_or_default().iter().map(Checked::seq).collect();
    modal(
        Size::Large,
        "Gate log",
        [group("spread", [search_box, choices("Verdict", verdict, &VERDICTS)]), list],
        [
            pages.buttons(ids),
            button("Export…", move || state.show(Dialog::Export)),
            close_button("Close"),
        ],
    )
}

fn row(row: Checked) -> AnyView {
    let summary = |outcome, text: &str, time: &str| {
        all([outcome, code(text), span("figures", browser::local_time(time))])
    };
    match row {
        Checked::Command(row) => {
            fold(summary(readings::outcome(&row), &row.check.command, &row.time), move || {
                details(&row)
            })
        }
        Checked::Request(row) => {
            fold(summary(calls::outcome(&row), &as_command(&row.asked), &row.time), move || {
                request(&row)
            })
        }
    }
}

fn request(row: &RequestRow) -> AnyView {
    let decision = match (row.choice, row.granted) {
        (Some(Choice::Refuse), _) => "refused",
        (Some(Choice::AllowForSession), _) | (_, Some(Grant::Session)) => "allowed for the session",
        (Some(Choice::AllowAlways), _) | (_, Some(Grant::Always)) => "always allowed",
        (Some(Choice::Run | Choice::BuiltinOnly), _) => "allowed once",
        (None, Some(Grant::Flag)) => "allowed by --allow-install",
        (None, None) => "none",
    };
    let call = row.asked.call();
    let facts = facts([
        (
            "Held because",
            call.and_then(|call| call.doubt).map(|it| it.to_string()).unwrap_or_default(),
        ),
        ("Hint", calls::read_only_hint(call.is_some_and(|call| call.read_only)).to_owned()),
        ("Your decision", decision.to_owned()),
        ("Installed", visible::line(&row.installed.join(", "))),
    ]);
    group("step-body", [maybe(call.map(calls::arguments)), facts])
}

fn details(row: &GateRow) -> AnyView {
    let check = &row.check;
    let builtin = &check.builtin;
    let rule = builtin.rule.as_ref().map(|rule| format!(" (rule {rule})")).unwrap_or_default();
    let jev = match &check.jev {
        Some(JevReading::Answered { model, latency_ms, .. }) => {
            format!("{model}, in {}", format::duration(*latency_ms))
        }
        Some(JevReading::Unavailable { cause, latency_ms, .. }) => {
            format!("no verdict after {}: {cause}", format::duration(*latency_ms))
        }
        None => "not asked".to_owned(),
    };
    let asked_by = match row.origin {
        Origin::Model => "the model",
        Origin::Person | Origin::PersonPrivate => "you",
        Origin::Mcp => "an MCP client",
    };
    let decision = row.choice.map(|choice| match choice {
        Choice::Run | Choice::AllowForSession | Choice::AllowAlways => "run it",
        Choice::Refuse => "refuse it",
        Choice::BuiltinOnly => "built-in rules only for this session",
    });
    let outcome = match (row.ran, row.exit_code) {
        (true, Some(code)) => format!("ran, exit code {code}"),
        (true, None) if row.outcome.is_none() => "running".to_owned(),
        (true, None) => "ran, with no exit code".to_owned(),
        (false, _) => "did not reach the sandbox".to_owned(),
    };
    let thresholds = RiskClass::ALL
        .map(|class| format!("{class} {}", format::percent(check.thresholds.of(class))));
    let scripts =
        check.scripts.iter().map(|script| format!("{} (SHA-256 {})", script.path, script.sha256));
    let can_override = check.verdict == Verdict::Block && row.choice.is_none();
    let facts = facts([
        ("Asked by", asked_by.to_owned()),
        (
            "Built-in",
            format!(
                "{}, {}{rule}, in {} µs, version {}",
                builtin.verdict,
                readings::rule(check),
                builtin.micros,
                builtin.version
            ),
        ),
        ("Jev", jev),
        (
            "Request id",
            check.jev.as_ref().and_then(JevReading::request_id).unwrap_or_default().to_owned(),
        ),
        ("Thresholds", thresholds.join(" · ")),
        ("Scripts read", visible::line(&scripts.collect::<Vec<_>>().join(", "))),
        ("Your decision", decision.unwrap_or_default().to_owned()),
        ("Outcome", outcome),
        ("Lost", visible::line(&in_words(&row.lost, ToString::to_string))),
        ("Files changed", visible::line(&row.files_changed.join(", "))),
    ]);
    let run_anyway = can_override.then(|| group("actions", [readings::run_anyway(row.seq, check)]));
    group(
        "step-body",
        [
            readings::command(check),
            readings::why(check),
            readings::bars(check),
            facts,
            maybe(run_anyway),
        ],
    )
}
