//! Which connectors one session may use.

use leptos::prelude::*;
use pidesk_protocol::api::SwitchConnector;

use super::{Dialog, Size, close_button, modal};
use crate::app::settings::Section;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, checkbox, hint, live, span};

pub fn connectors() -> AnyView {
    let state = use_state();
    let connectors = state.fact(|view| view.connectors.clone());
    let names =
        Memo::new(move |_| connectors.get().into_iter().map(|(name, _)| name).collect::<Vec<_>>());
    let switch = move |name: String| {
        let (label, chosen) = (span("", &name), (name.clone(), true));
        let is_on = Signal::derive(move || connectors.read().contains(&chosen));
        checkbox(label, is_on, move |on| {
            state.send(|session| SwitchConnector { session: Some(session), name: name.clone(), on })
        })
    };
    modal(
        Size::Small,
        "Connectors in this session",
        [
            live(move || all(names.get().into_iter().map(switch))),
            hint("The agent sees only the tools of those that are on."),
        ],
        [
            button("Settings…", move || state.show_on_top(Dialog::Settings(Section::Connectors))),
            close_button("Close"),
        ],
    )
}
