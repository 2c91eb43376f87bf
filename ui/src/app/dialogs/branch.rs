//! Committing the chosen changes to a new branch.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ApplyToBranch,
    changes::{ApplyChoice, NewBranch},
};

use pidesk_record::{changes::Capped, loss::Lost};

use super::{Size, close_button, modal};
use crate::app::bridge::call;
use crate::app::state::use_state;
use crate::app::widgets::{
    bullets, field, group, hint, live, maybe, primary, problem, span, text_field,
};
use crate::app::{losses, sync};
use crate::text::format;

const WORDS_IN_NAME: usize = 5;
const REFUSALS_LISTED: usize = 20;

pub fn branch(choice: ApplyChoice, files: usize, message: String, lost: &Capped<Lost>) -> AnyView {
    let state = use_state();
    let title = state.view.read_untracked().as_ref().and_then(|view| view.info.title.clone());
    let (name, message) =
        (RwSignal::new(name_for(&title.unwrap_or_default())), RwSignal::new(message));
    let (committing, outcome) = (RwSignal::new(false), RwSignal::new(Ok(Vec::new())));
    let commit = move || {
        let branch = NewBranch {
            name: name.get_untracked().trim().to_owned(),
            message: Some(message.get_untracked()),
        };
        let choice = choice.clone();
        state.attempt_once(committing, async move {
            match call(ApplyToBranch { session: state.session()?, choice, branch }).await {
                Ok(report) if report.commit.is_some() => {
                    state.close_dialog();
                    sync::jump_to_newest(state);
                }
                other => _ = outcome.try_set(other.map(|report| report.refused)),
            }
            Ok(())
        });
    };
    let refusals = live(move || match outcome.get() {
        Err(error) => problem(error.message),
        Ok(refused) => maybe((!refused.is_empty()).then(|| {
            let title = span(
                "",
                format!("No branch was made, because of {}:", format::count(refused.len(), "file")),
            );
            group(
                "callout bad",
                [title, bullets(refused.iter().take(REFUSALS_LISTED).map(ToString::to_string))],
            )
        })),
    });
    modal(
        Size::Small,
        "Apply to a branch",
        [
            maybe((!lost.is_empty()).then(|| {
                group(
                    "callout bad",
                    [span("", "The commit would lack this content of yours:"), losses::list(lost)],
                )
            })),
            text_field("New branch", "fix-prices", name),
            field(
                "Commit message",
                view! { <textarea rows="6" bind:value=message></textarea> }.into_any(),
            ),
            hint(
                "One commit in your name, on top of your HEAD. Your files, your index and the branch that you are on stay as they are.",
            ),
            refusals,
        ],
        [
            close_button("Cancel"),
            primary(format!("Commit {}", format::count(files, "file")), commit),
        ],
    )
}

fn name_for(title: &str) -> String {
    let words = title.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.take(WORDS_IN_NAME).collect::<Vec<_>>().join("-").to_lowercase();
    format!("pidesk/{}", if name.is_empty() { "changes" } else { &name })
}
