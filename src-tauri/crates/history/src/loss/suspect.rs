//! Which files are the person's to lose.

use pidesk_confined::RelPath;

use crate::{baseline::Baseline, caches, heirs::Heirs, names::is_in_git, node::Node};

/// A file with content of the person's, which a step changed.
#[derive(Clone)]
pub(super) struct Suspect {
    pub path: RelPath,
    /// Before the step. Where that version was not saved, the baseline's stands in.
    pub old: Node,
    /// Its place and content in the baseline.
    pub origin: RelPath,
    pub original: Node,
}

impl Suspect {
    /// Then `origin` is one file of its history, which stands for all.
    pub fn is_repository(&self) -> bool {
        *self.path.name() == *".git"
    }
}

/// Whose each file was just before the checkpoint `seq`.
#[derive(Clone, Copy)]
pub(super) struct Owners<'a> {
    pub baseline: &'a Baseline,
    pub heirs: &'a Heirs,
    pub seq: u64,
}

impl<'a> Owners<'a> {
    pub fn origin(&self, path: &'a RelPath) -> Option<(&'a RelPath, &'a Node)> {
        self.heirs.origin(path, self.seq, self.baseline)
    }

    /// `None` for the agent's own files, and for what a tool makes again.
    pub fn suspect(&self, path: &RelPath, old: Option<&Node>) -> Option<Suspect> {
        let old = old.filter(|old| old.size() > 0 && !old.is_link())?;
        let (origin, original) = self.heirs.origin(path, self.seq, self.baseline)?;
        if is_in_git(origin.bytes()) || caches::is_made_again(origin, self.baseline) {
            return None;
        }
        let old = if old.object().is_some() { old } else { original }.clone();
        Some(Suspect {
            path: path.clone(),
            old,
            origin: origin.clone(),
            original: original.clone(),
        })
    }

    /// Whether this is exactly another of the person's files.
    pub fn is_other_file(&self, suspect: &Suspect, new: &Node) -> bool {
        new.size() > 0
            && new.object().is_some_and(|hash| {
                Some(hash) != suspect.original.object() && self.baseline.holder_of(hash).is_some()
            })
    }
}
