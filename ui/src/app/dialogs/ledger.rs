//! Every call to a model, to Jev or to a connector.

use leptos::prelude::*;
use pidesk_protocol::api::ReadLedger;
use pidesk_record::ledger::LedgerRow;

use super::{Dialog, Size, close_button, modal};
use crate::app::browser;
use crate::app::load::load_here;
use crate::app::rich_text::table;
use crate::app::state::use_state;
use crate::app::widgets::{button, empty, group, live, maybe};
use crate::text::format;

const COLUMNS: [&str; 9] = [
    "Time",
    "Consumer",
    "Model",
    "Status",
    "Latency",
    "Tokens in",
    "Tokens out",
    "Cost",
    "Request id",
];

pub fn ledger() -> AnyView {
    let state = use_state();
    let pages = Pages::default();
    let rows = load_here(move |session| ReadLedger {
        session,
        before: pages.before(),
        limit: Pages::ROWS,
    });
    let list = rows.show(|rows| match rows.is_empty() {
        true => empty("Each call to the model, to Jev or to a connector is listed here, with the id under which the service logged it."),
        false => table(Some(COLUMNS.map(String::from).into()), rows.into_iter().map(cells).collect()),
    });
    let ids = move || rows.value().unwrap_or_default().iter().map(|row| row.id).collect();
    modal(
        Size::Large,
        "Call ledger",
        [list],
        [
            pages.buttons(ids),
            button("Export…", move || state.show(Dialog::Export)),
            close_button("Close"),
        ],
    )
}

fn cells(LedgerRow { time, call, .. }: LedgerRow) -> Vec<String> {
    let status = call.status.map(|status| status.to_string()).into_iter().chain(call.error);
    vec![
        browser::local_time(&time),
        call.consumer,
        call.model,
        status.collect::<Vec<_>>().join(" "),
        format::duration(call.latency_ms),
        format::number(call.input_tokens),
        format::number(call.output_tokens),
        call.cost_usd.map_or_else(|| "unknown".to_owned(), format::dollars),
        call.request_id.unwrap_or_default(),
    ]
}

/// The way back through a newest-first log: the last id of each page that has been left.
#[derive(Clone, Copy, Default)]
pub struct Pages(RwSignal<Vec<u64>>);

impl Pages {
    pub const ROWS: u32 = 100;

    pub fn before(self) -> Option<u64> {
        self.0.read().last().copied()
    }

    pub fn restart(self) {
        self.0.write().clear();
    }

    /// `ids` are those of the page on screen.
    pub fn buttons(self, ids: impl Fn() -> Vec<u64> + Send + 'static) -> AnyView {
        let buttons = live(move || {
            let newer = self
                .before()
                .map(|_| button("Newer", move || self.0.update(|ends| _ = ends.pop())));
            let last_of_full_page = ids().get(Self::ROWS as usize - 1).copied();
            let older =
                last_of_full_page.map(|last| button("Older", move || self.0.write().push(last)));
            group("actions", [maybe(newer), maybe(older)])
        });
        group("start", [buttons])
    }
}
