//! Every row that is not a tool step.

use leptos::prelude::*;
use pidesk_protocol::{
    api::SetEnvironment, citations::absolute, documents::is_for_analysts, preview::FileRef,
};
use pidesk_record::{
    entry::{Body, Seq},
    review::Kept,
    sandbox::Environment,
    workspace::ImportReport,
};

use super::applied::{MAX_LISTED, apply, commit, refreshed};
use super::{answer, history_buttons, prompt::prompt, set_up};
use crate::app::dialogs::{Dialog, environment_name};
use crate::app::rich_text;
use crate::app::settings::Section;
use crate::app::state::{Room, use_state};
use crate::app::widgets::{
    all, button, fold, group, hint, line, maybe, problem, quiet, span, when,
};
use crate::text::{format, visible};
use crate::timeline::Row;

pub fn event(row: &Row) -> AnyView {
    let state = use_state();
    let seq = row.key();
    let undo = move |seq: Seq| quiet("Undo…", move || state.show(Dialog::Rewind(seq)));
    match &row.step.first().body {
        Body::User { text, images } => prompt(seq, text, images),
        Body::Assistant(reply) => answer::reply(seq, reply),
        Body::CutReply { text, thinking, cause } => {
            group("cut", [answer::text(seq, thinking, text), hint(format!("Cut short: {cause}"))])
        }
        Body::TurnEnd(end) => answer::turn_end(seq, end),
        Body::Compaction { summary, tokens_before, .. } => {
            let summary = summary.clone();
            let label = format!(
                "Summarised {} of earlier conversation",
                format::count(*tokens_before as usize, "token")
            );
            group("thinking", [fold(span("", label), move || rich_text::markdown(&summary))])
        }
        Body::Rewind { from, .. } => {
            line("Rewound the files and the conversation to here", [undo(*from)])
        }
        Body::Import { project, report } => import(seq, project, report),
        Body::Attach { paths } => attach(seq, paths),
        Body::Mount { mount } => {
            line(format!("Linked {} as {}, read-only", mount.source, mount.path()), [])
        }
        Body::Environment { environment, .. } => {
            line(format!("Environment: {}", environment_name(environment)), [])
        }
        Body::Prepare { command, error, stack, .. } => {
            set_up::outcome(command, error.as_deref(), stack.as_deref())
        }
        Body::Apply { report } => apply(Some(seq), report),
        Body::UndoApply { report, .. } => apply(None, report),
        Body::Refresh { from, report } => refreshed(report, undo(*from)),
        Body::Commit { report } => commit(report),
        Body::Discard { from, files } => {
            let what = match files.items.as_slice() {
                [only] if only.hunks.is_empty() => format!("the changes to {}", only.path),
                [only] => format!("{} of {}", format::count(only.hunks.len(), "hunk"), only.path),
                _ => format!("changes to {}", format::count(files.total as usize, "file")),
            };
            line(visible::line(&format!("Discarded {what}")), [undo(*from)])
        }
        Body::Settle { from, path, kept } => {
            let kept = match kept {
                Kept::Agent => "Pi's version",
                Kept::Person => "your version",
                Kept::Both => "both versions",
            };
            line(
                visible::line(&format!("Settled a conflict in {path}, keeping {kept}")),
                [undo(*from)],
            )
        }
        Body::Note { text, .. } => group("event note", [span("", text)]),
        Body::ConnectorFault { server, cause } => line(
            visible::line(&format!("The connector {server} was left out: {cause}")),
            [quiet("Settings…", move || state.show(Dialog::Settings(Section::Connectors)))],
        ),
        Body::Board { board, .. } => {
            line(format!("Board: {board}"), [quiet("Open", move || state.open(Room::Board))])
        }
        Body::Foreign { format, .. } => {
            line(format!("An entry from {format} that PiDesk keeps but does not use"), [])
        }
        Body::Checkpoint { error, .. } => {
            maybe(error.as_ref().map(|error| problem(format!("A checkpoint failed: {error}"))))
        }
        Body::Session { .. }
        | Body::Setup(_)
        | Body::Snapshot
        | Body::ApplyIntent { .. }
        | Body::Gate { .. }
        | Body::Request(_)
        | Body::Override { .. }
        | Body::ToolCall(_)
        | Body::ToolResult(_) => ().into_any(),
    }
}

fn import(seq: Seq, project: &str, report: &ImportReport) -> AnyView {
    let state = use_state();
    let (files, size) = (format::count(report.files as usize, "file"), format::bytes(report.bytes));
    let left_out = (report.left_out_total > 0).then(|| {
        let dialog = Dialog::Include(Box::new(report.clone()));
        quiet(format!("{} left out…", format::number(report.left_out_total)), move || {
            state.show(dialog.clone())
        })
    });
    let prepare = quiet("Prepare dependencies…", move || state.show(Dialog::Prepare(None)));
    let copied = format!("Copied {}: {files}, {size}", format::file_name(project));
    all([line(copied, [maybe(left_out), prepare, history_buttons(seq, [])]), set_up::offer()])
}

fn attach(seq: Seq, paths: &[String]) -> AnyView {
    let state = use_state();
    let has_table = paths.iter().any(|path| is_for_analysts(path));
    let is_plain =
        state.fact(|view| view.info.environment == Environment::Default && view.activity.is_none());
    let offer = when(
        move || has_table && is_plain.get(),
        move || {
            let switch = move || {
                state.send(|session| SetEnvironment { session, environment: Environment::Data })
            };
            let text = span(
                "",
                "To make charts and Excel, Word or PDF files, Pi needs the data tools: one download of about 500 MB, kept for your next sessions.",
            );
            group("callout spread", [text, button("Add the data tools", switch)])
        },
    );
    let chips =
        paths.iter().take(MAX_LISTED).map(|path| answer::file_chip(FileRef::now(absolute(path))));
    all([line("Attached", chips.chain([history_buttons(seq, [])])), offer])
}
