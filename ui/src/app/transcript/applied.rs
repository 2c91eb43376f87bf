//! Rows for what went to the project or came from it.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ListStandingApplies, UndoApply},
    review::Scope,
};
use pidesk_record::{
    changes::{ApplyReport, RefreshReport, Refusal},
    entry::Seq,
    review::CommitReport,
};

use crate::app::actions;
use crate::app::bridge::call;
use crate::app::load::load_here;
use crate::app::review::{self, refresh};
use crate::app::state::use_state;
use crate::app::widgets::{all, bullets, button, group, line, maybe, quiet, span, warning, when};
use crate::text::{format, visible};

/// A list of files in a row is a reminder; the panel and the exports have them all.
pub const MAX_LISTED: usize = 200;

/// `apply` is absent for the row that took an Apply back.
pub fn apply(apply: Option<Seq>, report: &ApplyReport) -> AnyView {
    let state = use_state();
    let files = format::count(report.applied.len(), "file");
    let message = report.commit_message.clone();
    let summary = match apply {
        Some(_) if report.applied.is_empty() => line("Nothing was applied", []),
        Some(apply) => line(
            format!("Applied {files} to the project"),
            [
                quiet("Copy commit message", move || actions::copy(state, message.clone())),
                undo_button(apply),
            ],
        ),
        None if report.had_nothing_to_do() => line("The Apply was taken back", []),
        None => line(format!("Took the Apply back: {files} restored"), []),
    };
    let displaced = (!report.displaced.is_empty()).then(|| {
        let names = visible::line(&report.displaced.join(", "));
        warning(format!("A save came just as its file was replaced. It is kept as {names}"))
    });
    let interrupted =
        report.interrupted.then(|| line("PiDesk had stopped in the middle of this.", []));
    all([
        summary,
        maybe(interrupted),
        flagged(&report.flagged),
        maybe(displaced),
        refusals(&report.refused),
    ])
}

pub fn refreshed(report: &RefreshReport, undo: AnyView) -> AnyView {
    let text = format!(
        "Refreshed from the project: {} updated, {} merged",
        report.updated.total,
        report.merged.len()
    );
    let state = use_state();
    let settle = (!report.conflicts.is_empty())
        .then(|| button("Settle in review", move || review::open(state, Scope::Session)));
    let conflicts = report.conflicts.iter().map(ToString::to_string);
    let troubles: Vec<_> =
        conflicts.chain(report.skipped.iter().map(ToString::to_string)).take(MAX_LISTED).collect();
    all([
        line(text, [undo]),
        maybe((!report.git.is_empty()).then(|| line(report.git.join(" "), []))),
        maybe(
            (!troubles.is_empty())
                .then(|| group("callout warn", [bullets(troubles), maybe(settle)])),
        ),
    ])
}

fn undo_button(apply: Seq) -> AnyView {
    let state = use_state();
    let standing = load_here(move |session| {
        state.files_changed.track();
        ListStandingApplies { session }
    });
    let undoing = RwSignal::new(false);
    let undo = move || {
        state.attempt_once(undoing, async move {
            call(UndoApply { session: state.session()?, apply: Some(apply) }).await.map(drop)
        })
    };
    when(
        move || standing.value().is_some_and(|it| it.contains(&apply)),
        move || quiet("Undo Apply", undo),
    )
}

pub fn commit(report: &CommitReport) -> AnyView {
    let (state, branch) = (use_state(), report.branch.clone());
    let Some(commit) = &report.commit else {
        return all([
            line(format!("The branch {branch} was not made"), []),
            refusals(&report.refused),
        ]);
    };
    let text = format!(
        "Committed {} to the new branch {branch}",
        format::count(report.files.len(), "file")
    );
    let id = span("digest", commit.chars().take(10).collect::<String>());
    all([
        line(text, [id, quiet("Copy its name", move || actions::copy(state, branch.clone()))]),
        flagged(&report.flagged),
    ])
}

fn flagged(paths: &[String]) -> AnyView {
    maybe((!paths.is_empty()).then(|| {
        warning(format!(
            "These can run by themselves on your computer: {}",
            visible::line(&paths.join(", "))
        ))
    }))
}

fn refusals(refused: &[Refusal]) -> AnyView {
    let state = use_state();
    maybe((!refused.is_empty()).then(|| {
        let offer = refused.iter().any(|refusal| refusal.cause.refresh_helps());
        let offer = offer.then(|| button("Refresh", move || refresh(state)));
        let title = span("", format!("Refused {}:", format::count(refused.len(), "file")));
        let list = bullets(refused.iter().take(MAX_LISTED).map(ToString::to_string));
        group("callout bad", [title, list, maybe(offer)])
    }))
}
