//! Markdown, diffs and images from the workspace.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::web_sys::{Element, Event};
use pidesk_protocol::{
    api::{PreviewFile, ReadBoardAt},
    citations::{Citation, absolute},
    preview::{FileRef, PreviewContent},
};
use pidesk_record::{entry::Seq, workspace::WORKSPACE_ROOT};

use super::bridge::call;
use super::dialogs::Dialog;
use super::load::load_here;
use super::state::{Room, State, use_state};
use super::{actions, widgets};
use crate::text::{self, highlight};

/// Each image is a request and a decoded bitmap, so one answer cannot ask for any number.
const MAX_IMAGES: u32 = 12;

pub fn relative(path: &str) -> &str {
    path.strip_prefix(WORKSPACE_ROOT).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

pub fn data_url(mime_type: &str, base64: &str) -> String {
    format!("data:{mime_type};base64,{base64}")
}

pub fn markdown(source: &str) -> AnyView {
    interactive(text::markdown::html(source), None)
}

/// The answer at entry `seq`, whose citations open the cards and the files that it spoke of.
pub fn answer(source: &str, seq: Seq) -> AnyView {
    if text::citation::find(source).next().is_none() {
        return interactive(text::markdown::html(source), Some(seq));
    }
    let (state, source) = (use_state(), source.to_owned());
    let loaded = load_here(move |session| ReadBoardAt { session, seq });
    let cards = Memo::new(move |_| loaded.value().flatten().map_or(0, |board| board.cards));
    let open = move |event: &Event| {
        let link = event_target::<Element>(event).closest("[data-card]").ok()??;
        let number = link.get_attribute("data-card")?.parse().ok()?;
        state.show(Dialog::Card { board: Box::new(loaded.value()??), number });
        Some(())
    };
    let pressed = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" {
            open(&event);
        }
    };
    let cited = widgets::switch(move || {
        interactive(text::markdown::html_citing(&source, cards.get()), Some(seq))
    });
    view! { <div on:click=move |event| _ = open(&event) on:keydown=pressed>{cited}</div> }
        .into_any()
}

/// A workspace image as the answer at `seq` has it, which opens its preview when clicked.
pub fn image(path: &str, seq: Seq) -> AnyView {
    let target = Citation { path: absolute(path), part: None }.link();
    interactive(text::markdown::image(&target, path), Some(seq))
}

pub fn table(header: Option<Vec<String>>, rows: Vec<Vec<String>>) -> AnyView {
    view! { <div class="table-box" tabindex="0" inner_html=text::table::html(&header.unwrap_or_default(), &rows)></div> }.into_any()
}

pub fn diff(unified: &str, path: &str) -> AnyView {
    let html = text::diff::html(unified, highlight::language_of(path));
    view! { <div class="diff-box" tabindex="0" inner_html=html></div> }.into_any()
}

pub fn source(code: &str, language: &str) -> AnyView {
    widgets::terminal(highlight::html(code, language))
}

fn interactive(html: String, answer: Option<Seq>) -> AnyView {
    let state = use_state();
    let root = NodeRef::<Div>::new();
    if html.contains("<img") {
        root.on_load(move |root| {
            let images = root.get_elements_by_tag_name("img");
            (0..MAX_IMAGES)
                .map_while(|index| images.item(index))
                .for_each(|image| fill(state, image, answer));
        });
    }
    let pressed = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" && event_target::<Element>(&event).tag_name() == "A" {
            event.prevent_default();
            follow(state, &event, answer);
        }
    };
    view! {
        <div class="markdown" node_ref=root inner_html=html on:click=move |event| follow(state, &event, answer) on:keydown=pressed></div>
    }
    .into_any()
}

fn follow(state: State, event: &Event, answer: Option<Seq>) {
    let Ok(Some(target)) =
        event_target::<Element>(event).closest("[data-link], [data-file], [data-copy]")
    else {
        return;
    };
    if let Some(link) = target.get_attribute("data-link") {
        state.show(Dialog::Link(link));
    } else if let Some(Citation { path, part }) = cited_by(&target) {
        state.open(Room::File(FileRef { path, answer }, part));
    } else if let Some(code) = target.get_attribute("data-copy") {
        actions::copy(state, code);
    }
}

fn cited_by(element: &Element) -> Option<Citation> {
    Citation::of_link(&element.get_attribute("data-file")?)
}

/// An image that cannot be read keeps its description, and a click on it tells why.
fn fill(state: State, element: Element, answer: Option<Seq>) {
    let (Ok(session), Some(Citation { path, .. })) = (state.session(), cited_by(&element)) else {
        return;
    };
    leptos::task::spawn_local(async move {
        let preview = call(PreviewFile {
            session,
            file: FileRef { path, answer },
            cursor: Default::default(),
        })
        .await;
        if let Ok(PreviewContent::Image { image }) = preview.map(|preview| preview.content) {
            let _ = element.set_attribute("src", &data_url(&image.mime_type, &image.base64));
        }
    });
}
