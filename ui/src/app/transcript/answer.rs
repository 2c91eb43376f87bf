//! The model's replies, and the end of a turn.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ListAnswerFiles, SaveAnswerFiles},
    citations::absolute,
    documents::is_picture,
    preview::FileRef,
    review::Scope,
    window::Picker,
};
use pidesk_record::{
    answer::AnswerFiles,
    entry::{Outcome, Seq, TurnEnd},
    model::{Reply, StopReason},
};

use super::history_buttons;
use crate::app::bridge::{self, call};
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::load_here;
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, code, fold, group, icon_button, live, maybe, problem, quiet, span, warning, when,
};
use crate::app::{actions, losses, review, rich_text};
use crate::text::format;

const MAX_FILES: usize = 8;

pub fn reply(seq: Seq, reply: &Reply) -> AnyView {
    let ending = match reply.stop {
        StopReason::Length => Some(warning("The reply was cut at the model's output limit.")),
        StopReason::Refusal => Some(warning("The model declined to go on.")),
        StopReason::End | StopReason::ToolCalls => None,
    };
    all([text(seq, &reply.thinking, &reply.text), maybe(ending)])
}

pub fn text(seq: Seq, thinking: &str, text: &str) -> AnyView {
    let state = use_state();
    let (thinking, source) = (thinking.to_owned(), text.to_owned());
    let thinking = (!thinking.is_empty()).then(|| {
        group("thinking", [fold(span("", "Thinking"), move || rich_text::markdown(&thinking))])
    });
    let text = (!text.trim().is_empty()).then(|| {
        let copy = icon_button(Icon::Copy, "Copy as Markdown", move || {
            actions::copy(state, source.clone())
        });
        group("answer", [rich_text::answer(text, seq), group("row-tools", [copy])])
    });
    all([maybe(thinking), maybe(text)])
}

pub fn turn_end(seq: Seq, end: &TurnEnd) -> AnyView {
    let cause = end.cause.clone().and_then(|cause| match end.outcome {
        Outcome::Done | Outcome::Aborted => None,
        Outcome::Failed => Some(problem(cause)),
        Outcome::OverBudget | Outcome::StepLimit | Outcome::Blocked | Outcome::Lost => {
            Some(warning(cause))
        }
    });
    let figures = [
        end.cause.clone().filter(|_| end.outcome == Outcome::Aborted).map(format::sentence),
        (end.steps > 0).then(|| format::count(end.steps as usize, "step")),
        (end.blocks > 0).then(|| format!("{} blocked", end.blocks)),
        (end.usage.total() > 0).then(|| format::count(end.usage.total() as usize, "token")),
        format::cost(end.cost_usd, end.unpriced_calls),
    ];
    let figures = figures.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let state = use_state();
    let review =
        icon_button(Icon::Diff, "Review this turn", move || review::open(state, Scope::Turn(seq)));
    let retry = icon_button(Icon::Retry, "Try this answer again", move || {
        state.show(Dialog::Resend { seq, is_edit: false })
    });
    let is_last =
        move || state.timeline.read().last_turn_end().is_some_and(|(last, _)| last == seq);
    all([
        when(is_last, losses::outstanding),
        kept_files(seq, end),
        maybe(cause),
        group("turn-end", [span("", figures), history_buttons(seq, [review, retry])]),
    ])
}

fn kept_files(seq: Seq, end: &TurnEnd) -> AnyView {
    if let Some(kept) = &end.files {
        return files(seq, kept);
    }
    let kept = load_here(move |session| ListAnswerFiles { session, seq });
    live(move || maybe(kept.value().map(|kept| files(seq, &kept))))
}

fn files(end: Seq, kept: &AnswerFiles) -> AnyView {
    let (state, count) = (use_state(), kept.made().count() + kept.omitted as usize);
    let images =
        kept.made().filter(|file| !file.is_embedded && is_picture(&file.path)).take(MAX_FILES);
    let more = (count > MAX_FILES).then(|| {
        quiet(format!("{} more", count - MAX_FILES), move || review::open(state, Scope::Turn(end)))
    });
    let save_all = (count > 1).then(|| quiet("Save all…", move || save_all(state, end)));
    let chips = kept
        .made()
        .take(MAX_FILES)
        .map(|file| file_chip(FileRef { path: absolute(&file.path), answer: Some(end) }));
    let list = (count > 0).then(|| group("produced", chips.chain(more).chain(save_all)));
    all(images.map(|file| rich_text::image(&file.path, end)).chain(list))
}

fn save_all(state: State, end: Seq) {
    state.attempt(async move {
        let session = state.session()?;
        if let Some(parent) = bridge::pick("Save all in", Picker::Folder).await?.pop() {
            let folder =
                call(SaveAnswerFiles { session, seq: Some(end), parent: parent.into() }).await?;
            state.confirm(format!("Saved in {}", folder.display()));
        }
        Ok(())
    });
}

pub fn file_chip(file: FileRef) -> AnyView {
    let state = use_state();
    let (name, saved) = (rich_text::relative(&file.path).to_owned(), file.clone());
    view! {
        <span class="file-chip">
            <button type="button" class="quiet" on:click=move |_| state.open_file(file.clone())>
                {Icon::File.view()} {code(&name)}
            </button>
            {icon_button(Icon::Save, format!("Save {name} as…"), move || actions::save_as(state, saved.clone()))}
        </span>
    }
    .into_any()
}
