//! What sessions, models, images and volumes take, and removing the unused ones.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadStorage, RemoveUnused},
    storage::{Storage, Stored, StoredKind},
};

use super::{Size, close_button, modal};
use crate::app::bridge::call;
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{all, danger, group, heading, hint, live, maybe, problem, span, spinner};
use crate::text::format;

pub fn storage() -> AnyView {
    let (state, busy) = (use_state(), RwSignal::new(false));
    let engine = StoredValue::new(state.fact(|view| view.info.engine.clone()).get_untracked());
    let storage = load(move || (!busy.get()).then(|| ReadStorage { engine: engine.get_value() }));
    let offer = live(move || {
        let items: Vec<_> = storage.value().iter().flat_map(Storage::unused).cloned().collect();
        if busy.get() {
            return spinner("Removing…");
        }
        maybe((!items.is_empty()).then(|| {
            danger(format!("Remove {} unused", items.len()), move || {
                state.attempt_once(
                    busy,
                    call(RemoveUnused { engine: engine.get_value(), items: items.clone() }),
                )
            })
        }))
    });
    modal(Size::Large, "Storage", [storage.show(listing)], [close_button("Close"), offer])
}

fn listing(Storage { items, problem: failure }: Storage) -> AnyView {
    let row = |Stored { kind, name, what, bytes, is_unused }: &Stored| {
        let name = maybe((*kind != StoredKind::Data).then(|| span("hint", name)));
        let state = maybe(is_unused.then(|| span("status warn", "unused")));
        group("stored", [span("", what), name, state, span("size", format::bytes(*bytes))])
    };
    let section = |(kind, title)| {
        let rows: Vec<_> = items.iter().filter(|item| item.kind == kind).map(row).collect();
        let remark = maybe((kind == StoredKind::Image).then(|| hint(Storage::IMAGES_SHARE)));
        maybe((!rows.is_empty()).then(|| all([heading(title), group("stored-list", rows), remark])))
    };
    let meaning = hint(
        "Unused means that no session, project or setting here refers to it. It is built or downloaded again if needed.",
    );
    all([meaning, maybe(failure.map(problem)), all(StoredKind::ALL.map(section))])
}
