//! The frame of what covers the conversation, other than a review.

use leptos::prelude::*;
use leptos::web_sys::Element;

use super::browser;
use super::state::use_state;
use super::widgets::{all, group, quiet};

/// Escape leads back, as the first of its tools does.
pub fn room(
    class: &'static str,
    label: &'static str,
    tools: impl IntoIterator<Item = AnyView>,
    content: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    let state = use_state();
    let listener = window_event_listener(leptos::ev::keydown, move |event| {
        let is_typing = event_target::<Element>(&event).matches("input, select").unwrap_or(false);
        if event.key() == "Escape" && !is_typing && state.dialog.read_untracked().is_none() {
            state.go_back();
        }
    });
    on_cleanup(move || listener.remove());
    browser::focus_first(".room:not(.review)");
    let back = quiet(
        if untrack(|| state.is_reviewing()) { "← Review" } else { "← Conversation" },
        move || state.go_back(),
    );
    let tools = group("room-tools", [back].into_iter().chain(tools));
    view! { <section class=format!("room {class}") aria-label=label tabindex="-1">{tools} {all(content)}</section> }.into_any()
}
