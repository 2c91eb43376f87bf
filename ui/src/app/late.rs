//! What the person does not need in order to start typing. The build moves each part, with all that only it uses,
//! into a module of its own, which is loaded when the part is first shown.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_split_helpers::wasm_split;

use super::widgets::{live, maybe};

pub type Draw = fn() -> AnyView;

pub fn view(part: impl Future<Output = Draw> + 'static) -> AnyView {
    let loaded = RwSignal::new(None);
    spawn_local(async move { _ = loaded.try_set(Some(part.await)) });
    live(move || maybe(loaded.get().map(untrack)))
}

#[wasm_split(review)]
pub fn review() -> Draw {
    super::review::desk
}

#[wasm_split(dialogs)]
pub fn dialog() -> Draw {
    super::dialogs::current
}

#[wasm_split(dialogs)]
pub fn board() -> Draw {
    super::board::board
}

#[wasm_split(dialogs)]
pub fn preview() -> Draw {
    super::preview::preview
}

#[wasm_split(dialogs)]
pub fn files() -> Draw {
    super::panel::files
}

#[wasm_split(conversation)]
pub fn syncing() -> Draw {
    || {
        super::sync::start(super::state::use_state());
        ().into_any()
    }
}

#[wasm_split(conversation)]
pub fn transcript() -> Draw {
    super::transcript::transcript
}

#[wasm_split(conversation)]
pub fn panel() -> Draw {
    super::panel::content
}

#[wasm_split(review)]
pub fn changed_files() -> Draw {
    super::review::list
}
