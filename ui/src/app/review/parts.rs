//! Small pieces that the tree and the diff share.

use std::sync::Arc;

use leptos::prelude::*;
use pidesk_protocol::{api::Revise, changes::Revision};
use pidesk_record::changes::{Capped, ChangeStatus, FileChange};

use super::changes::Changes;
use crate::app::bridge::call;
use crate::app::dialogs::Dialog;
use crate::app::state::{State, use_state};
use crate::app::widgets::{code, group, hint, live, maybe, span};
use crate::review::{File, choice::Tick};
use crate::text::{format, visible};

pub fn tick_box(label: String, tick: Memo<Tick>, set: Box<dyn Fn(bool)>) -> AnyView {
    view! {
        <input
            type="checkbox"
            aria-label=label
            prop:checked=move || tick.get() == Tick::Taken
            prop:indeterminate=move || tick.get() == Tick::Partly
            on:change=move |_| set(tick.get_untracked() != Tick::Taken)
        />
    }
    .into_any()
}

pub fn file_tick(changes: Changes, file: &Arc<File>) -> AnyView {
    let (read, taken) = (file.clone(), [file.clone()]);
    let tick = Memo::new(move |_| changes.chosen.read().tick(&read));
    tick_box(
        format!("Apply {}", file.change.path),
        tick,
        Box::new(move |on| changes.take(&taken, on)),
    )
}

pub fn line_counts(changes: Changes, file: &Arc<File>) -> AnyView {
    let file = file.clone();
    let counts =
        Memo::new(move |_| changes.counted(&file).map(|it| (it.lines_added, it.lines_removed)));
    live(move || counts_of(counts.get().unwrap_or_default()))
}

pub fn counts_of((added, removed): (u64, u64)) -> AnyView {
    let count = |class, sign, count| {
        maybe((count > 0).then(|| span(class, format!("{sign}{}", format::number(count)))))
    };
    group("figures line-counts", [count("good", '+', added), count("bad", '−', removed)])
}

pub fn status_of(change: &FileChange) -> AnyView {
    let (class, letter, word) = match change.status {
        ChangeStatus::Added if change.moved_from.is_some() => ("letter accent", "R", "moved"),
        ChangeStatus::Added => ("letter good", "A", "added"),
        ChangeStatus::Modified => ("letter warn", "M", "modified"),
        ChangeStatus::Deleted => ("letter bad", "D", "deleted"),
    };
    view! { <span class=class role="img" aria-label=word title=word>{letter}</span> }.into_any()
}

pub fn change_list(changes: &Capped<FileChange>) -> AnyView {
    let row = |file: &FileChange| {
        let runs = file.runs_by_itself.then(|| span("badge warn", "runs by itself"));
        let unsaved = file.not_covered.map(|_| span("badge bad", "not saved"));
        group("file-row", [status_of(file), code(&file.path), maybe(runs), maybe(unsaved)])
    };
    let omitted = changes.omitted() as usize;
    let more = (omitted > 0).then(|| hint(format!("and {}", format::count(omitted, "other file"))));
    group("change-list", changes.items.iter().map(row).chain(more))
}

/// A button that changes the sandbox's files, which cannot be done while a turn runs.
pub fn revise_button(
    class: &'static str,
    text: &'static str,
    label: String,
    revision: Revision,
) -> AnyView {
    let (state, revising) = (use_state(), RwSignal::new(false));
    let busy = state.busy();
    view! {
        <button type="button" class=class aria-label=label disabled=move || busy.get() || revising.get()
            on:click=move |_| revise(state, revising, revision.clone())>{text}</button>
    }
    .into_any()
}

fn revise(state: State, revising: RwSignal<bool>, revision: Revision) {
    let did = match &revision {
        Revision::Discard { hunks, .. } if !hunks.is_empty() => "Discarded a hunk of",
        Revision::Discard { .. } => "Discarded the changes to",
        Revision::Settle { .. } => "Settled a conflict in",
    };
    state.attempt_once(revising, async move {
        let revised = call(Revise { session: state.session()?, revision }).await?;
        let names: Vec<_> = revised.files.items.iter().map(|it| visible::line(&it.path)).collect();
        state.confirm_offering(
            format!("{did} {}", names.join(", ")),
            Some(("Undo…", Dialog::Rewind(revised.undo))),
        );
        Ok(())
    });
}
