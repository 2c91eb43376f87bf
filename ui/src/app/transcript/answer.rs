//! The model's replies, and the end of a turn.

use leptos::prelude::*;
use pidesk_protocol::review::Scope;
use pidesk_record::{
    entry::{Outcome, Seq, TurnEnd},
    model::{Reply, StopReason},
};

use super::history_buttons;
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, code, fold, group, icon_button, maybe, problem, quiet, span, warning,
};
use crate::app::{actions, review, rich_text};
use crate::text::format;
use crate::timeline::Produced;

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

pub fn turn_end(seq: Seq, end: &TurnEnd, produced: &[Produced]) -> AnyView {
    let cause = end.cause.clone().and_then(|cause| match end.outcome {
        Outcome::Done | Outcome::Aborted => None,
        Outcome::Failed => Some(problem(cause)),
        Outcome::OverBudget | Outcome::StepLimit | Outcome::Blocked => Some(warning(cause)),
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
    all([
        files(seq, produced),
        maybe(cause),
        group("turn-end", [span("", figures), history_buttons(seq, [review, retry])]),
    ])
}

fn files(end: Seq, produced: &[Produced]) -> AnyView {
    let state = use_state();
    let images = produced
        .iter()
        .filter(|file| !file.embedded && rich_text::is_image(&file.path))
        .take(MAX_FILES);
    let more = (produced.len() > MAX_FILES).then(|| {
        quiet(format!("{} more", produced.len() - MAX_FILES), move || {
            review::open(state, Scope::Turn(end))
        })
    });
    let chips = produced.iter().take(MAX_FILES).map(|file| file_chip(&file.path));
    let list = (!produced.is_empty()).then(|| group("produced", chips.chain(more)));
    all(images.map(|file| rich_text::image(&file.path)).chain(list))
}

pub fn file_chip(path: &str) -> AnyView {
    let state = use_state();
    let name = rich_text::relative(path);
    let (opened, saved) = (rich_text::absolute(path), rich_text::absolute(path));
    view! {
        <span class="file-chip">
            <button type="button" class="quiet" on:click=move |_| state.show(Dialog::Preview(opened.clone()))>
                {Icon::File.view()} {code(name)}
            </button>
            {icon_button(Icon::Save, format!("Save {name} as…"), move || actions::save_as(state, saved.clone()))}
        </span>
    }
    .into_any()
}
