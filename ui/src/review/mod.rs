//! Review as plain data: the files, what is taken of them, and the order in which they are drawn.

pub mod blocks;
pub mod choice;
pub mod tree;

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use pidesk_protocol::{
    changes::Since,
    review::{Comparison, Outline, Outlined},
};
use pidesk_record::changes::{Apart, ChangeStatus, FileChange};

#[derive(Debug, PartialEq)]
pub struct File {
    /// Stands for the path.
    pub id: u64,
    /// Stands for the diff, which is read again only when this changes.
    pub key: u64,
    pub change: FileChange,
    pub version: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Files {
    pub comparison: Comparison,
    /// In the order of the tree, with those that are apart last.
    pub shown: Vec<Arc<File>>,
    /// The old ends of moves, for which their new ends stand.
    pub vacated: Vec<Arc<File>>,
}

impl Files {
    pub fn new(Outline { comparison, files }: Outline) -> Self {
        let sources: HashSet<_> =
            files.iter().filter_map(|it| it.change.moved_from.clone()).collect();
        let file = |Outlined { change, base, version }| {
            // A kept version is compared with another file, which can change without it.
            let rival = (change.apart == Some(Apart::SandboxVersion)).then_some(comparison.until);
            let key =
                key_of((comparison.since, &change.path, &change.moved_from, base, &version, rival));
            Arc::new(File { id: key_of(&change.path), key, change, version })
        };
        let (vacated, mut shown): (Vec<_>, Vec<_>) = files.into_iter().map(file).partition(|it| {
            it.change.status == ChangeStatus::Deleted && sources.contains(&it.change.path)
        });
        shown.sort_by_cached_key(|it| (it.change.apart.is_some(), tree::order(&it.change.path)));
        Self { comparison, shown, vacated }
    }

    /// Whether these are the changes that Apply would write.
    pub fn are_pending(&self) -> bool {
        self.comparison.since == Since::Baseline
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<File>> {
        self.shown.iter().chain(&self.vacated)
    }
}

pub fn key_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests;
