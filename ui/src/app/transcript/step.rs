//! One tool call: a line that opens to its verdict, output and changed files.

use leptos::prelude::*;
use pidesk_protocol::review::Scope;
use pidesk_record::{
    checkpoint::CheckpointSummary,
    connectors::ConnectorCall,
    entry::{Asked, CallResult, CallStatus, Choice, Details, Origin},
    gate::{JevReading, Verdict},
    requests::names,
    steps::{Stage, Step},
    workspace::{FileToolDetails, TextDiff},
};

use super::{call, history_buttons, request};
use crate::app::icon::Icon;
use crate::app::review::{self, change_list};
use crate::app::state::use_state;
use crate::app::widgets::{
    all, bullets, code, group, hint, icon_button, live, maybe, problem, quiet, span, terminal,
};
use crate::app::{board, losses, readings, rich_text};
use crate::text::{ansi, format};
use crate::timeline::Row;

/// Longer output is folded to this many lines.
const FOLDED_LINES: usize = 16;
/// A command that is longer, or has several lines, is repeated in full when the step is opened.
const SHORT_COMMAND: usize = 40;

pub fn step(row: Memo<Option<Row>>) -> AnyView {
    let state = use_state();
    let held = state.fact(|view| view.held);
    let with_row =
        move |render: fn(&Row) -> AnyView| live(move || maybe(row.read().as_ref().map(render)));
    let is_held =
        Memo::new(move |_| row.read().as_ref().is_some_and(|row| Some(row.key()) == held.get()));
    let chosen = RwSignal::new(None);
    Effect::new(move || {
        if state
            .spot
            .get()
            .is_some_and(|seq| row.read_untracked().as_ref().is_some_and(|row| row.holds(seq)))
        {
            chosen.set(Some(true));
        }
    });
    let open = Memo::new(move |_| {
        chosen
            .get()
            .unwrap_or_else(|| row.read().as_ref().is_some_and(|row| starts_open(&row.step)))
    });
    let body = live(move || {
        let row = row.read();
        let row = row.as_ref().filter(|_| open.get() || is_held.get());
        maybe(row.map(|row| {
            let (step, is_held) = (&row.step, is_held.get());
            let parts = match step.requested() {
                Some(requested) => match &requested.asked {
                    Asked::Packages(asked) => {
                        [request::card(step, requested, asked, is_held), after_request(step)]
                    }
                    Asked::Call(asked) => {
                        let result = step.result().filter(|it| it.status != CallStatus::Held);
                        [call::card(step, requested, asked, is_held), maybe(result.map(outcome))]
                    }
                },
                None => [body(step), maybe(is_held.then(|| readings::held_choices(row.key())))],
            };
            group("step-body", parts)
        }))
    });
    // A step that is being read must not fold away as the turn goes on.
    let flip = move |_| {
        let key = row.read().as_ref().map(Row::key).filter(|_| !open.get());
        chosen.set(Some(key.is_some()));
        state.unfolded.write().extend(key);
    };
    view! {
        <div class="step">
            <div class="step-line">
                <button type="button" aria-expanded=move || open.get().to_string() on:click=flip>
                    {with_row(summary)}
                </button>
                {with_row(tools)}
            </div>
            {body}
        </div>
    }
    .into_any()
}

fn tools(Row { step, .. }: &Row) -> AnyView {
    let state = use_state();
    maybe(step.result().map(|&CallResult { call, .. }| {
        let review = step.checkpoint().map(|_| {
            icon_button(Icon::Diff, "Review this step", move || {
                review::open(state, Scope::Step(call))
            })
        });
        history_buttons(call, review)
    }))
}

fn origin(step: &Step) -> Origin {
    step.origin().unwrap_or(Origin::Model)
}

fn command(step: &Step) -> Option<&str> {
    step.check().map(|check| check.command.as_str()).or_else(|| step.call()?.command())
}

fn to_connector(step: &Step) -> Option<&ConnectorCall> {
    step.requested()?.asked.call()
}

fn edit(result: &CallResult) -> Option<(&str, &TextDiff)> {
    match result.details.as_ref()? {
        Details::File(
            FileToolDetails::Edit { path, diff, .. } | FileToolDetails::Write { path, diff, .. },
        ) => Some((path, diff.as_ref()?)),
        _ => None,
    }
}

/// What the person asked for, must act on or would want to check is open from the start.
fn starts_open(step: &Step) -> bool {
    let details = step.result().and_then(|result| result.details.as_ref());
    matches!(origin(step), Origin::Person | Origin::PersonPrivate)
        || step.check().is_some_and(|check| check.verdict != Verdict::Pass)
        || step.requested().is_some_and(|it| {
            let went_well = step.result().is_none_or(|result| result.status == CallStatus::Ok);
            it.asked.call().is_none() || it.granted.is_none() || !went_well
        })
        || step.checkpoint_error().is_some()
        || step.checkpoint().is_some_and(|summary| !summary.losses.lost.is_empty())
        || matches!(details, Some(Details::Jev(_) | Details::File(FileToolDetails::Edit { .. })))
}

fn summary(Row { step, is_cut, .. }: &Row) -> AnyView {
    let name = step.call().map(|call| &call.name).or(step.result().map(|result| &result.name));
    let unnamed = if step.requested().is_some() { "install" } else { "bash" };
    let name = match origin(step) {
        Origin::Person if command(step).is_none() && name.is_some() => "restore".to_owned(),
        Origin::Person => "!".to_owned(),
        Origin::PersonPrivate => "!!".to_owned(),
        Origin::Model => name.map_or(unnamed, String::as_str).to_owned(),
        Origin::Mcp => format!("MCP {}", name.map_or(unnamed, String::as_str)),
    };
    let argument = |name: &str| step.call()?.arguments.get(name)?.as_str();
    let (name, asked) = match step.requested().map(|requested| &requested.asked) {
        Some(Asked::Call(ConnectorCall { version, arguments, .. })) => {
            (version.server.clone(), Some(format!("{} {arguments}", version.tool)))
        }
        Some(Asked::Packages(asked)) => (name, Some(names(asked))),
        None => (name, None),
    };
    let subject = (asked.as_deref())
        .or(command(step))
        .or_else(|| ["pattern", "path", "state", "search"].into_iter().find_map(argument));
    all([
        span("tool", name),
        code(rich_text::relative(subject.unwrap_or_default())),
        span("figures", figures(step)),
        maybe(step.result().filter(|_| has_loss(step)).map(|result| losses::badge(result.call))),
        badge(step, *is_cut),
    ])
}

fn has_loss(step: &Step) -> bool {
    step.checkpoint()
        .is_some_and(|it| !it.losses.lost.is_empty() || !it.losses.set_aside.is_empty())
}

fn figures(step: &Step) -> String {
    let result = step.result();
    let passed = step.check().filter(|check| check.verdict == Verdict::Pass);
    let passed = passed.map(|check| match check.jev.as_ref().and_then(JevReading::probabilities) {
        Some(read) => format!("safe {}", format::percent(read.safe())),
        None => "gate passed".to_owned(),
    });
    let lines = result.and_then(edit).map(|(_, diff)| format!("+{} −{}", diff.added, diff.removed));
    let changed =
        step.checkpoint().map(|summary| summary.changed.total as usize).filter(|&total| total > 0);
    let took = result
        .filter(|result| {
            result.command_output().is_some()
                || (to_connector(step).is_some() && result.duration_ms > 0)
        })
        .map(|result| format::duration(result.duration_ms));
    let parts = [passed, lines.or(changed.map(|total| format::count(total, "file"))), took];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn badge(step: &Step, is_cut: bool) -> AnyView {
    let Some(result) = step.result() else {
        let waits = step.requested().filter(|it| it.granted.is_none()).map(|_| Verdict::Hold);
        let verdict = step.check().map(|check| check.verdict).or(waits);
        return match (step.stage(), verdict, step.choice()) {
            (_, _, Some(Choice::Refuse)) => span("badge", "refused"),
            (Stage::NotRun, ..) => span("badge", "not run"),
            (Stage::Unanswered, ..) => span("badge warn", "no result"),
            (_, Some(Verdict::Hold), None) => span("badge warn", "held"),
            (_, Some(Verdict::Block), None) => span("badge bad", "blocked"),
            _ if is_cut => ().into_any(),
            _ => span("badge accent", "running"),
        };
    };
    match (result.status, result.exit_code()) {
        (CallStatus::Ok, _) if step.checkpoint_error().is_some() => {
            span("badge bad", "no checkpoint")
        }
        (CallStatus::Ok, _) => ().into_any(),
        (CallStatus::Error, Some(code)) => span("badge bad", format!("exit {code}")),
        (CallStatus::Error, None) => span("badge bad", "failed"),
        (CallStatus::Stale, _) => span("badge warn", "stale file"),
        (CallStatus::Blocked, _) => span("badge bad", "blocked"),
        _ if step.choice() == Some(Choice::Refuse) => span("badge", "refused"),
        (CallStatus::Held, _) => span("badge warn", "held"),
        (CallStatus::NotRun, _) => span("badge", "not run"),
        (CallStatus::Interrupted, _) => span("badge warn", "interrupted"),
    }
}

fn body(step: &Step) -> AnyView {
    let stopped = step.check().filter(|check| check.verdict != Verdict::Pass);
    let command =
        command(step).filter(|command| command.len() > SHORT_COMMAND || command.contains('\n'));
    let decision = step.choice().map(|choice| {
        hint(match choice {
            Choice::Run | Choice::AllowForSession | Choice::AllowAlways => "You chose to run it.",
            Choice::Refuse => "You refused it.",
            Choice::BuiltinOnly => "You chose to go on with the built-in rules only.",
        })
    });
    let was_stopped =
        |result: &CallResult| matches!(result.status, CallStatus::Blocked | CallStatus::Held);
    let can_override = step.choice().is_none() && step.result().is_some_and(was_stopped);
    let result = step.result().filter(|result| stopped.is_none() || !was_stopped(result));
    all([
        maybe(step.result().filter(|_| has_loss(step)).map(|result| losses::in_step(result.call))),
        match stopped {
            Some(check) => readings::command(check),
            None => maybe(command.map(|command| rich_text::source(command, "sh"))),
        },
        maybe(stopped.map(|check| {
            let run_anyway = can_override.then(|| readings::run_anyway(step.key(), check));
            all([
                group("spread", [group("verdict", [readings::reason(check)]), maybe(run_anyway)]),
                readings::why(check),
            ])
        })),
        maybe(decision),
        maybe(result.map(outcome)),
        maybe(
            step.checkpoint().map(|summary| checkpoint(summary, result.and_then(edit).is_some())),
        ),
        checkpoint_error(step),
    ])
}

/// What the request's card does not say: why it failed, and the files that it changed.
fn after_request(step: &Step) -> AnyView {
    let failure =
        step.result().filter(|it| !matches!(it.status, CallStatus::Ok | CallStatus::Held));
    all([
        maybe(failure.map(outcome)),
        maybe(step.checkpoint().map(|summary| checkpoint(summary, false))),
        checkpoint_error(step),
    ])
}

fn checkpoint_error(step: &Step) -> AnyView {
    maybe(step.checkpoint_error().map(|error| {
        problem(format!("This step's files were not saved, so it cannot be checked for loss or rewound to: {error}"))
    }))
}

fn outcome(result: &CallResult) -> AnyView {
    if let Some((path, diff)) = edit(result) {
        return all([
            rich_text::diff(&diff.unified, path),
            maybe(diff.truncated.then(|| hint("The diff is cut short."))),
        ]);
    }
    match &result.details {
        Some(Details::Command { end, .. }) => {
            let printed = result.command_output().unwrap_or_default().trim_end();
            let ending = result.exit_code().is_none().then(|| problem(end.to_string()));
            all([
                if printed.is_empty() { hint("No output.") } else { output(printed) },
                maybe(ending),
            ])
        }
        Some(Details::Jev(decision)) => board::answers(&decision.answers),
        Some(Details::File(_) | Details::Install(_)) | None => {
            let images = result.images.iter().map(|image| {
                view! { <img src=rich_text::data_url(&image.mime, &image.data) alt="The image in this result" /> }.into_any()
            });
            all([output(result.text.trim_end()), all(images)])
        }
    }
}

fn output(text: &str) -> AnyView {
    let lines = text.lines().count();
    let text = text.to_owned();
    let (folded, sought) = (RwSignal::new(lines > FOLDED_LINES), use_state().sought);
    let lower = text.to_lowercase();
    let is_sought = Memo::new(move |_| {
        sought
            .read()
            .as_ref()
            .is_some_and(|it| !it.is_empty() && lower.contains(&it.to_lowercase()))
    });
    live(move || match folded.get() && !is_sought.get() {
        false => terminal(ansi::html(&text)),
        true => {
            let head: String = text.split_inclusive('\n').take(FOLDED_LINES).collect();
            all([
                terminal(ansi::html(&head)),
                quiet(format!("Show all {lines} lines"), move || folded.set(false)),
            ])
        }
    })
}

/// `shown` says that a diff above already names the one changed file.
fn checkpoint(summary: &CheckpointSummary, shown: bool) -> AnyView {
    let changed = (!shown || summary.changed.total > 1).then(|| change_list(&summary.changed));
    let not_covered = (!summary.not_covered.is_empty()).then(|| {
        let files =
            summary.not_covered.items.iter().map(|file| format!("{}: {}", file.path, file.reason));
        group("callout warn", [span("", "A rewind cannot bring these back:"), bullets(files)])
    });
    let unchecked = (!summary.losses.unchecked.is_empty()).then(|| {
        let files = summary.losses.unchecked.items.iter().map(|file| file.path.clone());
        group(
            "callout warn",
            [span("", "These of your files could not be checked for loss:"), bullets(files)],
        )
    });
    all([maybe(changed), maybe(not_covered), maybe(unchecked)])
}
