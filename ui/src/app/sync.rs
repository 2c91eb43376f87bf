//! Keeps the state in step with what the engine has committed.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{
        Event, ListSessions, NewSession, ReadAround, ReadDockerStatus, ReadFirstSession, ReadPage,
        ReadReadiness, Watch,
    },
    session::SessionView,
    window::Notice,
};
use pidesk_record::{
    entry::{Body, Seq},
    session::{Page, SessionId},
};

use super::bridge::{self, Reply, call};
use super::dialogs::Dialog;
use super::load::one_at_a_time;
use super::state::State;
use super::{actions, browser};
use crate::timeline::{PAGE, Timeline};

const LAST_SESSION: &str = "last-session";

/// Read before anything is drawn, so that the window is laid out once. Should it fail, [`start`]
/// takes the long way, which says why.
pub async fn first_session() -> Option<SessionView> {
    call(ReadFirstSession { last: last_session() }).await.ok()?
}

fn last_session() -> Option<SessionId> {
    browser::recall(LAST_SESSION).ok()??.parse().ok()
}

pub fn start(state: State) {
    if state.current.read_untracked().is_none() {
        state.attempt(open_last_session(state));
    }
    let changed = move || {
        state.session_changed.track();
        state.current.get()
    };
    one_at_a_time(changed, move |session| async move {
        let problem = catch_up(state, &session).await.err().map(|error| error.message);
        if state.is_current(&session) && state.unreadable.get_untracked() != problem {
            state.unreadable.set(problem);
        }
    });
    state.attempt(listen(state));
    state.attempt(async move {
        state.settings.set(Some(call(ReadReadiness {}).await?));
        Ok(())
    });
}

pub fn open(state: State, session: SessionId) {
    state.hide_sidebar_if_narrow();
    if state.is_current(&session) {
        return;
    }
    // Without storage the newest session opens instead, which is nearly always the same one.
    let _ = browser::remember(LAST_SESSION, session.as_str());
    state.enter(session);
}

/// Opens the session that was open last, or else the newest, or else a first one.
pub async fn open_last_session(state: State) -> Reply<()> {
    let sessions = call(ListSessions { search: None }).await?;
    let last = last_session();
    let known = sessions.iter().find(|session| Some(&session.id) == last.as_ref());
    if let Some(session) = known.or(sessions.first()) {
        open(state, session.id.clone());
        return Ok(());
    }
    open(state, call(NewSession { ephemeral: false }).await?);
    let ready = call(ReadReadiness {}).await?.model_configured
        && call(ReadDockerStatus {}).await?.is_ready();
    if !ready {
        state.show(Dialog::Setup);
    }
    Ok(())
}

pub async fn read_page(session: &SessionId, until: Option<Seq>) -> Reply<Page> {
    call(ReadPage { session: session.clone(), until, limit: PAGE as u32 }).await
}

/// Drops what is shown and starts again from the newest page.
pub fn jump_to_newest(state: State) {
    state.show_conversation();
    state.spot.set(None);
    state.following.set(true);
    state.session_changed.notify();
}

/// Goes to the row that holds `seq`, however far back that is.
pub fn reveal(state: State, seq: Seq) {
    state.attempt(async move {
        let session = state.session()?;
        if !state.timeline.read_untracked().holds(seq) {
            let around =
                call(ReadAround { session: session.clone(), seq, limit: PAGE as u32 }).await?;
            let around = around
                .ok_or_else(|| bridge::failure("That step is no longer in the conversation."))?;
            if !state.is_current(&session) {
                return Ok(());
            }
            state.following.set(false);
            state.timeline.set(Timeline::around(around));
        }
        state.following.set(false);
        state.show_conversation();
        state.spot.set(Some(seq));
        Ok(())
    });
}

async fn catch_up(state: State, session: &SessionId) -> Reply<()> {
    let head = || {
        let head = state.view.read_untracked().as_ref().map(|view| view.head.seq);
        head.filter(|_| state.timeline.read_untracked().is_read())
    };
    let after = head();
    let update = call(Watch { session: session.clone(), after }).await?;
    let fell_behind =
        state.following.get_untracked() && state.timeline.read_untracked().is_detached();
    // Read after `Watch`, so that the page reaches at least to the head that it reported.
    let page = match after.is_none() || update.reload || fell_behind {
        true => Some(read_page(session, None).await?),
        false => None,
    };
    if !state.is_current(session) || head() != after {
        return Ok(());
    }
    if update.reload || update.entries.iter().any(|entry| may_change_files(&entry.body)) {
        state.files_changed.notify();
    }
    if let Some(page) = page {
        state.timeline.set(Timeline::newest(page));
        state.following.set(true);
    } else if !update.entries.is_empty() {
        let following = state.following.get_untracked();
        state.timeline.write().append(update.entries, following);
    }
    state.view.set(Some(update.view));
    Ok(())
}

fn may_change_files(body: &Body) -> bool {
    !matches!(
        body,
        Body::User { .. }
            | Body::Assistant(_)
            | Body::Gate { .. }
            | Body::Request(_)
            | Body::ToolCall(_)
            | Body::Setup(_)
    )
}

async fn listen(state: State) -> Reply<()> {
    actions::listen_for_shortcuts(state);
    loop {
        for notice in bridge::notices().await? {
            match notice {
                Notice::Engine(Event::Session(session)) if state.is_current(&session) => {
                    state.session_changed.notify();
                }
                Notice::Engine(Event::Session(_)) => {}
                Notice::Engine(Event::Sessions) => state.sessions_changed.notify(),
                Notice::Engine(Event::BuiltIn) => state.built_in_changed.notify(),
                Notice::Engine(Event::Settings) => state.attempt(async move {
                    state.settings_changed(call(ReadReadiness {}).await?);
                    Ok(())
                }),
                Notice::Engine(Event::Attention { session, title, message }) => {
                    if !state.is_current(&session) {
                        state.confirm(format!("{title}: {message}"));
                    }
                }
                Notice::Lagged => {
                    state.session_changed.notify();
                    state.sessions_changed.notify();
                    state.built_in_changed.notify();
                }
                Notice::Menu(action) => actions::perform(state, action),
                Notice::Dragging(dragging) => state.dragging.set(dragging),
                Notice::Dropped { files, folders } => actions::take_drop(state, files, folders),
            }
        }
    }
}
