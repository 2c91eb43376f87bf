//! What the person's own repository can give back. Unlike the sandbox's `.git`, it is trusted.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix::{ObjectId, objs::Kind};

use super::{
    refs::{BRANCHES, Refs},
    repository::{enclosing_top, open},
};

/// Where a version of a file stands with `HEAD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Committed,
    Edited,
    Untracked,
}

/// What cannot be read counts as not there. Drop it soon: on Windows it locks git's packs.
pub struct PersonsGit {
    store: gix::Repository,
    top: PathBuf,
}

impl PersonsGit {
    /// The nearest repository at or above `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        let top = enclosing_top(folder)?;
        Some(Self { store: open(top).ok()?.to_thread_local(), top: top.to_owned() })
    }

    /// `path` is on this computer.
    pub fn tracking(&self, path: &Path, content: &[u8]) -> Tracking {
        match self.id_at_head(path) {
            None => Tracking::Untracked,
            Some(id) if self.ids_of(content).any(|it| it == id) => Tracking::Committed,
            Some(_) => Tracking::Edited,
        }
    }

    /// The file as `HEAD` has it.
    pub fn committed(&self, path: &Path) -> Option<Vec<u8>> {
        Some(self.store.find_blob(self.id_at_head(path)?).ok()?.take_data())
    }

    /// Whether it was ever staged or committed, under any name.
    pub fn has_content(&self, content: &[u8]) -> bool {
        self.ids_of(content).any(|id| self.store.has_object(id))
    }

    pub fn has_commit(&self, hex: &str) -> bool {
        ObjectId::from_hex(hex.as_bytes())
            .is_ok_and(|id| id.kind() == self.store.object_hash() && self.store.has_object(id))
    }

    pub fn branches(&self) -> Option<Vec<String>> {
        let refs = Refs::read_all(&self.store).ok()?;
        let names =
            refs.names().filter_map(|name| name.as_bstr().strip_prefix(BRANCHES.as_bytes()));
        Some(names.map(|name| name.to_str_lossy().into_owned()).collect())
    }

    fn id_at_head(&self, path: &Path) -> Option<ObjectId> {
        let commit = self.store.find_commit(Refs::read_head(&self.store).ok()?.commit()?);
        let tree = commit.ok()?.tree().ok()?;
        Some(tree.lookup_entry_by_path(path.strip_prefix(&self.top).ok()?).ok()??.object_id())
    }

    /// As it is, and as git stores it where it converts line ends.
    fn ids_of(&self, content: &[u8]) -> impl Iterator<Item = ObjectId> {
        let id =
            |bytes: &[u8]| gix::objs::compute_hash(self.store.object_hash(), Kind::Blob, bytes);
        let converted = content.contains_str("\r\n").then(|| id(&content.replace("\r\n", "\n")));
        [id(content)].into_iter().chain(converted).flatten()
    }
}
