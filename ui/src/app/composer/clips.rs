//! Long pastes and images, which ride along with the prompt as chips.

use leptos::prelude::*;
use leptos::web_sys::Event;
use pidesk_protocol::{
    api::{FitImage, ReadClips, SaveClips, SeesImages},
    input::{ImageSource, Input},
};
use pidesk_record::pending::Clips;

use crate::app::bridge::{self, Reply, call};
use crate::app::clipboard;
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::{load_here, one_at_a_time};
use crate::app::rich_text;
use crate::app::state::{State, use_state};
use crate::app::widgets::{button, code, group, icon_button, span, switch, when};
use crate::text::format;

/// Restores this session's clips, then saves every change to them.
pub fn keep(state: State) {
    let Ok(session) = state.session() else { return };
    let (stored, owner) = (StoredValue::new(None), session.clone());
    state.clips.set(Clips::default());
    state.attempt(async move {
        let saved = call(ReadClips { session: owner }).await?;
        if stored.try_set_value(Some(saved.clone())).is_none() {
            state.clips.update(|clips| {
                clips.texts.splice(..0, saved.texts);
                clips.images.splice(..0, saved.images);
            });
        }
        Ok(())
    });
    let changed = move || {
        let clips = state.clips.get();
        let before =
            stored.write_value().as_mut().map(|it| std::mem::replace(it, clips.clone()))?;
        (before != clips && state.is_current(&session))
            .then(|| SaveClips { session: session.clone(), clips })
    };
    // A session that another process owns cannot be written to; the chips are still on screen.
    one_at_a_time(changed, |request| async move { drop(call(request).await) });
}

/// Whether the paste becomes a chip, and so must not reach the text.
pub fn take_paste(state: State, event: &Event) -> bool {
    let text = clipboard::text_of(event);
    if text.is_empty() {
        let images = clipboard::images_of(event);
        state.attempt(async move {
            let images =
                images.await.map_err(|_| bridge::failure("The clipboard could not be read."))?;
            for image in images {
                fit(state, ImageSource::Base64(image)).await?;
            }
            Ok(())
        });
    } else if format::is_long(&text) {
        state.clips.write().texts.push(text.replace("\r\n", "\n"));
    } else {
        return false;
    }
    event.prevent_default();
    true
}

pub fn add_image(state: State, source: ImageSource) {
    state.attempt(fit(state, source));
}

async fn fit(state: State, source: ImageSource) -> Reply<()> {
    let (session, image) = (state.session()?, call(FitImage { source }).await?);
    if state.clips.read_untracked().images.len() >= Clips::MAX_IMAGES {
        return Err(bridge::failure(format!(
            "A prompt can have up to {} images.",
            Clips::MAX_IMAGES
        )));
    }
    if state.is_current(&session) {
        state.clips.write().images.push(image);
    }
    Ok(())
}

/// Keeps whatever was pasted while `sent` was on its way.
pub fn remove(state: State, sent: &Clips) {
    state.clips.update(|clips| {
        clips.texts.retain(|text| !sent.texts.contains(text));
        clips.images.retain(|image| !sent.images.contains(image));
    });
}

pub fn chips() -> AnyView {
    let state = use_state();
    switch(move || {
        let clips = state.clips.read();
        let images = clips.images.iter().enumerate().map(|(at, image)| {
            let picture = view! { <img src=rich_text::data_url(&image.mime, &image.data) alt=format!("Image {}", at + 1) /> };
            let remove = move || _ = state.clips.write().images.remove(at);
            group("clip", [picture.into_any(), icon_button(Icon::Close, format!("Remove image {}", at + 1), remove)])
        });
        let texts = clips.texts.iter().enumerate().map(|(at, text)| {
            let unfold = move |_| {
                let pasted = Clips { texts: vec![state.clips.write().texts.remove(at)], images: Vec::new() };
                let typed = state.draft.get_untracked();
                let text = pasted.after(&typed);
                state.draft.set(if typed.trim().is_empty() { Input::Prompt(text).to_typed() } else { text });
            };
            let size = format!("Pasted, {}", format::count(text.lines().count(), "line"));
            let start = code(text.trim_start().lines().next().unwrap_or_default());
            let name = view! { <button type="button" class="quiet" title="Put it into the prompt, to edit it" on:click=unfold>{span("", size)} {start}</button> };
            let remove = move || _ = state.clips.write().texts.remove(at);
            group("clip", [name.into_any(), icon_button(Icon::Close, format!("Remove paste {}", at + 1), remove)])
        });
        group("clips", images.chain(texts))
    })
}

/// Says so if the prompt has an image that the model would not see.
pub fn blindness() -> AnyView {
    let state = use_state();
    when(
        move || !state.clips.read().images.is_empty(),
        move || {
            let model = state.fact(|view| view.model.clone());
            let sees = load_here(move |session| {
                model.get();
                state.settings.track();
                SeesImages { session }
            });
            when(
                move || sees.value() == Some(false),
                move || {
                    let text =
                        span("", "This model cannot see images. It would get only the text.");
                    group(
                        "callout warn spread",
                        [text, button("Choose another", move || state.show(Dialog::Models))],
                    )
                },
            )
        },
    )
}
