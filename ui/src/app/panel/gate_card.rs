//! The last checks of the command gate.

use leptos::prelude::*;
use pidesk_protocol::api::ReadGateLog;
use pidesk_record::{
    gate::{JevReading, Verdict},
    requests::as_command,
    session::{Checked, GateFilter, GateRow},
};

use crate::app::dialogs::Dialog;
use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::widgets::{all, code, group, hint, maybe, quiet, when};
use crate::app::{calls, losses, readings};
use crate::text::format;

const CHECKS: u32 = 10;
const NO_LOSS_CHECK: &str = "A temporary session cannot notice or restore a loss.";

pub fn gate_card() -> AnyView {
    let state = use_state();
    let (head, is_ephemeral) =
        (state.fact(|view| view.head.seq), state.fact(|view| view.info.ephemeral));
    let checks = load_here(move |session| {
        // A memo that is only tracked is never computed, and so never changes.
        head.get();
        ReadGateLog { session, filter: GateFilter::default(), limit: CHECKS }
    });
    let list = checks.show(|rows| {
        // The reasons of older ones are in the conversation and in the log.
        let is_stopped = |row: &GateRow| row.check.verdict != Verdict::Pass && !row.ran && row.choice.is_none();
        let stopped = rows.iter().position(|row| matches!(row, Checked::Command(row) if is_stopped(row)));
        let checks = all(rows.iter().enumerate().map(|(at, row)| match row {
            Checked::Command(row) => check(row, Some(at) == stopped),
            Checked::Request(row) => {
                view! { <li>{group("spread", [code(&as_command(&row.asked)), calls::outcome(row)])}</li> }.into_any()
            }
        }));
        match rows.is_empty() {
            true => hint("Commands are judged here before they run."),
            false => {
                view! { <ol class="checks" tabindex="0" aria-label="Latest checks">{checks}</ol> }
                    .into_any()
            }
        }
    });
    view! {
        <section class="gate-card" aria-label="Command gate">
            <header class="top"><h2>"Command gate"</h2> {quiet("Full log", move || state.show(Dialog::GateLog))}</header>
            {losses::in_brief()}
            {when(move || is_ephemeral.get(), || hint(NO_LOSS_CHECK))}
            {list}
        </section>
    }
    .into_any()
}

fn check(row: &GateRow, needs_attention: bool) -> AnyView {
    let read =
        row.check.jev.as_ref().and_then(JevReading::probabilities).filter(|_| !needs_attention);
    let safe = read.map(|read| {
        let [safe, remote, leak] =
            [read.safe(), read.remote_exec, read.exfiltration].map(format::percent);
        let whole = format!("safe {safe} · remote_exec {remote} · exfiltration {leak}");
        view! { <span class="figures" title=whole>{format!("safe {safe}")}</span> }.into_any()
    });
    let line = group("spread", [code(&row.check.command), maybe(safe), readings::outcome(row)]);
    view! { <li>{line} {maybe(needs_attention.then(|| readings::reason(&row.check)))}</li> }
        .into_any()
}
