//! Comments on lines, which wait until they are sent together.

use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;
use pidesk_protocol::{
    api::{ErrorCode, SendComments},
    review::DiffLine,
};
use pidesk_record::review::{Comment, LinePlace};

use super::changes::Changes;
use crate::app::bridge::call;
use crate::app::dialogs::Dialog;
use crate::app::widgets::{button, code, group, hint, primary, quiet, span, switch};
use crate::app::{browser, sync};
use crate::review::{File, blocks::number_of};
use crate::text::{format, visible};

const INPUT_ID: &str = "comment";

/// The places that have a comment, or are getting one.
pub fn places(changes: Changes) -> Vec<LinePlace> {
    let mut places: Vec<_> =
        changes.marks.read().comments.iter().map(|it| it.place.clone()).collect();
    let writing = changes.writing.read().as_ref().map(|it| it.place.clone());
    places.extend(writing.filter(|place| !places.contains(place)));
    places
}

pub fn begin(changes: Changes, file: &File, line: &DiffLine) {
    let (number, is_removed) = number_of(line);
    edit(
        changes,
        LinePlace {
            path: file.change.path.clone(),
            line: number,
            is_removed,
            quote: line.text.clone(),
        },
    );
}

fn edit(changes: Changes, place: LinePlace) {
    changes.write(None);
    let text = untrack(|| text_at(changes, &place));
    changes.write(Some(Comment { place, text }));
    browser::focus(INPUT_ID);
}

fn text_at(changes: Changes, place: &LinePlace) -> String {
    let marks = changes.marks.read();
    marks
        .comments
        .iter()
        .find(|it| it.place == *place)
        .map(|it| it.text.clone())
        .unwrap_or_default()
}

pub fn comment(changes: Changes, place: &LinePlace) -> AnyView {
    let (title, place) = (visible::line(&place.to_string()), StoredValue::new(place.clone()));
    let is_open = Memo::new(move |_| {
        changes.writing.read().as_ref().is_some_and(|it| it.place == *place.read_value())
    });
    let text = Memo::new(move |_| text_at(changes, &place.read_value()));
    let delete =
        move || changes.marks.write().comments.retain(|it| it.place != *place.read_value());
    let content = switch(move || match is_open.get() {
        true => untrack(|| editor(changes)),
        false => {
            let tools =
                [quiet("Edit", move || edit(changes, place.get_value())), quiet("Delete", delete)];
            group("spread", [span("said", text.get()), group("row-actions", tools)])
        }
    });
    group(
        "line-comment",
        [group("about", [span("", title), code(place.read_value().quote.trim())]), content],
    )
}

fn editor(changes: Changes) -> AnyView {
    let input = NodeRef::<Textarea>::new();
    let text = changes.writing.read().as_ref().map(|it| it.text.clone()).unwrap_or_default();
    input.on_load(move |input| input.set_value(&text));
    let typed = move |event| {
        changes.writing.update(|writing| {
            writing.iter_mut().for_each(|it| it.text = event_target_value(&event))
        });
    };
    let key = move |event: KeyboardEvent| match event.key().as_str() {
        _ if browser::is_composing(&event) => {}
        // Escape keeps what was typed too: only Cancel drops it.
        key @ ("Enter" | "Escape") if key == "Escape" || !event.shift_key() => {
            event.prevent_default();
            changes.write(None);
        }
        _ => {}
    };
    let buttons = [
        primary("Add comment", move || changes.write(None)),
        button("Cancel", move || changes.writing.set(None)),
        hint("Comments are sent together."),
    ];
    view! {
        <textarea id=INPUT_ID rows="2" aria-label="Comment" placeholder="What should Pi change here?" node_ref=input on:input=typed on:keydown=key></textarea>
        {group("actions", buttons)}
    }
    .into_any()
}

pub fn send_button(changes: Changes) -> AnyView {
    let (state, sending) = (changes.state, RwSignal::new(false));
    let count = Memo::new(move |_| changes.marks.read().comments.len());
    let send = move |_| {
        changes.write(None);
        let comments = changes.marks.read_untracked().comments.clone();
        state.attempt_once(sending, async move {
            match call(SendComments { session: state.session()?, comments: comments.clone() }).await
            {
                Err(error) if error.code == Some(ErrorCode::NoModel) => state.show(Dialog::Setup),
                Err(error) => return Err(error),
                Ok(()) => {
                    changes
                        .marks
                        .try_update(|marks| marks.comments.retain(|it| !comments.contains(it)));
                    sync::jump_to_newest(state);
                }
            }
            Ok(())
        });
    };
    view! {
        <button type="button" hidden=move || count.get() == 0 disabled=sending on:click=send>
            {move || format!("Send {}", format::count(count.get(), "comment"))}
        </button>
    }
    .into_any()
}
