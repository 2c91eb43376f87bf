//! One file in the main area, a page at a time.

mod pager;
mod sheet;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ChooseEncoding, PreviewFile},
    documents::Part,
    preview::{Decoding, Preview, PreviewContent, PreviewCursor},
    workspace::ImageData,
};

use self::pager::Trail;
use super::bridge::call;
use super::load::load_here;
use super::room::room;
use super::state::{Room, use_state};
use super::widgets::{
    all, button, code, empty, fold, group, hint, live, maybe, span, switch, warning,
};
use super::{actions, encodings, rich_text};
use crate::text::{format, highlight};

pub fn preview() -> AnyView {
    let state = use_state();
    let Some(Room::File(file, part)) = untrack(|| state.room()) else { return ().into_any() };
    let (file, reread) = (StoredValue::new(file), Trigger::new());
    let trail = Trail::starting_at(PreviewCursor { part, position: 0 });
    let preview = load_here(move |session| {
        reread.track();
        PreviewFile { session, file: file.get_value(), cursor: trail.here() }
    });
    // A citation may have named it loosely.
    let path = Memo::new(move |_| {
        preview.value().map_or_else(|| file.read_value().path.clone(), |it| it.path)
    });
    let choose = move |encoding| {
        state.attempt(async move {
            call(ChooseEncoding {
                session: state.session()?,
                path: path.get_untracked(),
                encoding,
            })
            .await?;
            trail.start_at(None);
            reread.notify();
            Ok(())
        })
    };
    let facts = live(move || {
        maybe(preview.value().map(|it| {
            let version = it.is_kept.then(|| span("badge", "as this answer had it"));
            all([
                span("hint", format::bytes(it.bytes)),
                maybe(version),
                group("grow", []),
                pager::pager(trail, &it),
            ])
        }))
    });
    let header = StoredValue::new(None);
    let body = switch(move || {
        let drawn = preview.value().map(|it| {
            untrack(|| {
                all([
                    encoding(&it.decoding, choose),
                    all(it.notes.iter().map(warning)),
                    content(it, trail, header),
                ])
            })
        });
        maybe(drawn)
    });
    let tools = [
        live(move || code(rich_text::relative(&path.read()))),
        facts,
        button("Save as…", move || actions::save_as(state, file.get_value())),
    ];
    room(
        "preview",
        "Preview",
        tools,
        [group("preview-body", [preview.status(), pager::way_out(trail, preview), body])],
    )
}

fn encoding(decoding: &Decoding, choose: impl Fn(Option<String>) + 'static) -> AnyView {
    let (class, text, chosen) = match decoding {
        Decoding::Plain => return ().into_any(),
        Decoding::NotUtf8 => (
            "callout warn spread",
            "This file is not UTF-8, so some letters show as \u{FFFD}. Choose its encoding, for you and for Pi.",
            None,
        ),
        Decoding::Chosen(name) => (
            "callout spread",
            "You and Pi read this file in the encoding that you chose.",
            Some(name.as_str()),
        ),
    };
    group(class, [span("", text), encodings::choice(chosen, choose)])
}

/// `header` carries a table's first row over to its later pages.
fn content(preview: Preview, trail: Trail, header: StoredValue<Option<Vec<String>>>) -> AnyView {
    let picture = |class: &'static str, image: ImageData, alt: String| {
        view! { <img class=class src=rich_text::data_url(&image.mime_type, &image.base64) alt=alt /> }.into_any()
    };
    match preview.content {
        PreviewContent::Text { text } | PreviewContent::Markdown { text }
            if text.trim().is_empty() =>
        {
            empty("There is no text here.")
        }
        PreviewContent::Text { text } => {
            rich_text::source(&text.replace("\r\n", "\n"), highlight::language_of(&preview.path))
        }
        PreviewContent::Markdown { text } => {
            if let Some(Part::Named(heading)) = trail.here().part {
                request_animation_frame(move || go_to_heading(&heading.to_lowercase()));
            }
            reading([group("paper", [rich_text::markdown(&text)])])
        }
        PreviewContent::Image { image } => picture("picture", image, preview.path),
        PreviewContent::Page { image, text } => {
            let words = move || {
                if text.is_empty() {
                    hint("It has none: it may be a scan.")
                } else {
                    rich_text::source(&text, "")
                }
            };
            let alt = format!("Page {}", preview.place.map_or(1, |it| it.number));
            reading([picture("page", image, alt), fold(span("", "Text of this page"), words)])
        }
        PreviewContent::Binary => empty(
            "There is no preview for this kind of file. Save it to open it in another program.",
        ),
        PreviewContent::Sheet(view) => sheet::sheet(view, trail),
        PreviewContent::Table { mut rows } => {
            if trail.here().position == 0 {
                header.set_value((!rows.is_empty()).then(|| rows.remove(0)));
            }
            rich_text::table(header.get_value(), rows)
        }
    }
}

fn reading(parts: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <div class="reading" tabindex="0">{all(parts)}</div> }.into_any()
}

fn go_to_heading(wanted: &str) {
    let Ok(Some(text)) = document().query_selector(".paper > .markdown") else { return };
    let blocks = std::iter::successors(text.first_element_child(), |it| it.next_element_sibling());
    let mut fitting: Vec<_> = blocks
        .filter(|it| it.text_content().is_some_and(|it| it.to_lowercase().contains(wanted)))
        .collect();
    // Many documents have bold paragraphs for headings.
    fitting.sort_by_key(|it| {
        (!it.tag_name().starts_with('H'), it.text_content().map(|text| text.len()))
    });
    if let Some(found) = fitting.first() {
        found.set_class_name("cited");
        found.scroll_into_view();
    }
}
