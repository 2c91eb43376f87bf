//! The list of sessions.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ListSessions,
    session::{SessionSummary, Status},
    window::Action,
};

use super::dialogs::Dialog;
use super::icon::Icon;
use super::load::load;
use super::state::use_state;
use super::widgets::{empty, group, icon_button, maybe, quiet, span, when};
use super::{actions, browser, sync};
use crate::text::format;

pub const SEARCH_ID: &str = "session-search";
/// Older sessions are a search or a click away.
const SHOWN_AT_FIRST: usize = 100;

pub fn title_of(title: Option<&str>, project: Option<&str>) -> String {
    title.or(project.map(format::file_name)).unwrap_or("New session").to_owned()
}

pub fn sidebar() -> AnyView {
    let state = use_state();
    let search = RwSignal::new(String::new());
    let limit = RwSignal::new(SHOWN_AT_FIRST);
    let sessions = load(move || {
        state.sessions_changed.track();
        state.current.track();
        Some(ListSessions {
            search: Some(search.read().trim().to_owned()).filter(|text| !text.is_empty()),
        })
    });
    let count = Memo::new(move |_| sessions.value().map(|sessions| sessions.len()));
    let shown = move || sessions.value().unwrap_or_default().into_iter().take(limit.get());
    // Keyed by what an item shows, so that one keeps the focus while the others change.
    let key = |session: &SessionSummary| {
        let age = format::age(browser::ms_since(&session.updated));
        (
            session.id.clone(),
            session.title.clone(),
            session.project.clone(),
            session.excerpt.clone(),
            session.status as u8,
            age,
        )
    };
    let act = move |action| move || actions::perform(state, action);
    let new_session = act(Action::NewSession);
    view! {
        <nav class="sidebar" aria-label="Sessions">
            <div class="sidebar-top">
                <button type="button" on:click=move |_| new_session()>{Icon::Plus.view()} "New session"</button>
                {icon_button(Icon::Folder, "Open a project", act(Action::OpenProject))}
            </div>
            <input id=SEARCH_ID type="search" placeholder="Search sessions" aria-label="Search sessions" bind:value=search />
            <div class="sessions">
                <ul><For each=shown key=key children=item /></ul>
                {sessions.status()}
                {when(move || count.get() == Some(0), || empty("No session matches."))}
                {when(move || count.get() > Some(limit.get()), move || {
                    quiet("Show more", move || *limit.write() += SHOWN_AT_FIRST)
                })}
            </div>
            {group("sidebar-bottom", [quiet("Settings", act(Action::Settings)), quiet("Check setup", act(Action::Setup))])}
        </nav>
        <div class="sidebar-shade" on:click=move |_| state.sidebar_hidden.set(true)></div>
    }
    .into_any()
}

fn item(session: SessionSummary) -> AnyView {
    let state = use_state();
    let is_readable = session.status != Status::Unreadable;
    let title = match is_readable {
        true => title_of(session.title.as_deref(), session.project.as_deref()),
        false => session.id.to_string(),
    };
    let status = match session.status {
        Status::Idle => None,
        Status::Working => Some(span("status accent", "working")),
        Status::Waiting => Some(span("status warn", "waiting for you")),
        Status::Interrupted => Some(span("status warn", "interrupted")),
        Status::Failed => Some(span("status bad", "failed")),
        Status::Unreadable => Some(span("status bad", "unreadable")),
    };
    let project =
        session.project.as_deref().map(|project| span("project", format::file_name(project)));
    let age = is_readable.then(|| span("age", format::age(browser::ms_since(&session.updated))));
    let details = Dialog::Session { session: session.id.clone(), title: title.clone() };
    let more = icon_button(Icon::More, format!("Rename or delete {title}"), move || {
        state.show(details.clone())
    });
    let id = session.id.clone();
    let is_open = move || (state.current.read().as_ref() == Some(&id)).then_some("page");
    view! {
        <li>
            <button type="button" class="session" aria-current=is_open on:click=move |_| sync::open(state, session.id.clone())>
                {span("title", title)}
                {group("meta", [maybe(status), maybe(project), maybe(age)])}
                {maybe(session.excerpt.map(|excerpt| span("excerpt", excerpt)))}
            </button>
            {more}
        </li>
    }
    .into_any()
}
