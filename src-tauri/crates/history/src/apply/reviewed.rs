//! What the person chose, checked against what they were shown.

use std::collections::HashSet;

use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::changes::{Refusal, RefusalCause};
use pidesk_store::Store;

use super::{
    choice::{self, Chosen},
    journal,
};
use crate::{
    HistoryError,
    baseline::Baseline,
    changes::{Change, Describer},
    clashes::has_markers,
    error::Result,
    hunks,
    line_diff::id_start,
    names,
    node::{Node, alike, leaf},
    objects::{Objects, Staged},
    review::review,
    state::State,
    text::texts,
    workspace::WorkspaceFolder,
};

/// A change of which only some hunks were chosen leads to the file with just those.
pub(super) fn chosen(
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
    record: &Store,
    choice: &ApplyChoice,
) -> Result<Chosen> {
    let (checkpoint, baseline) = (state.newest()?.seq, state.reviewed_baseline()?);
    let (mut changes, describer) = (review(state, objects, workspace)?, Describer::new(state)?);
    let named = choice.checkpoint.unwrap_or(checkpoint);
    if named > checkpoint.max(record.head()?.seq) {
        return Err(HistoryError::NoSuchCheckpoint(named));
    }
    let repeated = match choice.is_repeat {
        true => state.db.read(|db| journal::standing_of(db, journal::next_apply(db)? - 1))?,
        false => Vec::new(),
    };
    let done: Vec<_> = repeated.iter().map(|file| file.path.to_string()).collect();
    let mut choice = choice.clone();
    let had_hunks = !choice.hunks.is_empty();
    for start in repeated.iter().map(|file| id_start(&file.path)) {
        choice.hunks.retain(|id| !id.starts_with(&start));
    }
    choice.files.extend(cut_to_hunks(objects, &baseline, &mut changes, &choice.hunks)?);
    if had_hunks && choice.paths.is_empty() && choice.files.is_empty() {
        return Ok(Chosen::default());
    }

    let reviewed = state.db.read(|db| state.head.as_at(db, named))?;
    // A change that was reviewed and has gone since is missed like any other.
    let listed: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
    let gone = reviewed.differences.iter().filter(|(path, _)| !listed.contains(*path));
    changes.extend(gone.filter_map(|(path, then)| {
        let (old, then) = (leaf(baseline.get(path)), leaf(then.as_ref()));
        describer.change(path, old, then).filter(|_| !alike(old, then))
    }));
    let Chosen { mut changes, mut refused, passed_over } = choice::choose(changes, &choice, &done)?;
    changes.retain(|change| {
        let failed = |error: HistoryError| Some(RefusalCause::Failed(error.to_string()));
        let path = &change.path;
        let cause = match alike(leaf(reviewed.get(path)), leaf(state.head.get(path))) {
            true => objection(objects, change).unwrap_or_else(failed),
            false => Some(RefusalCause::ChangedSinceReview),
        };
        let is_fine = cause.is_none();
        refused.extend(cause.map(|cause| Refusal { path: path.to_string(), cause }));
        is_fine
    });
    Ok(Chosen { changes, refused, passed_over })
}

/// Returns the paths that the hunks stand for: their files, and where those were moved from.
fn cut_to_hunks(
    objects: &Objects,
    baseline: &Baseline,
    changes: &mut [Change],
    ids: &[String],
) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for selection in hunks::select(objects, baseline, changes, ids)? {
        let source = changes[selection.change].source.as_ref();
        let vacated = changes.iter().find(|it| Some(&it.path) == source && it.new.is_none());
        paths.extend(vacated.map(|it| it.shown.path.clone()));
        let change = &mut changes[selection.change];
        paths.push(change.shown.path.clone());
        if !selection.is_all() {
            let part = Staged::inline(&selection.diff.with(|at| selection.named.contains(&at)))?;
            objects.commit([&part], false)?;
            change.new = Some(part.node(selection.base.mode()));
        }
    }
    Ok(paths)
}

/// What rules a change out whatever the project holds.
fn objection(
    objects: &Objects,
    Change { path, old, new, .. }: &Change,
) -> Result<Option<RefusalCause>> {
    if let Some(reason) = [new, old].into_iter().flatten().find_map(Node::uncovered_reason) {
        return Ok(Some(RefusalCause::NotCovered(reason)));
    }
    if let Some(Node::Link { target }) = new {
        return Ok(
            (!names::link_stays_inside(path, target)).then_some(RefusalCause::LinkLeavesProject)
        );
    }
    let marked = |node: &Option<Node>| -> Result<bool> {
        Ok(texts(objects, [node.as_ref()])?.is_ok_and(|[text]| has_markers(&text)))
    };
    Ok((marked(new)? && !marked(old)?).then_some(RefusalCause::UnresolvedConflict))
}
