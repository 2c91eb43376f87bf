//! The session's title and chips.

use leptos::prelude::*;
use pidesk_protocol::sandbox::SandboxState;
use pidesk_protocol::window::Action;

use super::actions;
use super::dialogs::Dialog;
use super::icon::Icon;
use super::settings::Section;
use super::sidebar::title_of;
use super::state::use_state;
use super::widgets::{group, icon_button, live, maybe, quiet, span};
use crate::text::format;

pub fn header() -> AnyView {
    let state = use_state();
    let title =
        state.fact(|view| title_of(view.info.title.as_deref(), view.info.project.as_deref()));
    view! {
        <header class="top">
            {sidebar_toggle()}
            <h1 title=title>{title}</h1>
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
    let answered = state.fact(|view| view.model.clone());
    let model = Memo::new(move |_| {
        let settings = state.settings.read();
        let chosen = settings.as_ref().filter(|settings| settings.model_configured);
        let chosen = chosen.map(|settings| settings.effective.model.model_id().to_owned());
        answered.get().or(chosen).unwrap_or_else(|| "no model".to_owned())
    });
    let sandbox = state.fact(|view| {
        let state = match view.sandbox {
            SandboxState::Stopped => "stopped",
            SandboxState::Building => "building",
            SandboxState::Starting => "starting",
            SandboxState::Running => "running",
        };
        format!("sandbox {state}")
    });
    let judge =
        state.fact(|view| format!("gate: {}", if view.jev_active { "Jev" } else { "built-in" }));
    let spend = state.fact(|view| match (view.spend.usage.total(), view.spend.cost_usd) {
        (tokens, 0.0) => format::count(tokens as usize, "token"),
        (tokens, cost) => {
            format!("{} · {}", format::dollars(cost), format::count(tokens as usize, "token"))
        }
    });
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
                "Change the model",
                model,
                Box::new(show(Dialog::Settings(Section::Model))),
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
            chip("chip-spend", "Open the call ledger", spend, Box::new(show(Dialog::Ledger))),
            live(move || maybe(ephemeral.get().then(|| span("status warn", "ephemeral")))),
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
