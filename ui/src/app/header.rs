//! The session's title and chips.

use leptos::prelude::*;
use pidesk_protocol::{sandbox::SandboxState, window::Action};

use super::actions;
use super::dialogs::Dialog;
use super::icon::Icon;
use super::settings::Section;
use super::sidebar::title_of;
use super::state::{Room, use_state};
use super::widgets::{group, icon_button, live, maybe, quiet, span, when};
use crate::text::format;

pub fn header() -> AnyView {
    let state = use_state();
    let title =
        state.fact(|view| title_of(view.info.title.as_deref(), view.info.project.as_deref()));
    let opener = move |id: &'static str, label: &'static str, room: Room, action| {
        let is_open = move || (state.room().as_ref() == Some(&room)).to_string();
        view! { <button type="button" class="quiet opener" id=id aria-pressed=is_open on:click=move |_| actions::perform(state, action)>{label}</button> }.into_any()
    };
    view! {
        <header class="top">
            {sidebar_toggle()}
            <h1 title=title>{title}</h1>
            {opener("open-review", "Review", Room::Review, Action::Review)}
            {opener("open-board", "Board", Room::Board, Action::ShowBoard)}
            {quiet("Export", move || actions::perform(state, Action::Export))}
            {icon_button(Icon::Panel, "Show or hide the side panel", move || actions::perform(state, Action::TogglePanel))}
        </header>
        {chips(title)}
    }
    .into_any()
}

pub fn sidebar_toggle() -> AnyView {
    let state = use_state();
    icon_button(Icon::Sidebar, "Show or hide the sessions", move || {
        actions::perform(state, Action::ToggleSidebar)
    })
}

fn chips(title: Memo<String>) -> AnyView {
    let state = use_state();
    let model = state.fact(|view| match view.model.as_ref().map(|choice| choice.model.as_str()) {
        None | Some("") => "no model".to_owned(),
        Some(path) if path.ends_with(".gguf") => format::file_name(path).to_owned(),
        Some(name) => name.to_owned(),
    });
    let sandbox = state.fact(|view| {
        let state = match view.sandbox {
            SandboxState::Stopped => "stopped",
            SandboxState::Building => "building",
            SandboxState::Starting => "starting",
            SandboxState::Running => "running",
        };
        match &view.remote {
            Some(remote) if !remote.is_agreed => {
                format!("sandbox on {}: needs your yes", remote.machine)
            }
            Some(remote) => format!("sandbox {state} on {}", remote.machine),
            None => format!("sandbox {state}"),
        }
    });
    let judge =
        state.fact(|view| format!("gate: {}", if view.jev_active { "Jev" } else { "built-in" }));
    let spend = state.fact(|view| {
        let tokens = format::count(view.spend.usage.total() as usize, "token");
        match format::cost(view.spend.cost_usd, view.spend.unpriced_calls) {
            Some(cost) => format!("{cost} · {tokens}"),
            None => tokens,
        }
    });
    let connectors = state.fact(|view| {
        format::count(view.connectors.iter().filter(|(_, is_on)| *is_on).count(), "connector")
    });
    let has_connectors = state.fact(|view| !view.connectors.is_empty());
    let ephemeral = state.fact(|view| view.info.ephemeral);
    let show = move |dialog: Dialog| move || state.show(dialog.clone());
    let details = move || {
        if let Ok(session) = state.session() {
            state.show(Dialog::Session { session, title: title.get_untracked() });
        }
    };
    group(
        "chips",
        [
            chip(
                "chip-id",
                "Rename or delete this session",
                state.fact(|view| view.id.to_string()),
                Box::new(details),
            ),
            chip(
                "chip-model",
                "Choose this session's model",
                model,
                Box::new(show(Dialog::Models)),
            ),
            chip(
                "chip-sandbox",
                "Stop, restart or change the sandbox",
                sandbox,
                Box::new(show(Dialog::Environment(None))),
            ),
            chip(
                "chip-gate",
                "Change the gate's settings",
                judge,
                Box::new(show(Dialog::Settings(Section::Gate))),
            ),
            when(
                move || has_connectors.get(),
                move || {
                    chip(
                        "chip-connectors",
                        "Turn connectors on or off for this session",
                        connectors,
                        Box::new(show(Dialog::Connectors)),
                    )
                },
            ),
            chip("chip-spend", "Open the call ledger", spend, Box::new(show(Dialog::Ledger))),
            live(move || maybe(ephemeral.get().then(|| span("status warn", "temporary")))),
        ],
    )
}

fn chip(
    id: &'static str,
    purpose: &'static str,
    text: Memo<String>,
    press: Box<dyn Fn()>,
) -> AnyView {
    view! {
        <button type="button" class="chip" id=id title=purpose data-text=text on:click=move |_| press()>{text}</button>
    }
    .into_any()
}
