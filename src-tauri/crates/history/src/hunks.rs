//! Finding the hunks that the person has named.

use std::collections::BTreeSet;

use pidesk_record::changes::{Refusal, RefusalCause};

use crate::{
    HistoryError,
    baseline::Baseline,
    changes::Change,
    clashes::gained_markers,
    error::Result,
    line_diff::{LineDiff, id_start, is_id},
    node::Node,
    objects::Objects,
    text::{Lines, marked_texts},
};

/// Some of one change's hunks.
pub(crate) struct Selection {
    /// Its index among the changes.
    pub change: usize,
    /// The version that the hunks lead from.
    pub base: Node,
    pub diff: LineDiff,
    pub named: BTreeSet<usize>,
}

impl Selection {
    pub fn is_all(&self) -> bool {
        self.named.len() == self.diff.hunks.len()
    }
}

/// Only a file that was there before and still is comes in parts.
pub(crate) fn are_divisible(old: Option<&Node>, new: Option<&Node>) -> bool {
    matches!((old, new), (Some(Node::File { .. }), Some(Node::File { .. })))
}

/// Fails unless each of `ids` is that of a hunk as it is now.
pub(crate) fn select(
    objects: &Objects,
    baseline: &Baseline,
    changes: &[Change],
    ids: &[String],
) -> Result<Vec<Selection>> {
    let mut unfound: BTreeSet<_> = ids.iter().map(String::as_str).collect();
    let mut selections = Vec::new();
    for (at, Change { path, old, new, source, .. }) in changes.iter().enumerate() {
        if unfound.is_empty() {
            break;
        }
        let start = id_start(path);
        let is_asked_for =
            unfound.range(start.as_str()..).next().is_some_and(|id| id.starts_with(&start));
        let base = old.as_ref().or_else(|| baseline.get(source.as_ref()?));
        let Some(base) = base.filter(|_| is_asked_for && are_divisible(base, new.as_ref())) else {
            continue;
        };
        let Ok(texts) = marked_texts(objects, [Some(base), new.as_ref()])? else { continue };
        // One hunk could hold half of a conflict's markers.
        if gained_markers(&texts[1], &texts[0]) {
            let cause = RefusalCause::UnresolvedConflict;
            return Err(HistoryError::Untouched(Refusal { path: path.to_string(), cause }));
        }
        let diff = LineDiff::new(Lines::pair(texts));
        let named =
            diff.ids(path).into_iter().zip(0..).filter(|(id, _)| unfound.remove(id.as_str()));
        let named: BTreeSet<_> = named.map(|(_, index)| index).collect();
        if !named.is_empty() {
            selections.push(Selection { change: at, base: base.clone(), diff, named });
        }
    }
    match unfound.first() {
        Some(id) if !is_id(id) => Err(HistoryError::NoHunkId((*id).to_owned())),
        Some(id) => Err(HistoryError::OutdatedHunk((*id).to_owned())),
        None => Ok(selections),
    }
}
