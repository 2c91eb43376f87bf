//! The side panel: the gate card, and tabs for the workspace.

mod files;
mod gate_card;
mod resizer;

use leptos::prelude::*;

pub use self::files::files;
use super::late;
use super::state::use_state;
use super::widgets::{choices, switch};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Changes,
    Files,
}

const TABS: [(Tab, &str); 2] = [(Tab::Changes, "Changes"), (Tab::Files, "Files")];

pub fn panel() -> AnyView {
    let width = RwSignal::new(None);
    view! {
        <aside class="panel" aria-label="Gate and workspace" style:width=move || width.get().map(|it| format!("{it}px"))>
            {resizer::resizer(width)}
            {late::view(late::panel())}
        </aside>
    }
    .into_any()
}

pub fn content() -> AnyView {
    let state = use_state();
    let tab = Memo::new(move |_| state.tab.get());
    let content = switch(move || {
        untrack(match tab.get() {
            Tab::Changes => super::review::tab,
            Tab::Files => || late::view(late::files()),
        })
    });
    view! {
        {gate_card::gate_card()}
        <section class="tabs" aria-label="Workspace">{choices("Show", state.tab, &TABS)} {content}</section>
    }
    .into_any()
}
