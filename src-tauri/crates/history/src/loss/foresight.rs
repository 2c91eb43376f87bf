//! Ruling out a loss from the few files that the system reported, so that a step need not wait for
//! its checkpoint. Whatever is not plainly an edit is left to the check itself.

use std::io::Read;

use pidesk_confined::{RelPath, Tree};

use super::{
    commits::Commits,
    rewriting::{Rewriting, is_notebook},
    suspect::{Owners, Suspect},
    words::{Sampling, Words},
};
use crate::{
    database,
    manifest::Head,
    names::is_in_git,
    node::{Hash, Node, leaf},
    objects::INLINE_LIMIT,
};

/// More would take as long as the checkpoint, which reads them side by side.
const MAX_FILES: usize = 32;

pub(super) struct Foresight<'a> {
    pub head: &'a Head,
    pub workspace: &'a Tree,
    pub owners: Owners<'a>,
    pub commits: Commits<'a>,
    /// The checkpoint will not hold a larger file, which has to be said.
    pub max_file_bytes: u64,
}

impl Foresight<'_> {
    pub fn rules_out_loss<'p>(&self, touched: impl Iterator<Item = &'p RelPath>) -> bool {
        let mut suspects = Vec::new();
        for path in touched {
            let is_theirs = |path: &RelPath| self.owners.suspect(path, self.head.get(path));
            let node = self.head.get(path);
            let is_history = is_in_git(path.bytes())
                && leaf(node).is_some()
                && self.owners.baseline.get(path).is_some()
                && self.workspace.metadata(path).is_none();
            if is_history
                || node.is_some_and(|node| node.is_folder() && self.holds_theirs(path))
                || database::database_of_journal(path).is_some_and(|it| is_theirs(&it).is_some())
            {
                return false;
            }
            suspects.extend(is_theirs(path));
        }
        suspects.len() <= MAX_FILES && suspects.iter().all(|it| self.is_edited(it) == Some(true))
    }

    fn holds_theirs(&self, folder: &RelPath) -> bool {
        self.owners.baseline.holds_a_file_in(folder) || self.owners.heirs.has_any_in(folder)
    }

    fn is_edited(&self, suspect: &Suspect) -> Option<bool> {
        let Suspect { path, old, original, .. } = suspect;
        let file = self.workspace.place(path).and_then(|place| place.open_file()).ok()?;
        let mut bytes = Vec::new();
        file.take(INLINE_LIMIT + 1).read_to_end(&mut bytes).ok()?;
        if old.size().max(original.size()).max(bytes.len() as u64)
            > INLINE_LIMIT.min(self.max_file_bytes)
        {
            return None;
        }
        let new = Node::File { mode: 0, size: bytes.len() as u64, hash: Hash::of(&bytes) };
        if [old.object(), original.object()].contains(&new.object()) {
            return Some(true);
        }
        if is_notebook(path) {
            return None;
        }
        let sampling = Sampling::for_bytes(old.size());
        let read = |node: &Node| Words::of(self.commits.objects, node, sampling).ok().flatten();
        let edited = if old.object() == original.object() { None } else { Some(read(old)?) };
        let rewriting = Rewriting::new(read(original)?, edited, Words::of_bytes(&bytes, sampling));
        Some(
            rewriting.harm(path, self.owners.is_other_file(suspect, &new)).is_none()
                && !self.commits.is_reverted(suspect, || Some(bytes)),
        )
    }
}
