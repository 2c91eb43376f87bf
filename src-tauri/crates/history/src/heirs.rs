//! Ownership follows content: which of the person's files each moved or copied file came from.

use std::collections::{BTreeMap, HashMap, HashSet};

use bstr::ByteSlice;
use pidesk_confined::RelPath;
use rusqlite::{Connection, Result};

use crate::{
    baseline::Baseline,
    manifest::{self, Delta},
    names::is_in_git,
    node::{Hash, Node},
};

/// A fold over the checkpoints. It holds only for the baseline that it was made with.
#[derive(Default)]
pub(crate) struct Heirs {
    /// For a path that ever got such content: from which checkpoint on it had which file's, or none.
    descent: BTreeMap<RelPath, Vec<(u64, Option<RelPath>)>>,
    /// Every earlier checkpoint has been followed.
    next: u64,
}

impl Heirs {
    pub fn catch_up(&mut self, db: &Connection, baseline: &Baseline) -> Result<()> {
        for seq in manifest::labels_from(db, self.next)? {
            self.follow(seq, &manifest::deltas(db, seq)?, baseline);
            self.next = seq + 1;
        }
        Ok(())
    }

    /// For a checkpoint that has grown since it was followed.
    pub fn follow_again(&mut self, seq: u64) {
        self.next = self.next.min(seq);
    }

    pub fn has_any_in(&self, folder: &RelPath) -> bool {
        self.present_in(folder).next().is_some()
    }

    /// The person's file that the one at `path` descended from, just before the checkpoint `seq`.
    pub fn origin<'a>(
        &'a self,
        path: &'a RelPath,
        seq: u64,
        baseline: &'a Baseline,
    ) -> Option<(&'a RelPath, &'a Node)> {
        let earlier = self.descent.get(path).and_then(|all| all.iter().rfind(|it| it.0 < seq));
        let inherited = earlier.and_then(|(_, origin)| origin.as_ref());
        [inherited, Some(path)].into_iter().flatten().find_map(|path| {
            baseline.get(path).filter(|node| content(Some(node)).is_some()).map(|it| (path, it))
        })
    }

    /// Whether a file of the person's is now at or under `place`, and nowhere else.
    pub fn has_last_copy_in(&self, place: &RelPath, exists: impl Fn(&RelPath) -> bool) -> bool {
        let mut alone: HashSet<_> =
            self.present_in(place).map(|(_, origin)| origin).filter(|it| !exists(it)).collect();
        if !alone.is_empty() {
            let outside =
                self.present_in(&RelPath::default()).filter(|it| !it.0.is_at_or_under(place));
            outside.for_each(|(_, origin)| _ = alone.remove(origin));
        }
        !alone.is_empty()
    }

    /// Each with its origin.
    fn present_in<'a>(
        &'a self,
        place: &RelPath,
    ) -> impl Iterator<Item = (&'a RelPath, &'a RelPath)> + use<'a> {
        let (start, place) = (place.clone(), place.clone());
        (self.descent.range(start.clone()..))
            .take_while(move |(path, _)| path.bytes().starts_with(start.bytes()))
            .filter(move |(path, _)| path.is_at_or_under(&place))
            .filter_map(|(path, all)| Some((path, all.last()?.1.as_ref()?)))
    }

    fn follow(&mut self, seq: u64, deltas: &[Delta], baseline: &Baseline) {
        let deltas = || deltas.iter().filter(|delta| !is_in_git(delta.path.bytes()));
        let (mut by_content, mut by_name) = (HashMap::new(), HashMap::new());
        for Delta { path, old, new, .. } in deltas() {
            if let Some((hash, (origin, _))) =
                content(old.as_ref()).zip(self.origin(path, seq, baseline))
            {
                by_content.insert(hash, origin.clone());
                by_name.extend(new.is_none().then(|| (name_of(path), origin.clone())));
            }
        }
        for Delta { path, old, new, .. } in deltas() {
            let moved = content(new.as_ref()).and_then(|hash| {
                let is_home = content(baseline.get(path)) == Some(hash);
                let copied = || by_content.get(&hash).or_else(|| baseline.holder_of(hash));
                // It was edited or compressed on its way.
                let names =
                    [Some(name_of(path)), name_of(path).rsplit_once_str(".").map(|it| it.0)];
                let namesake = || names.into_iter().flatten().find_map(|name| by_name.get(name));
                is_home
                    .then_some(path)
                    .or_else(copied)
                    .or_else(|| namesake().filter(|_| old.is_none()))
            });
            let origin = moved.filter(|origin| *origin != path).cloned();
            let has_changed = moved.is_some() || new.is_none();
            if has_changed && (origin.is_some() || self.descent.contains_key(path)) {
                let all = self.descent.entry(path.clone()).or_default();
                all.retain(|(since, _)| *since < seq);
                all.push((seq, origin));
            }
        }
    }
}

/// Empty files are all alike, and hold nothing of anybody's.
fn content(node: Option<&Node>) -> Option<Hash> {
    node.filter(|node| node.size() > 0)?.object()
}

pub(crate) fn name_of(path: &RelPath) -> &[u8] {
    path.bytes().rsplit_str("/").next().unwrap_or_default()
}
