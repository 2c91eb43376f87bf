//! How the files of a checkpoint came to be, leaving out what was rewound.

use std::collections::{BTreeMap, HashMap, HashSet};

use pidesk_confined::RelPath;
use pidesk_record::changes::Apart;
use rusqlite::{Connection, Result};

use crate::{
    apply::journal::{self, Applied},
    baseline::{self, IMPORT_LAYER},
    manifest::{self, Checkpoint, Delta, Head, Writer},
    merge,
    node::{Node, alike, leaf},
    objects::Objects,
};

/// A checkpoint and those that it descends from.
pub(crate) struct Line {
    all: BTreeMap<u64, Checkpoint>,
    /// Newest first.
    own: Vec<u64>,
}

/// An applied file that the checkpoint's version does not descend from.
pub(crate) struct TakenBack {
    pub applied: Applied,
    pub reason: Apart,
}

/// What a checkpoint made of a file.
pub(crate) struct Version {
    /// `None` unless a step wrote it.
    pub step: Option<u64>,
    pub node: Option<Node>,
}

impl Line {
    pub fn to(db: &Connection, seq: u64) -> Result<Self> {
        let all = Checkpoint::all(db)?.into_iter().map(|it| (it.seq, it)).collect();
        let mut line = Self { all, own: Vec::new() };
        line.own = line.back_from(seq).collect();
        Ok(line)
    }

    fn back_from(&self, seq: u64) -> impl Iterator<Item = u64> {
        let at_or_before = |seq: u64| self.all.range(..=seq).next_back().map(|(seq, _)| *seq);
        std::iter::successors(at_or_before(seq), move |&seq| {
            let (_, before) = self.all.range(..seq).next_back()?;
            at_or_before(before.rewound_to.map_or(before.seq, |to| to.min(before.seq)))
        })
    }

    /// The file as it was at the checkpoint `after`, and its versions since, oldest first.
    /// One that was moved begins at its `source`.
    pub fn versions(
        &self,
        db: &Connection,
        path: &RelPath,
        source: Option<&RelPath>,
        after: u64,
    ) -> Result<(Option<Node>, Vec<Version>)> {
        let own = |path| -> Result<Vec<_>> {
            let mut deltas = manifest::deltas_of(db, path, after)?;
            deltas.retain(|(seq, _)| self.own.binary_search_by(|it| seq.cmp(it)).is_ok());
            Ok(deltas)
        };
        let (mut deltas, later) = (source.map_or(Ok(Vec::new()), own)?, own(path)?);
        let first = deltas.first().or(later.first()).and_then(|(_, delta)| delta.old.clone());
        let moved = later.first().map_or(u64::MAX, |(seq, _)| *seq);
        deltas.retain(|(seq, delta)| *seq < moved && delta.new.is_some());
        let version = |(seq, delta): (u64, Delta)| Version {
            step: (self.all[&seq].writer == Writer::Step).then_some(seq),
            node: delta.new,
        };
        Ok((first, deltas.into_iter().chain(later).map(version).collect()))
    }

    /// The paths that were last written by no step.
    pub fn unattended(&self, db: &Connection) -> Result<HashSet<RelPath>> {
        let writer = |seq: &u64| self.all[seq].writer;
        let mut paths = HashSet::new();
        for seq in self.own.iter().rev().filter(|seq| writer(seq) != Writer::Merge) {
            if writer(seq) == Writer::Nobody {
                paths.extend(manifest::deltas(db, *seq)?.into_iter().map(|delta| delta.path));
            } else if !paths.is_empty() {
                manifest::deltas(db, *seq)?.iter().for_each(|delta| _ = paths.remove(&delta.path));
            }
        }
        Ok(paths)
    }

    /// For each file that was written since the import, the checkpoint and the time of its last write.
    pub fn last_writes(&self, db: &Connection) -> Result<HashMap<RelPath, (u64, i64)>> {
        let is_rewind = |seq: u64| {
            let before = self.all.range(..seq).next_back();
            self.all[&seq].writer == Writer::Merge
                && before.is_some_and(|(_, it)| it.rewound_to.is_some())
        };
        let mut written = HashMap::new();
        for &seq in self.own.iter().rev().filter(|seq| !is_rewind(**seq)) {
            for Delta { path, new, modified, .. } in manifest::deltas(db, seq)? {
                match new {
                    Some(Node::File { .. }) => written.insert(path, (seq, modified.unwrap_or(0))),
                    _ => written.remove(&path),
                };
            }
        }
        Ok(written)
    }

    /// Those of `paths` whose applied version this line never had, since it parted from that Apply's.
    pub fn taken_back(
        &self,
        db: &Connection,
        objects: &Objects,
        head: &Head,
        paths: &HashSet<&RelPath>,
    ) -> Result<HashMap<RelPath, TakenBack>> {
        // What was applied in a layer that was rewound counts as the person's newer work.
        let layer = self.own.first().map_or(IMPORT_LAYER, |seq| self.all[seq].layer);
        let layers: HashSet<_> = baseline::lineage(db, layer)?.into_iter().collect();
        let standing = (journal::standing(db)?.into_iter())
            .filter(|it| paths.contains(&it.path) && layers.contains(&it.old.layer));
        let (mut newest, mut originals) = (HashMap::new(), HashMap::new());
        for applied in standing {
            originals.entry(applied.path.clone()).or_insert_with(|| applied.old.node.clone());
            newest.insert(applied.path.clone(), applied);
        }
        let mut by_checkpoint = BTreeMap::<_, Vec<_>>::new();
        newest
            .into_values()
            .for_each(|it| by_checkpoint.entry(it.checkpoint).or_default().push(it));

        let own: HashSet<_> = self.own.iter().collect();
        let mut taken = HashMap::new();
        for (checkpoint, applied) in by_checkpoint {
            let parting = self.back_from(checkpoint).find(|seq| own.contains(seq)).unwrap_or(0);
            let then = head.as_at(db, parting)?;
            // An Apply of some hunks wrote less than its checkpoint had. A fork's rows have none.
            let source = head.as_at(db, checkpoint)?;
            let is_part =
                |it: &Applied| it.apply != 0 && !alike(it.new.as_ref(), leaf(source.get(&it.path)));
            let includes = |it: &Applied, whole: Option<&Node>, part: Option<&Node>| {
                merge::includes(objects, [originals[&it.path].as_ref(), leaf(whole), leaf(part)])
            };
            let has = |node: Option<&Node>, it: &Applied| {
                alike(leaf(node), it.new.as_ref())
                    || (is_part(it)
                        && (alike(leaf(node), leaf(source.get(&it.path)))
                            || includes(it, node, it.new.as_ref())))
            };
            let lost = applied.into_iter().filter(|it| !has(then.get(&it.path), it));
            let entry = |applied: Applied| {
                let has_more = is_part(&applied)
                    && !includes(&applied, applied.new.as_ref(), then.get(&applied.path));
                let reason = if has_more { Apart::TakesBackAndMore } else { Apart::TakesBack };
                (applied.path.clone(), TakenBack { applied, reason })
            };
            let mut lost: HashMap<_, _> = lost.map(entry).collect();
            for seq in self.own.iter().take_while(|&&seq| seq > parting) {
                if lost.is_empty() {
                    break;
                }
                for delta in manifest::deltas(db, *seq)? {
                    let Some(file) = lost.get_mut(&delta.path) else { continue };
                    if has(delta.new.as_ref(), &file.applied) {
                        lost.remove(&delta.path);
                    } else if self.all[seq].writer != Writer::Merge {
                        file.reason = Apart::TakesBackAndMore;
                    }
                }
            }
            taken.extend(lost);
        }
        Ok(taken)
    }
}
