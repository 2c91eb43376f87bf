//! The components. `state` is what they share, `sync` feeds it, and `bridge` reaches Tauri.

mod actions;
mod board;
mod bridge;
mod browser;
mod calls;
mod clipboard;
mod composer;
mod dialogs;
mod encodings;
mod header;
mod icon;
mod late;
mod load;
mod long_list;
mod losses;
mod models;
mod panel;
mod preview;
mod readings;
mod review;
mod rich_text;
mod room;
mod settings;
mod sidebar;
mod state;
mod sync;
mod transcript;
mod widgets;

use leptos::prelude::*;
use pidesk_protocol::session::SessionView;
use wasm_bindgen::prelude::wasm_bindgen;

use self::icon::Icon;
use self::state::{Room, State, use_state};
use self::widgets::{
    all, group, heading, hint, icon_button, live, maybe, problem, prose, span, spinner, switch,
    when,
};

#[wasm_bindgen(start)]
pub fn start() {
    std::panic::set_hook(Box::new(|panic| {
        // Nothing reactive can be trusted now, and a frozen window would explain nothing.
        if let Some(body) = document().body() {
            body.set_class_name("crashed");
            body.set_inner_text(&format!(
                "The window hit a fault. Your sessions are saved: close PiDesk and open it again.\n\n{panic}"
            ));
        }
    }));
    wasm_bindgen_futures::spawn_local(async {
        let first = sync::first_session().await;
        mount_to_body(|| app(first));
    });
}

fn app(first: Option<SessionView>) -> AnyView {
    let state = State::default();
    provide_context(state);
    state.fit_sidebar_to_window();
    if let Some(view) = first {
        sync::open(state, view.id.clone());
        state.view.set(Some(view));
    }

    let no_panel = move || match state.is_reviewing() || state.room() == Some(Room::Board) {
        true => !state.panel_beside_room.get(),
        false => state.panel_hidden.get(),
    };
    let open = state.fact(|view| Some(view.id.clone()));
    let session = switch(move || match (open.get(), state.unreadable.get()) {
        (_, Some(cause)) => without_session(unreadable(cause)),
        (None, None) => without_session(spinner("Opening…")),
        (Some(_), None) => untrack(session),
    });
    view! {
        <div class="app" class:no-sidebar=state.sidebar_hidden class:no-panel=no_panel>
            {sidebar::sidebar()}
            {session}
        </div>
        {late::view(late::syncing())}
        {dialogs::host()}
        {when(move || state.dialog.read().is_none(), toast)}
        {when(move || state.dragging.get(), || {
            group("drop-target", [prose("Drop files to attach them, or a folder to open or link it")])
        })}
    }
    .into_any()
}

fn session() -> AnyView {
    let state = use_state();
    review::provide();
    losses::provide();
    let room = Memo::new(move |_| state.room());
    let on_top = switch(move || match room.get() {
        Some(Room::Board) => untrack(|| late::view(late::board())),
        Some(Room::File(..)) => untrack(|| late::view(late::preview())),
        Some(Room::Review) | None => ().into_any(),
    });
    let review = move || {
        view! { <div class:covered=move || room.get() != Some(Room::Review)>{late::view(late::review())}</div> }.into_any()
    };
    view! {
        <main>
            {header::header()}
            // What is covered stays laid out, and so keeps its place.
            <div class="work">
                <div class="conversation" class:covered=move || room.read().is_some()>{group("work", [late::view(late::transcript())])}
                    {composer::composer()}</div>
                {when(move || state.is_reviewing(), review)}
                {on_top}
            </div>
        </main>
        {panel::panel()}
    }
    .into_any()
}

fn unreadable(cause: String) -> AnyView {
    all([
        heading("This session cannot be opened"),
        problem(cause),
        hint(
            "Your other sessions are not affected. To delete this one, use its ⋯ button in the list.",
        ),
    ])
}

fn without_session(message: AnyView) -> AnyView {
    view! { <main><header class="top">{header::sidebar_toggle()}</header>{group("centred", [message])}</main> }
        .into_any()
}

/// A modal dialog makes everything outside it inert, so an open one holds the toast itself.
fn toast() -> AnyView {
    let state = use_state();
    let message = live(move || {
        maybe(state.toast.get().map(|toast| {
            let dismiss = icon_button(Icon::Close, "Dismiss", move || state.toast.set(None));
            let offer = toast.offer.map(|(label, dialog)| {
                widgets::button(label, move || {
                    state.toast.set(None);
                    state.show(dialog.clone());
                })
            });
            group(
                if toast.is_error { "toast bad" } else { "toast" },
                [span("", toast.message), maybe(offer), dismiss],
            )
        }))
    });
    view! { <div class="toasts" aria-live="assertive">{message}</div> }.into_any()
}
