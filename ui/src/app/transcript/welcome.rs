//! What an unused session shows: ways to bring files in, and a first prompt to try.

use leptos::prelude::*;
use pidesk_protocol::{api::AttachSample, window::Action, workspace::Sample};

use crate::app::icon::Icon;
use crate::app::models::built_in;
use crate::app::state::use_state;
use crate::app::widgets::{all, group, heading, hint, primary, span, when};
use crate::app::{actions, browser, composer};

/// A title, a prompt and the invented files that it needs.
type Example = (&'static str, &'static str, Option<Sample>);

/// Each shows a different part of PiDesk.
const EXAMPLES: [Example; 4] = [
    (
        "Compute on a file",
        "Total the revenue in sample-sales.csv by region. Which grew fastest?",
        Some(Sample::Sales),
    ),
    (
        "Check documents",
        "Do the invoices in sample-invoices.csv keep to sample-contract.pdf? Cite the page.",
        Some(Sample::Invoices),
    ),
    (
        "Fix a test",
        "Run python3 test_sample_prices.py, find out why a test fails, and fix it.",
        Some(Sample::FailingTest),
    ),
    ("Watch the gate block", "!rm -rf /workspace", Some(Sample::Sales)),
];
const FOR_JEV: Example = ("Ask Jev", "Ask Jev whether this is urgent: “Checkout is down.”", None);

pub fn welcome() -> AnyView {
    let state = use_state();
    let is_bare = Memo::new(move |_| state.timeline.read().rows().is_empty());
    let is_picked = state.fact(|view| view.info.model.is_some());
    let no_model = move || {
        !is_picked.get() && state.settings.read().as_ref().is_some_and(|it| !it.model_configured)
    };
    let has_jev = move || state.settings.read().as_ref().is_some_and(|it| it.jev_configured);
    let ask_for_model = move || {
        let text = span("", "No model yet. Commands after ! work without one.");
        let set_up = primary("Set up a model", move || actions::perform(state, Action::Setup));
        all([group("callout spread", [text, set_up]), built_in::progress(built_in::read())])
    };
    group(
        "welcome",
        [
            when(move || is_bare.get(), sources),
            when(no_model, ask_for_model),
            heading("Try"),
            group(
                "examples",
                EXAMPLES.map(example).into_iter().chain([when(has_jev, || example(FOR_JEV))]),
            ),
        ],
    )
}

fn sources() -> AnyView {
    let state = use_state();
    let source = |icon: Icon, title: &'static str, text: &'static str, action| {
        view! {
            <button type="button" on:click=move |_| actions::perform(state, action)>
                {icon.view()} <strong>{title}</strong> {span("hint", text)}
            </button>
        }
        .into_any()
    };
    view! {
        <h2>"What shall Pi work on?"</h2>
        {hint("Pi works on a copy, with no network. Your originals change only when you press Apply.")}
        {group("sources", [
            source(Icon::Folder, "Open a project", "A repo or any folder", Action::OpenProject),
            source(Icon::Attach, "Attach files", "Or drop them here", Action::Attach),
            source(Icon::Mount, "Link data", "A large folder or S3", Action::Mount),
        ])}
    }
    .into_any()
}

fn example((title, prompt, sample): Example) -> AnyView {
    let state = use_state();
    let fill = move |_| {
        state.draft.set(prompt.to_owned());
        if let Some(sample) = sample {
            state.send(|session| AttachSample { session, sample });
        }
        browser::focus(composer::INPUT_ID);
    };
    view! { <button type="button" class="quiet" on:click=fill><strong>{title}</strong> <span>{prompt}</span></button> }.into_any()
}
