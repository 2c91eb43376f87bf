//! What git has of the person's files.

use std::{collections::HashMap, path::PathBuf};

use bstr::ByteSlice;
use parking_lot::Mutex;
use pidesk_confined::RelPath;
use pidesk_workspace::import::{PersonsGit, Tracking};

use super::{
    suspect::Suspect,
    words::{Sampling, Words},
};
use crate::{
    manifest::View,
    node::{Hash, Node},
    objects::Objects,
    patch::blob_id,
};

/// A larger file counts as one that git does not have.
const MAX_BYTES: u64 = 64 << 20;

/// In letters. Less uncommitted work than this is replaced by many an ordinary edit.
const LEAST_WORK: u64 = 24;
const LEFT_OF_REVERTED: f64 = 0.2;

/// For each file of the baseline that was asked about, so that git is read once for it.
#[derive(Default)]
pub(crate) struct Trackings(Mutex<HashMap<(RelPath, Hash), Tracking>>);

/// The person's own repository.
pub(super) struct Commits<'a> {
    pub project: Option<PathBuf>,
    pub objects: &'a Objects,
    pub known: &'a Trackings,
}

impl Commits<'_> {
    pub fn tracking(&self, path: &RelPath, original: &Node) -> Tracking {
        let Some(key) = original.object().map(|hash| (path.clone(), hash)) else {
            return Tracking::Untracked;
        };
        if let Some(known) = self.known.0.lock().get(&key) {
            return *known;
        }
        let found = self
            .around(path)
            .and_then(|(git, file)| Some(git.tracking(&file, &self.bytes(original)?)));
        *self.known.0.lock().entry(key).or_insert(found.unwrap_or(Tracking::Untracked))
    }

    /// Whether the file had uncommitted work that the `new` content lacks.
    pub fn is_reverted(
        &self,
        Suspect { origin, original, old, .. }: &Suspect,
        new: impl FnOnce() -> Option<Vec<u8>>,
    ) -> bool {
        let is_reverted = || {
            let ((git, file), new) = (self.around(origin)?, new()?);
            if git.has_content(&new) {
                return Some(true);
            }
            // It may have been edited again in the same step.
            let sampling = Sampling::for_bytes(original.size());
            let committed = Words::of_bytes(&git.committed(&file)?, sampling)?;
            let read = |node| Words::of(self.objects, node, sampling).ok().flatten();
            let work = read(original)?.within(&read(old)?).without(&committed);
            let left = Words::of_bytes(&new, sampling)?.without(&committed);
            Some(work.single.weight() >= LEAST_WORK && work.share_in(&left) < LEFT_OF_REVERTED)
        };
        self.tracking(origin, original) == Tracking::Edited && is_reverted() == Some(true)
    }

    pub fn bytes(&self, node: &Node) -> Option<Vec<u8>> {
        (node.size() <= MAX_BYTES).then(|| self.objects.content(node).ok()).flatten()
    }

    fn around(&self, path: &RelPath) -> Option<(PersonsGit, PathBuf)> {
        let file = self.project.as_ref()?.join(path.to_path());
        Some((PersonsGit::around(file.parent()?)?, file))
    }
}

/// What a step did to the sandbox's `.git`, read from the checkpoints on either side.
pub(super) struct GitStep<'a> {
    objects: &'a Objects,
    after: &'a View<'a>,
    /// It went to another commit by a checkout, merge or rebase, and not by a reset.
    pub has_switched: bool,
    has_stashed: bool,
}

impl<'a> GitStep<'a> {
    pub fn between(objects: &'a Objects, before: &View, after: &'a View<'a>) -> Self {
        let appended = |log: &str| {
            let path = RelPath::from_bytes(format!(".git/logs/{log}").into());
            let (old, new) = (before.get(&path), after.get(&path)?);
            let bytes =
                (old != Some(new) && new.size() <= MAX_BYTES).then(|| objects.content(new))?;
            bytes.ok()?.get(old.map_or(0, Node::size) as usize..).map(<[u8]>::to_vec)
        };
        let is_switch = |line: &[u8]| {
            let (mut ids, message) =
                (line.split_str(" "), line.rsplit_str("\t").next().unwrap_or(line));
            ids.next() != ids.next()
                && !message.starts_with(b"reset")
                && !message.starts_with(b"commit")
        };
        Self {
            has_switched: appended("HEAD").is_some_and(|lines| lines.lines().any(is_switch)),
            has_stashed: appended("refs/stash").is_some_and(|lines| !lines.is_empty()),
            objects,
            after,
        }
    }

    /// Whether it took this content out of the files and left it with git.
    pub fn has_set_aside(&self, content: &Node) -> bool {
        (self.has_switched || self.has_stashed)
            && blob_id(self.objects, Some(content)).is_ok_and(|id| {
                let (folder, name) = id.split_at(2);
                self.after
                    .get(&RelPath::from_bytes(format!(".git/objects/{folder}/{name}").into()))
                    .is_some()
            })
    }
}
