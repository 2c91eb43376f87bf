//! One session's name, disk use and deletion.

use leptos::prelude::*;
use pidesk_protocol::api::{CleanUp, DeleteSession, DiskUse, RenameSession};
use pidesk_record::session::SessionId;

use super::{Size, close_button, modal};
use crate::app::bridge::call;
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::sync;
use crate::app::widgets::{
    all, button, danger, facts, group, live, primary, problem, text_field, when,
};
use crate::text::format;

pub fn session(session: SessionId, title: String) -> AnyView {
    let state = use_state();
    let session = StoredValue::new(session);
    let title = RwSignal::new(title);
    let (busy, confirming) = (RwSignal::new(false), RwSignal::new(false));
    let disk_use = load(move || (!busy.get()).then(|| DiskUse { session: session.get_value() }));
    let rename = move || {
        let request =
            RenameSession { session: session.get_value(), title: title.read().trim().to_owned() };
        state.attempt_once(busy, async move {
            call(request).await?;
            state.sessions_changed.notify();
            state.session_changed.notify();
            state.close_dialog();
            Ok(())
        });
    };
    let clean_up = move || state.attempt_once(busy, call(CleanUp { session: session.get_value() }));
    let delete = move || {
        let session = session.get_value();
        state.attempt_once(busy, async move {
            call(DeleteSession { session: session.clone() }).await?;
            state.sessions_changed.notify();
            state.close_dialog();
            if state.is_current(&session) { sync::open_last_session(state).await } else { Ok(()) }
        });
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        rename();
    };
    let usage = disk_use.show(move |bytes| {
        let facts =
            facts([("Id", session.get_value().to_string()), ("On disk", format::bytes(bytes))]);
        group("spread", [facts, button("Clean up", clean_up)])
    });
    let last_warning = || {
        problem(
            "Its transcript, files and checkpoints will be gone for good, with any changes you have not applied. Your originals are not touched.",
        )
    };
    let buttons = live(move || match confirming.get() {
        false => all([
            group("start", [button("Delete…", move || confirming.set(true))]),
            close_button("Cancel"),
            primary("Rename", rename),
        ]),
        true => all([close_button("Cancel"), danger("Delete for good", delete)]),
    });
    let name = view! { <form on:submit=submit>{text_field("Title", "", title)}</form> }.into_any();
    modal(
        Size::Small,
        "Session",
        [name, usage, when(move || confirming.get(), last_warning)],
        [buttons],
    )
}
