//! What the person asked.

use leptos::prelude::*;
use pidesk_record::{entry::Seq, model::Image};

use super::history_buttons;
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::rich_text;
use crate::app::state::use_state;
use crate::app::widgets::{all, group, icon_button, maybe};
use crate::text::format;

pub fn prompt(seq: Seq, text: &str, images: &[Image]) -> AnyView {
    let (state, is_long) = (use_state(), format::is_long(text));
    let chosen = RwSignal::new(false);
    let is_whole = move || !is_long || chosen.get() || state.spot.get() == Some(seq);
    let more = is_long.then(|| {
        let label = format!("Show all {}", format::count(text.chars().count(), "character"));
        view! { <button type="button" class="quiet" hidden=is_whole on:click=move |_| chosen.set(true)>{label}</button> }.into_any()
    });
    let images = images.iter().map(|image| {
        view! { <img class="picture" src=rich_text::data_url(&image.mime, &image.data) alt="An image of the prompt" /> }.into_any()
    });
    let (text, start) = (
        text.to_owned(),
        format::shortened(&text.split_inclusive('\n').take(8).collect::<String>(), 800),
    );
    let text = view! {
        <div class="prompt">
            <div dir="auto">{move || if is_whole() { text.clone() } else { start.clone() }}</div>
            {maybe(more)}
            {all(images)}
        </div>
    };
    let edit = icon_button(Icon::Edit, "Edit and send again", move || {
        state.show(Dialog::Resend { seq, is_edit: true })
    });
    group("asked", [text.into_any(), history_buttons(seq, [edit])])
}
