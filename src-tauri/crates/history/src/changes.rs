//! Comparing a checkpoint with the baseline or with an earlier checkpoint.

use std::sync::Arc;

use pidesk_confined::RelPath;
use pidesk_protocol::{changes::Since, review::Comparison};
use pidesk_record::changes::{ChangeStatus, FileChange, NotCoveredReason};

use crate::{
    baseline::Baseline,
    byproducts::Byproducts,
    error::Result,
    generated::Generated,
    manifest::View,
    names,
    node::{Node, alike, leaf},
    state::{Project, State},
};

/// A changed file or link. `old` and `new` are never folders.
pub(crate) struct Change {
    pub path: RelPath,
    pub old: Option<Node>,
    pub new: Option<Node>,
    pub shown: FileChange,
    /// Where it was moved from.
    pub source: Option<RelPath>,
    /// The database whose journal it is.
    pub database: Option<RelPath>,
}

/// Sorted by path.
pub(crate) fn between(
    state: &mut State,
    Comparison { since, until }: Comparison,
) -> Result<Vec<Change>> {
    if state.newest.is_none() {
        return Ok(Vec::new());
    }
    let describer = Describer::new(state)?;
    let (head, earlier) = (
        &state.head,
        match since {
            Since::Baseline => None,
            Since::Seq(seq) => Some(state.db.read(|db| state.head.as_at(db, seq))?),
        },
    );
    let pairs: Vec<_> = match &earlier {
        Some(earlier) => {
            earlier.differences.iter().map(|(path, old)| (path, old.as_ref())).collect()
        }
        None => {
            let baseline = &describer.baseline;
            let added = head
                .iter()
                .filter(|(path, _)| baseline.get(path).is_none())
                .map(|(path, _)| (path, None));
            baseline.iter().map(|(path, old)| (path, Some(old))).chain(added).collect()
        }
    };
    let now = state.db.read(|db| head.as_at(db, until))?;
    let byproducts = describer.byproducts(earlier.iter().chain([&now]));
    let mut changes = Vec::new();
    for (path, old) in pairs {
        let (old, new) = (leaf(old), leaf(now.get(path)));
        if !alike(old, new)
            && now.hides(path).is_none()
            && !byproducts.is_generated(path)
            && let Some(mut change) = describer.change(path, old, new)
        {
            // As an ignored file it can still be named, and be the end of a move.
            change.shown.ignored |= byproducts.is_cache(path);
            changes.push(change);
        }
    }
    changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

/// Turns a difference between two nodes into what the person is shown.
pub(crate) struct Describer {
    baseline: Arc<Baseline>,
    project: Option<Arc<Project>>,
    generated: Arc<Generated>,
}

impl Describer {
    pub fn new(state: &mut State) -> Result<Self> {
        Ok(Self {
            baseline: state.reviewed_baseline()?,
            project: state.project.clone(),
            generated: Arc::clone(&state.generated),
        })
    }

    pub fn byproducts<'a>(
        &'a self,
        trees: impl IntoIterator<Item = &'a View<'a>>,
    ) -> Byproducts<'a> {
        Byproducts::new(&self.baseline, &self.generated, trees)
    }

    pub fn change(&self, path: &RelPath, old: Option<&Node>, new: Option<&Node>) -> Option<Change> {
        let shown = self.describe(path, old, new)?;
        let (path, old, new) = (path.clone(), old.cloned(), new.cloned());
        Some(Change { path, old, new, shown, source: None, database: None })
    }

    /// `None` for folders, and for anything in a `.git`.
    pub fn describe(
        &self,
        path: &RelPath,
        old: Option<&Node>,
        new: Option<&Node>,
    ) -> Option<FileChange> {
        let (old, new) = (leaf(old), leaf(new));
        if old == new || names::is_in_git(path.bytes()) {
            return None;
        }
        let not_covered = new.and_then(Node::uncovered_reason);
        let is_folder =
            new.or(old).and_then(Node::uncovered_reason) == Some(NotCoveredReason::LeftOutFolder);
        Some(FileChange {
            path: path.to_string(),
            status: status(old, new),
            runs_by_itself: new.is_some() && names::runs_by_itself(path),
            ignored: self.is_ignored(path, is_folder),
            not_covered,
            moved_from: None,
            group: None,
            apart: None,
        })
    }

    fn is_ignored(&self, path: &RelPath, is_folder: bool) -> bool {
        let Some(project) = &self.project else { return false };
        self.baseline.get(path).is_none()
            && project.ignores(path, is_folder)
            && !path.ancestors().any(|above| project.is_included_folder(&above, &self.baseline))
    }
}

pub(crate) fn status(old: Option<&Node>, new: Option<&Node>) -> ChangeStatus {
    match (old, new) {
        (None, _) => ChangeStatus::Added,
        (_, None) => ChangeStatus::Deleted,
        _ => ChangeStatus::Modified,
    }
}
