//! Sending an earlier prompt again, edited or as it was. It is a rewind, and shown as one.

use leptos::prelude::*;
use pidesk_protocol::api::{PreviewRewind, ReadPrompt, Resend};
use pidesk_record::entry::{Body, Seq};

use super::{Size, close_button, confirm::effects, modal};
use crate::app::bridge::call;
use crate::app::load::{load, load_here};
use crate::app::state::use_state;
use crate::app::sync;
use crate::app::widgets::{all, field, group, hint, maybe, primary, prose, span, when};
use crate::text::format;

pub fn resend(seq: Seq, is_edit: bool) -> AnyView {
    let state = use_state();
    let prompt = load_here(move |session| ReadPrompt { session, seq });
    let preview = load(move || {
        Some(PreviewRewind { session: state.session().ok()?, seq: prompt.value()?.parent? })
    });
    let (text, sending) = (RwSignal::new(String::new()), RwSignal::new(false));
    let form = prompt.show_once_loaded(move |prompt| {
        let Body::User { text: asked, images } = prompt.body else { return ().into_any() };
        let images = (!images.is_empty())
            .then(|| hint(format!("With its {}.", format::count(images.len(), "image"))));
        let shown = match is_edit {
            true => field(
                "Prompt",
                view! { <textarea rows="6" dir="auto" bind:value=text></textarea> }.into_any(),
            ),
            false => group("prompt", [span("", format::shortened(&asked, 300))]),
        };
        text.set(asked);
        all([shown, maybe(images)])
    });
    let send = move || {
        let Some(prompt) = prompt.value() else { return };
        state.attempt_once(sending, async move {
            call(Resend {
                session: state.session()?,
                prompt: prompt.seq,
                text: text.get_untracked(),
            })
            .await?;
            state.close_dialog();
            sync::jump_to_newest(state);
            Ok(())
        });
    };
    let (title, action) = if is_edit {
        ("Edit this prompt", "Rewind and send")
    } else {
        ("Try this answer again?", "Rewind and retry")
    };
    modal(
        Size::Small,
        title,
        [
            form,
            prose(
                "The sandbox's files and the conversation go back to how they were before this prompt. You can undo this.",
            ),
            preview.show(effects),
        ],
        [close_button("Cancel"), when(move || preview.is_ready(), move || primary(action, send))],
    )
}
