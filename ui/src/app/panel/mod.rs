//! The side panel: the gate card, and tabs for the workspace.

mod changes;
mod files;
mod gate_card;

use leptos::prelude::*;

pub use self::changes::{change_list, refresh, status_letter};
use super::state::use_state;
use super::widgets::{choices, switch};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Changes,
    Files,
    Board,
}

const TABS: [(Tab, &str); 3] =
    [(Tab::Changes, "Changes"), (Tab::Files, "Files"), (Tab::Board, "Board")];

pub fn panel() -> AnyView {
    let state = use_state();
    let tab = Memo::new(move |_| state.tab.get());
    let content = switch(move || {
        untrack(match tab.get() {
            Tab::Changes => changes::changes,
            Tab::Files => files::files,
            Tab::Board => super::board::board,
        })
    });
    view! {
        <aside class="panel" aria-label="Gate and workspace">
            {gate_card::gate_card()}
            <section class="tabs" aria-label="Workspace">{choices("Show", state.tab, &TABS)} {content}</section>
        </aside>
    }
    .into_any()
}
