//! Moving through a file's pages.

use leptos::prelude::*;
use pidesk_protocol::{
    documents::{Part, Unit},
    preview::{Place, Preview, PreviewCursor},
};

use crate::app::load::Loaded;
use crate::app::widgets::{button, group, span, when};
use crate::text::format;

/// The start of every page up to the one on screen.
#[derive(Clone, Copy)]
pub struct Trail(RwSignal<Vec<PreviewCursor>>);

impl Trail {
    pub fn starting_at(cursor: PreviewCursor) -> Self {
        Self(RwSignal::new(vec![cursor]))
    }

    pub fn here(self) -> PreviewCursor {
        self.0.read().last().cloned().unwrap_or_default()
    }

    pub fn start_at(self, part: Option<Part>) {
        self.0.try_set(vec![PreviewCursor { part, position: 0 }]);
    }
}

pub fn pager(trail: Trail, preview: &Preview) -> AnyView {
    let turn = |label: &'static str, to: Option<Box<dyn Fn()>>| {
        let disabled = to.is_none();
        view! { <button type="button" disabled=disabled on:click=move |_| to.iter().for_each(|go| go())>{label}</button> }.into_any()
    };
    let (page, go) =
        (trail.0.read_untracked().len(), move |number| trail.start_at(Some(Part::Number(number))));
    let (previous, place): (Option<Box<dyn Fn()>>, _) = match preview.place {
        Some(Place { unit, number, count }) => {
            let name = if unit == Unit::Slide { "Slide" } else { "Page" };
            let typed = move |event| {
                event_target_value(&event)
                    .trim()
                    .parse()
                    .into_iter()
                    .for_each(|it: u32| go(it.clamp(1, count)))
            };
            let field = view! {
                <label class="place">{name} <input type="text" inputmode="numeric" prop:value=number.to_string() on:change=typed />
                    {format!("of {}", format::number(count.into()))}</label>
            };
            ((number > 1).then(|| Box::new(move || go(number - 1)) as _), field.into_any())
        }
        None if page == 1 && preview.next.is_none() => return ().into_any(),
        None => (
            (page > 1).then(|| Box::new(move || trail.0.write().truncate(page - 1)) as _),
            span("hint", format!("Part {page}")),
        ),
    };
    let next =
        preview.next.clone().map(|next| Box::new(move || trail.0.write().push(next.clone())) as _);
    group("actions", [turn("Previous", previous), place, turn("Next", next)])
}

/// For a citation of a page or a sheet that the file does not have.
pub fn way_out(trail: Trail, preview: Loaded<Preview>) -> AnyView {
    let is_lost = move || preview.has_failed() && trail.here() != PreviewCursor::default();
    when(is_lost, move || {
        group("actions", [button("Open it at its start", move || trail.start_at(None))])
    })
}
