//! Markdown, diffs and images from the workspace.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::web_sys::{Element, Event};
use pidesk_protocol::{
    api::{PreviewFile, ReadBoardAt},
    workspace::PreviewContent,
};
use pidesk_record::{entry::Seq, workspace::WORKSPACE_ROOT};

use super::bridge::call;
use super::dialogs::Dialog;
use super::load::load_here;
use super::state::{State, use_state};
use super::{actions, widgets};
use crate::text::{self, highlight};

/// Each image is a request and a decoded bitmap, so one answer cannot ask for any number.
const MAX_IMAGES: u32 = 12;

/// A path that may be relative to the workspace, as the shell sees it.
pub fn absolute(path: &str) -> String {
    if path.starts_with('/') { path.to_owned() } else { format!("{WORKSPACE_ROOT}/{path}") }
}

pub fn relative(path: &str) -> &str {
    path.strip_prefix(WORKSPACE_ROOT).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

pub fn data_url(mime_type: &str, base64: &str) -> String {
    format!("data:{mime_type};base64,{base64}")
}

pub fn markdown(source: &str) -> AnyView {
    interactive(text::markdown::html(source))
}

/// The answer at entry `seq`, whose citations open the cards of the board that it spoke of.
pub fn answer(source: &str, seq: Seq) -> AnyView {
    if text::citation::find(source).next().is_none() {
        return markdown(source);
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
    let cited =
        widgets::switch(move || interactive(text::markdown::html_citing(&source, cards.get())));
    view! { <div on:click=move |event| _ = open(&event) on:keydown=pressed>{cited}</div> }
        .into_any()
}

pub fn is_image(path: &str) -> bool {
    let path = path.to_lowercase();
    [".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp"].iter().any(|ending| path.ends_with(ending))
}

/// The workspace image at `path`, which opens its preview when clicked.
pub fn image(path: &str) -> AnyView {
    interactive(text::markdown::image(path, path))
}

pub fn diff(unified: &str, path: &str) -> AnyView {
    let html = text::diff::html(unified, highlight::language_of(path));
    view! { <div class="diff-box" tabindex="0" inner_html=html></div> }.into_any()
}

pub fn source(code: &str, language: &str) -> AnyView {
    widgets::terminal(highlight::html(code, language))
}

fn interactive(html: String) -> AnyView {
    let state = use_state();
    let root = NodeRef::<Div>::new();
    if html.contains("<img") {
        root.on_load(move |root| {
            let images = root.get_elements_by_tag_name("img");
            (0..MAX_IMAGES)
                .map_while(|index| images.item(index))
                .for_each(|image| fill(state, image));
        });
    }
    let pressed = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" && event_target::<Element>(&event).tag_name() == "A" {
            event.prevent_default();
            follow(state, &event);
        }
    };
    view! {
        <div class="markdown" node_ref=root inner_html=html on:click=move |event| follow(state, &event) on:keydown=pressed></div>
    }
    .into_any()
}

fn follow(state: State, event: &Event) {
    let Ok(Some(target)) =
        event_target::<Element>(event).closest("[data-link], [data-file], [data-copy]")
    else {
        return;
    };
    if let Some(link) = target.get_attribute("data-link") {
        state.show(Dialog::Link(link));
    } else if let Some(path) = target.get_attribute("data-file") {
        state.show(Dialog::Preview(absolute(&path)));
    } else if let Some(code) = target.get_attribute("data-copy") {
        actions::copy(state, code);
    }
}

/// An image that cannot be read keeps its description, and a click on it tells why.
fn fill(state: State, element: Element) {
    let (Ok(session), Some(path)) = (state.session(), element.get_attribute("data-file")) else {
        return;
    };
    leptos::task::spawn_local(async move {
        let preview =
            call(PreviewFile { session, path: absolute(&path), cursor: Default::default() }).await;
        if let Ok(PreviewContent::Image { image }) = preview.map(|preview| preview.content) {
            let _ = element.set_attribute("src", &data_url(&image.mime_type, &image.base64));
        }
    });
}
