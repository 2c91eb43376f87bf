//! The last checks of the command gate.

use leptos::prelude::*;
use pidesk_protocol::api::ReadGateLog;
use pidesk_record::session::{GateFilter, GateRow};

use crate::app::dialogs::Dialog;
use crate::app::load::load_here;
use crate::app::readings;
use crate::app::state::use_state;
use crate::app::widgets::{all, code, empty, group, quiet};

const CHECKS: u32 = 10;

pub fn gate_card() -> AnyView {
    let state = use_state();
    let head = state.fact(|view| view.head.seq);
    let checks = load_here(move |session| {
        // A memo that is only tracked is never computed, and so never changes.
        head.get();
        ReadGateLog { session, filter: GateFilter::default(), limit: CHECKS }
    });
    let list = checks.show(|rows| match rows.is_empty() {
        true => empty("Commands are judged here before they run."),
        false => view! { <ol class="checks" tabindex="0" aria-label="Latest checks">{all(rows.iter().map(check))}</ol> }.into_any(),
    });
    view! {
        <section class="gate-card" aria-label="Command gate">
            <header class="top"><h2>"Command gate"</h2> {quiet("Full log", move || state.show(Dialog::GateLog))}</header>
            {list}
        </section>
    }
    .into_any()
}

fn check(row: &GateRow) -> AnyView {
    view! { <li>{group("spread", [code(&row.check.command), readings::outcome(row)])} {readings::reason(&row.check)}</li> }
        .into_any()
}
