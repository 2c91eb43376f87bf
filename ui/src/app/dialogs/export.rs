//! Saving a session's record as a file.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Export, ExportFormat},
    window::{Action, Picker},
};

use super::{Size, close_button, modal};
use crate::app::actions;
use crate::app::bridge::{self, call};
use crate::app::icon::Icon;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, group, heading, hint, icon_button, live, quiet, span, spinner, when,
};
use crate::text::format;

/// A format, its button, and what follows the session's id in the suggested file name.
type Offer = (ExportFormat, &'static str, &'static str);

const RECORDS: [(&str, &str, &[Offer]); 4] = [
    (
        "Transcript",
        "Questions, answers and charts, then the steps",
        &[
            (ExportFormat::Html, "HTML", ".html"),
            (ExportFormat::Markdown, "Markdown", ".md"),
            (ExportFormat::Pi, "Pi session", "-pi.jsonl"),
            (ExportFormat::Jsonl, "JSONL", ".jsonl"),
        ],
    ),
    (
        "Gate log",
        "Every check, with both judges' readings",
        &[
            (ExportFormat::GateLogCsv, "CSV", "-gate.csv"),
            (ExportFormat::GateLogJsonl, "JSONL", "-gate.jsonl"),
        ],
    ),
    (
        "Call ledger",
        "Every call to the model and to Jev",
        &[
            (ExportFormat::LedgerCsv, "CSV", "-calls.csv"),
            (ExportFormat::LedgerJsonl, "JSONL", "-calls.jsonl"),
        ],
    ),
    (
        "Audit bundle",
        "All of these, the patch and each answer's files",
        &[(ExportFormat::Bundle, "Zip", "-audit.zip")],
    ),
];

pub fn export() -> AnyView {
    let state = use_state();
    let busy = RwSignal::new(false);
    let offer = move |record: &str, &(format, label, ending): &Offer| {
        let save = move |_| {
            state.attempt_once(busy, async move {
                let session = state.session()?;
                let name = format!("pidesk-{session}{ending}");
                if let Some(destination) =
                    bridge::pick("Export", Picker::Save { name }).await?.pop()
                {
                    call(Export { session, format, destination: (&destination).into() }).await?;
                    state.confirm(format!("Saved {destination}"));
                }
                Ok(())
            });
        };
        view! { <button type="button" aria-label=format!("{record} as {label}") on:click=save>{label}</button> }.into_any()
    };
    let record = |(name, about, offers): (&str, &str, &[Offer])| {
        let buttons = group("actions", offers.iter().map(|format| offer(name, format)));
        group("spread", [group("grow", [heading(name), hint(about)]), buttons])
    };
    let head = state.fact(|view| view.head.clone());
    let hash = live(move || {
        let head = head.get();
        let hash = span("digest", head.hash.clone());
        let copy = icon_button(Icon::Copy, "Copy the head hash", move || {
            actions::copy(state, head.hash.clone())
        });
        all([
            heading(format!("Head hash at entry {}", format::number(head.seq))),
            group("spread", [hash, copy]),
        ])
    });
    let import = move || actions::perform(state, Action::ImportSession);
    modal(
        Size::Medium,
        "Export",
        [
            group("ruled", RECORDS.map(record)),
            hash,
            hint(
                "Keep this hash somewhere else, and pidesk-cli verify --head can show that a JSONL export is unchanged.",
            ),
        ],
        [
            group("start", [quiet("Import a session…", import)]),
            when(move || busy.get(), || spinner("Exporting…")),
            close_button("Close"),
        ],
    )
}
