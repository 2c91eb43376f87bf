//! What is under way in the session, drawn below its last row.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Continue, KeepRunning},
    input::Input,
    session::{Queued, Retry, Status},
    window::Action,
};
use pidesk_record::{entry::Outcome, session::Delivery};

use crate::app::dialogs::Dialog;
use crate::app::settings::Section;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, group, live, maybe, primary, problem, quiet, seconds_until, span, spinner,
    warning, when,
};
use crate::app::{actions, rich_text};
use crate::text::{ansi, format, markdown, visible};

/// "Keep running" is offered once the timeout is this near, so that quick commands stay calm.
const NEAR_TIMEOUT_SECONDS: u64 = 25;

pub fn now() -> AnyView {
    let state = use_state();
    let retry = state.fact(|view| view.retry.clone());
    let queued = state.fact(|view| view.queued.clone());
    let attaching = state.fact(|view| view.attaching.join(", "));
    let owner = state.fact(|view| view.owner.clone());
    let trouble = state.fact(|view| view.problem.clone());
    let has_activity = state.fact(|view| view.activity.is_some());
    all([
        stream(),
        when(move || has_activity.get(), activity),
        live(move || maybe(retry.get().map(countdown))),
        live(move || maybe(trouble.get().map(problem))),
        status(),
        live(move || {
            let names = Some(attaching.get()).filter(|names| !names.is_empty());
            maybe(names.map(|names| {
                let text = span("", visible::line(&format!("Attach {names}")));
                group("prompt queued", [text, span("badge", "after this step")])
            }))
        }),
        live(move || all(queued.get().into_iter().map(waiting_message))),
        live(move || {
            maybe(owner.get().map(|owner| {
                warning(format!("In use by {owner}. You can watch and export until it is done."))
            }))
        }),
    ])
}

fn stream() -> AnyView {
    let state = use_state();
    let text = state.fact(|view| view.stream.text.clone());
    let thinking = state.fact(|view| view.stream.thinking.clone());
    let output = state.fact(|view| view.stream.output.clone());
    let thoughts = move || {
        let thoughts = live(move || rich_text::markdown(&thinking.read()));
        view! { <details class="fold thinking"><summary>"Thinking"</summary>{thoughts}</details> }
            .into_any()
    };
    let answer = move || {
        view! { <div class="answer markdown" inner_html=move || markdown::html(&text.read())></div> }.into_any()
    };
    all([
        when(move || !thinking.read().is_empty(), thoughts),
        when(move || !text.read().is_empty(), answer),
        when(move || !output.read().is_empty(), move || tail(output)),
    ])
}

/// Output that keeps its last line in sight.
fn tail(output: Memo<String>) -> AnyView {
    view! { <div class="tail"><pre class="terminal" inner_html=move || ansi::html(output.read().trim_end())></pre></div> }.into_any()
}

fn activity() -> AnyView {
    let state = use_state();
    let label = state.fact(|view| {
        view.activity.as_ref().map(|activity| activity.label.clone()).unwrap_or_default()
    });
    let fraction = state.fact(|view| view.activity.as_ref()?.fraction);
    let log = state.fact(|view| {
        view.activity.as_ref().map(|activity| activity.log.clone()).unwrap_or_default()
    });
    view! {
        <div class="activity">
            {group("spread", [live(move || spinner(label.get())), button("Cancel", move || actions::perform(state, Action::Stop))])}
            <progress aria-label=label value=fraction hidden=move || fraction.read().is_none()></progress>
            {when(move || !log.read().is_empty(), move || tail(log))}
        </div>
    }
    .into_any()
}

fn countdown(retry: Retry) -> AnyView {
    let seconds = seconds_until(retry.at_ms);
    live(move || {
        warning(format!("{} Attempt {} starts in {} s.", retry.cause, retry.attempt, seconds.get()))
    })
}

fn status() -> AnyView {
    let state = use_state();
    let status = state.fact(|view| Some(view.status).filter(|_| view.activity.is_none()));
    let deadline = state.fact(|view| view.command_deadline_ms);
    let go_on = move || state.send(|session| Continue { session, limits: None });
    live(move || match status.get() {
        Some(Status::Working) => group(
            "working spread",
            [spinner("Pi is working…"), live(move || maybe(deadline.get().map(timeout)))],
        ),
        Some(Status::Waiting) => {
            group("working", [span("status warn", "Waiting for your decision")])
        }
        Some(Status::Interrupted) => {
            let text =
                span("", "This turn was interrupted. Nothing that changed files will run twice.");
            group("callout warn spread", [text, primary("Continue", go_on)])
        }
        Some(Status::Failed) => {
            let (label, section) =
                match state.timeline.read().last_turn_end().map(|(_, outcome)| outcome) {
                    Some(Outcome::OverBudget | Outcome::StepLimit) => ("Continue", Section::Limits),
                    Some(Outcome::Blocked | Outcome::Lost) => ("Continue", Section::Gate),
                    _ => ("Try again", Section::Model),
                };
            let settings = button("Settings", move || state.show(Dialog::Settings(section)));
            group("actions", [primary(label, go_on), settings])
        }
        Some(Status::Idle | Status::Unreadable) | None => ().into_any(),
    })
}

fn timeout(deadline_ms: u64) -> AnyView {
    let state = use_state();
    let seconds = seconds_until(deadline_ms);
    when(
        move || seconds.get() <= NEAR_TIMEOUT_SECONDS,
        move || {
            let left = live(move || span("hint", format!("Times out in {} s", seconds.get())));
            group(
                "actions",
                [
                    left,
                    quiet("Keep running", move || state.send(|session| KeepRunning { session })),
                ],
            )
        },
    )
}

fn waiting_message(queued: Queued) -> AnyView {
    let when = match queued.delivery {
        Delivery::Steer => "after this step",
        Delivery::FollowUp => "after this turn",
    };
    let text = match queued.input {
        Input::Prompt(text) => format::shortened(&text, 400),
        command => visible::line(&command.to_typed()),
    };
    group("prompt queued", [span("", text), span("badge", when)])
}
