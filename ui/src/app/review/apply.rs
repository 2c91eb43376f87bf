//! The way from the sandbox to the project, and back.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Apply, CompareProject, ProjectState, Refresh, Relocate},
    changes::ApplyChoice,
    losses::unrestored,
    window::Picker,
};
use pidesk_record::changes::commit_message;

use super::changes::Changes;
use crate::app::bridge::{call, pick};
use crate::app::dialogs::Dialog;
use crate::app::load::load_here;
use crate::app::state::{State, use_state};
use crate::app::widgets::{button, group, live, span};
use crate::app::{losses, sync};
use crate::review::choice::Tick;
use crate::text::format;

pub fn refresh(state: State) {
    state.following.set(true);
    state.send(|session| Refresh { session });
}

fn is_ready(changes: Changes) -> Memo<bool> {
    let busy = changes.state.busy();
    Memo::new(move |_| !busy.get() && changes.chosen.with(|it| it.is_settled && it.files > 0))
}

pub fn apply(state: State, applying: RwSignal<bool>, choice: ApplyChoice) {
    state.attempt_once(applying, async move {
        let session = state.session()?;
        call(Apply { session: session.clone(), choice }).await?;
        if state.is_current(&session) {
            sync::jump_to_newest(state);
        }
        Ok(())
    });
}

pub fn apply_button(changes: Changes) -> AnyView {
    let (state, applying, is_ready) = (changes.state, RwSignal::new(false), is_ready(changes));
    let losses = losses::use_losses();
    let apply = move |_| {
        let choice = changes.chosen.read().choice.clone();
        match choice.among(unrestored(&*losses.read())) {
            lost if lost.is_empty() => apply(state, applying, choice),
            lost => state.show(Dialog::ApplyLosses { choice, lost }),
        }
    };
    let label = move || match changes.chosen.read().files {
        0 => "Apply".to_owned(),
        count => format!("Apply {}", format::count(count, "file")),
    };
    let project =
        state.fact(|view| format!("Write to {}", view.info.project.as_deref().unwrap_or_default()));
    view! {
        <button type="button" class="primary" title=project disabled=move || !is_ready.get() || applying.get() on:click=apply>{label}</button>
    }
    .into_any()
}

pub fn branch_button(changes: Changes) -> AnyView {
    let (is_ready, losses) = (is_ready(changes), losses::use_losses());
    let open = move |_| {
        let (chosen, files) = (changes.chosen.read(), changes.files.read());
        let taken = files.all().filter(|file| chosen.tick(file) != Tick::Left);
        let message = commit_message(taken.map(|file| (file.change.status, &*file.change.path)));
        changes.state.show(Dialog::Branch {
            choice: chosen.choice.clone(),
            files: chosen.files,
            lost: chosen.choice.among(unrestored(&*losses.read())),
            message,
        });
    };
    view! { <button type="button" disabled=move || !is_ready.get() on:click=open>"Apply to a branch…"</button> }.into_any()
}

pub fn moved_on() -> AnyView {
    let state = use_state();
    let busy = state.busy();
    // The project is edited in other programs, so coming back to the window is the time to look.
    let listener = window_event_listener(leptos::ev::focus, move |_| state.files_changed.notify());
    on_cleanup(move || listener.remove());
    let moved = load_here(move |session| {
        if !busy.get() {
            state.files_changed.track();
        }
        CompareProject { session }
    });
    let locate = move || {
        state.attempt(async move {
            if let Some(folder) = pick("Locate the project", Picker::Folder).await?.pop() {
                call(Relocate { session: state.session()?, folder: folder.into() }).await?;
                state.files_changed.notify();
            }
            Ok(())
        })
    };
    let callout = |text: &str, button| group("callout warn spread", [span("", text), button]);
    live(move || match moved.value() {
        Some(ProjectState::MovedOn) => callout(
            "Your project has changed since it was copied.",
            button("Refresh", move || refresh(state)),
        ),
        Some(ProjectState::Elsewhere) => {
            callout("Your project is no longer where it was.", button("Locate…", locate))
        }
        Some(ProjectState::Unchanged) | None => ().into_any(),
    })
}
