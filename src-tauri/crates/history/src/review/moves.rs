//! Finding where the content of a deleted or replaced file went.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
};

use parking_lot::Mutex;
use pidesk_confined::RelPath;
use pidesk_record::changes::NotCoveredReason;
use pidesk_store::Db;

use super::likeness::{Index, Reader};
use crate::{
    changes::Change,
    disk::inspect,
    error::Result,
    manifest::{self, Head},
    node::Node,
    objects::Objects,
    workspace::WorkspaceFolder,
};

/// By indexes into the changes.
#[derive(Default)]
pub(super) struct Found {
    /// From the file that had the content to the one that has it now.
    pub moves: Vec<(usize, usize)>,
    /// Deleted files that an earlier, ignored copy outlives. It may be an archive's or a build's.
    pub outlived: Vec<usize>,
}

pub(super) fn find(objects: &Objects, db: &Db, changes: &[Change]) -> Result<Found> {
    let those = |version: fn(&Change) -> &Option<Node>| -> BTreeSet<_> {
        let is_file = |change: &Change| version(change).as_ref().and_then(Node::object).is_some();
        (0..changes.len())
            .filter(|&at| changes[at].database.is_none() && is_file(&changes[at]))
            .collect()
    };
    let (reader, targets) = (Reader::new(objects), those(|change| &change.new));
    let added = targets.iter().filter(|&&at| changes[at].old.is_none());
    let added: HashMap<_, _> = added.map(|&at| (hash(&changes[at].new), at)).collect();
    let mut sources = those(|change| &change.old);
    sources.retain(|&at| {
        let Change { old, new, .. } = &changes[at];
        // An edit with a backup beside it is no move.
        let is_replaced = |copy: &Change| match [old, new].map(|it| reader.lines(it.as_ref())) {
            [Some(before), Some(after)] => before.shared_with(&after) * 2 < size(old),
            _ => copy.shown.ignored,
        };
        let copy = added.get(&hash(old)).filter(|_| hash(old) != hash(new));
        new.is_none() || copy.is_some_and(|&copy| is_replaced(&changes[copy]))
    });
    let mut found = Found::default();
    if sources.is_empty() || targets.is_empty() {
        return Ok(found);
    }

    let trail = db.read(manifest::trail)?;
    let mut pairing = Pairing { changes, sources, targets: BTreeSet::new(), pairs: Vec::new() };
    // A build's copy of a file must not stand in for the file's real new place.
    for ignored in [false, true] {
        pairing.targets =
            targets.iter().copied().filter(|&at| changes[at].shown.ignored == ignored).collect();
        pairing.by_key(|path, node| {
            (node.size() > 0 || ignored).then(|| (node.object(), path.name()))
        });
        pairing.by_key(|_, node| node.object().filter(|_| node.size() > 0));
        pairing.targets.retain(|&at| changes[at].old.is_none());
        pairing.by_key(|path, _| Some(trail.first_names.get(path).unwrap_or(path)));
        pairing.by_likeness(&reader);
    }
    for (from, to) in pairing.pairs {
        let (source, target) = (&changes[from], &changes[to]);
        let came_first = trail.came.get(&target.path).zip(trail.went.get(&source.path));
        if target.shown.ignored && came_first.is_some_and(|(came, went)| came < went) {
            found.outlived.push(from);
        } else {
            found.moves.push((from, to));
        }
    }
    Ok(found)
}

fn hash(node: &Option<Node>) -> Option<crate::node::Hash> {
    node.as_ref()?.object()
}

fn size(node: &Option<Node>) -> u64 {
    node.as_ref().map_or(0, Node::size)
}

struct Pairing<'a> {
    changes: &'a [Change],
    sources: BTreeSet<usize>,
    targets: BTreeSet<usize>,
    pairs: Vec<(usize, usize)>,
}

impl<'a> Pairing<'a> {
    fn pair(&mut self, source: usize, target: usize) {
        // Two files that are both still there may have come by the same content in any way.
        let is_move = self.changes[source].new.is_none() || self.changes[target].old.is_none();
        if is_move && self.sources.contains(&source) && self.targets.remove(&target) {
            self.sources.remove(&source);
            self.pairs.push((source, target));
        }
    }

    /// Gives each source the first target whose new version has the key of its old one.
    fn by_key<K: Hash + Eq>(&mut self, key: impl Fn(&'a RelPath, &'a Node) -> Option<K>) {
        let changes = self.changes;
        let mut by_key = HashMap::<K, Vec<usize>>::new();
        for &at in self.targets.iter().rev() {
            if let Some(key) = changes[at].new.as_ref().and_then(|new| key(&changes[at].path, new))
            {
                by_key.entry(key).or_default().push(at);
            }
        }
        for at in self.sources.clone() {
            let key = changes[at].old.as_ref().and_then(|old| key(&changes[at].path, old));
            if let Some(target) = key.and_then(|key| by_key.get_mut(&key)?.pop()) {
                self.pair(at, target);
            }
        }
    }

    /// Texts need half of their bytes in common, and under the same name only half of the source's.
    /// What cannot be compared goes by its name alone.
    fn by_likeness(&mut self, reader: &Reader) {
        let changes = self.changes;
        if self.targets.is_empty() {
            return;
        }
        let (mut index, mut sizes, mut names) = (Index::default(), BTreeSet::new(), HashMap::new());
        for &at in &self.sources {
            if let Some(text) = reader.lines(changes[at].old.as_ref()) {
                index.add(at, text);
                sizes.insert(size(&changes[at].old));
            }
            names.insert(changes[at].path.name(), at);
        }
        let mut candidates = Vec::new();
        for &to in &self.targets {
            let Change { path, new, .. } = &changes[to];
            let namesake = names.get(&path.name()).copied();
            if namesake.is_none() && sizes.range(size(new) / 2..=size(new) * 2).next().is_none() {
                continue;
            }
            let Some(text) = reader.lines(new.as_ref()) else { continue };
            for from in index.likeliest(&text).chain(namesake) {
                let Some(source) = index.get(from) else { continue };
                let (shared, source_size) = (source.shared_with(&text), size(&changes[from].old));
                let is_namesake = changes[from].path.name() == path.name();
                let whole = if is_namesake { source_size } else { source_size.max(size(new)) };
                candidates.extend((shared * 2 >= whole.max(1)).then_some((
                    Reverse(shared),
                    from,
                    to,
                )));
            }
        }
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, from, to)| self.pair(from, to));

        let texts: BTreeSet<_> =
            self.sources.extract_if(.., |&at| index.get(at).is_some()).collect();
        self.by_key(|path, _| Some(path.name()));
        self.sources.extend(texts);
    }
}

/// The deleted files whose content is in a folder that no checkpoint holds, such as `target`.
pub(super) fn into_unsaved_folders(
    workspace: &WorkspaceFolder,
    changes: &[Change],
    head: &Head,
) -> Result<HashSet<RelPath>> {
    let mut gone = HashMap::<_, Vec<_>>::new();
    for change in changes.iter().filter(|it| it.new.is_none() && it.shown.group.is_none()) {
        if let Some(Node::File { size: size @ 1.., hash, .. }) = change.old {
            gone.entry(size).or_default().push((hash, &change.path));
        }
    }
    if gone.is_empty() {
        return Ok(HashSet::new());
    }
    let moved = Mutex::new(HashSet::new());
    let is_left_out =
        |node: &Node| node.uncovered_reason() == Some(NotCoveredReason::LeftOutFolder);
    for (folder, _) in head.iter().filter(|(_, node)| is_left_out(node)) {
        let tree = workspace.open()?;
        // The folder may have gone since the checkpoint.
        let _ = tree.each_in(folder, |path, dir, entry| {
            let size = dir.symlink_metadata(&entry.name).map(|found| found.len());
            if let Some(candidates) = size.ok().and_then(|size| gone.get(&size)) {
                let found = inspect(&tree, path).ok().flatten().and_then(|node| node.object());
                let same = candidates.iter().filter(|(hash, _)| found == Some(*hash));
                moved.lock().extend(same.map(|it| it.1.clone()));
            }
            true
        });
    }
    Ok(moved.into_inner())
}
