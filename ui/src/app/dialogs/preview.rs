//! One file of the workspace, a page at a time.

use leptos::prelude::*;
use pidesk_protocol::{
    api::PreviewFile,
    workspace::{Preview, PreviewContent, PreviewCursor},
};

use super::{Size, close_button, modal};
use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, empty, group, hint, live, maybe, primary, span};
use crate::app::{actions, rich_text};
use crate::text::{self, format, highlight, visible};

pub fn preview(path: String) -> AnyView {
    let state = use_state();
    let title = visible::line(rich_text::relative(&path));
    let path = StoredValue::new(path);
    // The start of every page up to the one on screen.
    let trail = RwSignal::new(vec![PreviewCursor::default()]);
    let preview = load_here(move |session| PreviewFile {
        session,
        path: path.get_value(),
        cursor: trail.read().last().copied().unwrap_or_default(),
    });
    let header = StoredValue::new(None);
    let pager = live(move || {
        maybe(preview.value().map(|preview| {
            let page = trail.read().len();
            let previous =
                (page > 1).then(|| button("Previous", move || trail.write().truncate(page - 1)));
            let next = preview.next.map(|next| button("Next", move || trail.write().push(next)));
            let place = if previous.is_some() || next.is_some() {
                format!("Page {page} · ")
            } else {
                String::new()
            };
            group(
                "actions",
                [maybe(previous), maybe(next), span("hint", place + &format::bytes(preview.bytes))],
            )
        }))
    });
    modal(
        Size::Large,
        &title,
        [preview.show(move |preview| content(preview, trail, header))],
        [
            group("start", [pager]),
            close_button("Close"),
            primary("Save as…", move || actions::save_as(state, path.get_value())),
        ],
    )
}

/// `header` carries a table's first row over to its later pages.
fn content(
    preview: Preview,
    trail: RwSignal<Vec<PreviewCursor>>,
    header: StoredValue<Option<Vec<String>>>,
) -> AnyView {
    match preview.content {
        PreviewContent::Text { text } if text.is_empty() => empty("This file is empty."),
        PreviewContent::Text { text } => group("fill", [rich_text::source(&text.replace("\r\n", "\n"), highlight::language_of(&preview.path))]),
        PreviewContent::Markdown { text } => rich_text::markdown(&text),
        PreviewContent::Image { image } => {
            view! { <img class="picture" src=rich_text::data_url(&image.mime_type, &image.base64) alt=preview.path /> }.into_any()
        }
        PreviewContent::Binary => empty("There is no preview for this kind of file. Save it to open it in another program."),
        PreviewContent::Table { mut rows, sheets, columns_cut } => {
            let cursor = trail.read_untracked().last().copied().unwrap_or_default();
            if cursor.position == 0 {
                header.set_value((!rows.is_empty()).then(|| rows.remove(0)));
            }
            let tab = |(sheet, name): (u32, String)| {
                let open = move |_| trail.set(vec![PreviewCursor { sheet, position: 0 }]);
                view! { <button type="button" aria-pressed=(sheet == cursor.sheet).to_string() on:click=open>{name}</button> }.into_any()
            };
            all([
                maybe((sheets.len() > 1).then(|| group("choices", (0..).zip(sheets).map(tab)))),
                maybe(columns_cut.then(|| hint("Only the first columns are shown."))),
                table(header.get_value(), rows),
            ])
        }
    }
}

pub fn table(header: Option<Vec<String>>, rows: Vec<Vec<String>>) -> AnyView {
    view! { <div class="table-box" tabindex="0" inner_html=text::table::html(&header.unwrap_or_default(), &rows)></div> }.into_any()
}
