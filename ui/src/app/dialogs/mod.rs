//! Modal dialogs, one at a time.

mod branch;
mod confirm;
mod connectors;
mod engine;
mod environment;
mod export;
mod gate_log;
mod import;
mod ledger;
mod prepare;

mod resend;
mod session;
mod setup;
mod storage;

use leptos::prelude::*;
use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::{
    board::Board, changes::Capped, entry::Seq, gate::GateCheck, jev::Questions, loss::Lost,
    sandbox::Environment, session::SessionId, workspace::ImportReport,
};

pub use self::environment::environment_name;
use super::icon::Icon;
use super::models::picker;
use super::settings::{self, Section};
use super::state::use_state;
use super::widgets::{all, button, icon_button, maybe, switch, when};
use super::{board, late};

#[derive(Clone)]
pub enum Dialog {
    Setup,
    Storage,
    /// Holds a choice that failed, to be mended.
    Engine(Option<String>),
    Settings(Section),
    Models,
    Connectors,
    Session {
        session: SessionId,
        title: String,
    },
    Import {
        folder: String,
    },
    Include(Box<ImportReport>),
    Mount {
        source: String,
    },
    /// This and the next hold a choice that failed, to be mended.
    Environment(Option<Environment>),
    Prepare(Option<String>),
    Export,
    GateLog,
    Ledger,

    Branch {
        choice: ApplyChoice,
        files: usize,
        message: String,
        lost: Capped<Lost>,
    },
    /// An Apply that would take lost content out of the project too.
    ApplyLosses {
        choice: ApplyChoice,
        lost: Capped<Lost>,
    },
    /// Of the last prompt at or before `seq`.
    Resend {
        seq: Seq,
        is_edit: bool,
    },
    Rewind(Seq),
    RunAnyway {
        gate: Seq,
        check: Box<GateCheck>,
    },
    Link(String),
    BoardImport(board::Doubt),
    Questions(Questions),
    Columns(Box<Board>),
    Card {
        board: Box<Board>,
        number: u64,
    },
}

pub fn host() -> AnyView {
    let state = use_state();
    when(move || state.dialog.read().is_some(), || late::view(late::dialog()))
}

pub fn current() -> AnyView {
    let state = use_state();
    switch(move || maybe(state.dialog.get().map(|dialog| untrack(|| open(dialog)))))
}

fn open(dialog: Dialog) -> AnyView {
    match dialog {
        Dialog::Setup => setup::setup(),
        Dialog::Storage => storage::storage(),
        Dialog::Engine(tried) => engine::choose(tried),
        Dialog::Settings(section) => settings::settings(section),
        Dialog::Connectors => connectors::connectors(),
        Dialog::Models => picker::picker(),
        Dialog::Session { session, title } => session::session(session, title),
        Dialog::Import { folder } => import::import(folder),
        Dialog::Include(report) => import::include(&report),
        Dialog::Mount { source } => import::mount(source),
        Dialog::Environment(tried) => environment::environment(tried),
        Dialog::Prepare(tried) => prepare::prepare(tried),
        Dialog::Export => export::export(),
        Dialog::GateLog => gate_log::gate_log(),
        Dialog::Ledger => ledger::ledger(),

        Dialog::Branch { choice, files, message, lost } => {
            branch::branch(choice, files, message, &lost)
        }
        Dialog::ApplyLosses { choice, lost } => confirm::apply_losses(choice, &lost),
        Dialog::Resend { seq, is_edit } => resend::resend(seq, is_edit),
        Dialog::Rewind(seq) => confirm::rewind(seq),
        Dialog::RunAnyway { gate, check } => confirm::run_anyway(gate, &check),
        Dialog::Link(link) => confirm::link(link),
        Dialog::BoardImport(doubt) => board::settle(doubt),
        Dialog::Questions(questions) => board::questions(&questions),
        Dialog::Columns(board) => board::columns(&board),
        Dialog::Card { board, number } => board::card(*board, number),
    }
}

#[derive(Clone, Copy)]
pub enum Size {
    Small,
    Medium,
    /// Of a fixed height, for content that is paged or filtered.
    Large,
}

pub fn modal(
    size: Size,
    title: &str,
    body: impl IntoIterator<Item = AnyView>,
    footer: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    frame(size, title.to_owned(), all(body), all(footer))
}

/// The browser's own modal dialog, which traps the focus and closes on Escape.
fn frame(size: Size, title: String, body: AnyView, footer: AnyView) -> AnyView {
    let state = use_state();
    let element = NodeRef::<leptos::html::Dialog>::new();
    element.on_load(|element| drop(element.show_modal()));
    // Removing an open dialog, unlike closing it, does not hand the focus back.
    if let Some(opener) = document().active_element().and_then(|opener| {
        wasm_bindgen::JsCast::dyn_into::<leptos::web_sys::HtmlElement>(opener).ok()
    }) {
        let opener = StoredValue::new_local(opener);
        on_cleanup(move || {
            if let Some(opener) = opener.try_get_value() {
                request_animation_frame(move || drop(opener.focus()));
            }
        });
    }
    let class = match size {
        Size::Small => "small",
        Size::Medium => "medium",
        Size::Large => "large",
    };
    view! {
        <dialog class=class aria-labelledby="dialog-title" node_ref=element on:close=move |_| state.close_dialog()>
            <header>
                <h2 id="dialog-title" tabindex="-1">{title}</h2>
                {icon_button(Icon::Close, "Close", move || state.close_dialog())}
            </header>
            <div class="dialog-body">{body}</div>
            <footer>{footer}</footer>
            {super::toast()}
        </dialog>
    }
    .into_any()
}

pub fn close_button(label: &'static str) -> AnyView {
    let state = use_state();
    button(label, move || state.close_dialog())
}
