//! Finding where the content of a deleted file went.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap, HashSet},
    hash::{BuildHasher, Hash, RandomState},
};

use bstr::ByteSlice;
use pidesk_protocol::changes::NotCoveredReason;
use walkdir::WalkDir;

use crate::{
    History,
    changes::Change,
    error::Result,
    manifest::{self, Head},
    node::Node,
    path::RelPath,
};

/// Bounds the work on moves that were also edited. Unchanged ones are always found.
const MAX_COMPARISONS: usize = 20_000;

/// Pairs of indexes, each from a deletion to the change that holds its content now.
pub(super) fn find(history: &History, changes: &[Change]) -> Result<Vec<(usize, usize)>> {
    let is_file = |node: &Option<Node>| node.as_ref().and_then(Node::object).is_some();
    let those = |wanted: &dyn Fn(&Change) -> bool| -> BTreeSet<_> {
        let is_wanted = |at: &usize| changes[*at].database.is_none() && wanted(&changes[*at]);
        (0..changes.len()).filter(is_wanted).collect()
    };
    let sources = those(&|change| is_file(&change.old) && change.new.is_none());
    let mut pairing = Pairing { sources, targets: BTreeSet::new(), moves: Vec::new() };
    let texts = Texts::new(history, changes);
    // A build's copy of a file must not stand in for the file's real new place.
    for ignored in [false, true] {
        pairing.targets = those(&|change| is_file(&change.new) && change.shown.ignored == ignored);
        if pairing.sources.is_empty() || pairing.targets.is_empty() {
            continue;
        }
        let size = |at: usize| content(&changes[at]).map_or(0, Node::size);
        let hash = |at: usize| content(&changes[at]).and_then(Node::object);
        let name = |at: usize| changes[at].path.name();
        pairing.pair(|at| (size(at) > 0 || ignored).then(|| (hash(at), name(at))), |_, _| true);
        pairing.pair(|at| hash(at).filter(|_| size(at) > 0), |_, _| true);
        pairing.targets.retain(|&at| changes[at].old.is_none());
        if pairing.sources.is_empty() || pairing.targets.is_empty() {
            continue;
        }
        let first_names = history.db.read(manifest::first_names)?;
        let first_name = |at: usize| {
            let Change { path, new, .. } = &changes[at];
            if new.is_some() { first_names.get(path) } else { Some(path) }
        };
        pairing.pair(first_name, |_, _| true);
        // Under the same name, what cannot be compared is taken for the same file.
        pairing.pair(
            |at| Some(name(at)),
            |from, to| {
                texts.shared(from, to).is_none_or(|shared| shared > 0 && shared * 2 >= size(from))
            },
        );
        let enough = |from, to| size(from).max(size(to)).div_ceil(2).max(1);
        pairing.pair(
            |_| Some(()),
            |from, to| {
                size(from).min(size(to)) >= enough(from, to)
                    && texts.shared(from, to).is_some_and(|shared| shared >= enough(from, to))
            },
        );
    }
    Ok(pairing.moves)
}

/// What a deletion removes, or another change writes.
fn content(change: &Change) -> Option<&Node> {
    change.new.as_ref().or(change.old.as_ref())
}

struct Pairing {
    sources: BTreeSet<usize>,
    targets: BTreeSet<usize>,
    moves: Vec<(usize, usize)>,
}

impl Pairing {
    /// Gives each source the first target that has its key and fits.
    fn pair<K: Hash + Eq>(
        &mut self,
        key: impl Fn(usize) -> Option<K>,
        mut fits: impl FnMut(usize, usize) -> bool,
    ) {
        let mut by_key = HashMap::<K, BTreeSet<usize>>::new();
        for (key, &target) in self.targets.iter().filter_map(|at| Some((key(*at)?, at))) {
            by_key.entry(key).or_default().insert(target);
        }
        let mut misses = 0;
        self.sources.retain(|&source| {
            let Some(targets) = key(source).and_then(|key| by_key.get_mut(&key)) else {
                return true;
            };
            let mut tried = targets.iter().copied().take(MAX_COMPARISONS - misses);
            let found = tried.find(|&target| {
                fits(source, target) || {
                    misses += 1;
                    false
                }
            });
            let Some(target) = found else { return true };
            targets.remove(&target);
            self.targets.remove(&target);
            self.moves.push((source, target));
            false
        });
    }
}

/// How many bytes of a text are in each of its distinct lines.
type Lines = HashMap<u64, u64>;

/// Each change's content is read once, when it is first compared.
struct Texts<'a> {
    history: &'a History,
    changes: &'a [Change],
    lines: Vec<OnceCell<Option<Lines>>>,
    hasher: RandomState,
}

impl<'a> Texts<'a> {
    fn new(history: &'a History, changes: &'a [Change]) -> Self {
        let lines = vec![OnceCell::new(); changes.len()];
        Self { history, changes, lines, hasher: RandomState::new() }
    }

    /// The bytes in lines that both have, if both are text.
    fn shared(&self, a: usize, b: usize) -> Option<u64> {
        let (a, b) = (self.lines(a)?, self.lines(b)?);
        Some(a.iter().filter_map(|(line, bytes)| Some(*bytes.min(b.get(line)?))).sum())
    }

    fn lines(&self, at: usize) -> Option<&Lines> {
        let read = || {
            let [text] = self.history.texts([content(&self.changes[at])]).ok()?.ok()?;
            let mut lines = Lines::new();
            for line in text.lines_with_terminator() {
                *lines.entry(self.hasher.hash_one(line)).or_default() += line.len() as u64;
            }
            Some(lines)
        };
        self.lines[at].get_or_init(read).as_ref()
    }
}

/// The deleted files whose content is in a folder that no checkpoint holds, such as `target`.
pub(super) fn into_unsaved_folders(
    history: &History,
    changes: &[Change],
    head: &Head,
) -> Result<HashSet<RelPath>> {
    let mut gone = HashMap::<_, Vec<_>>::new();
    for change in changes.iter().filter(|it| it.new.is_none() && it.shown.group.is_none()) {
        if let Some(Node::File { size: size @ 1.., hash, .. }) = change.old {
            gone.entry(size).or_default().push((hash, &change.path));
        }
    }
    let mut moved = HashSet::new();
    if gone.is_empty() {
        return Ok(moved);
    }
    let is_left_out =
        |node: &Node| node.uncovered_reason() == Some(NotCoveredReason::LeftOutFolder);
    for (folder, _) in head.iter().filter(|(_, node)| is_left_out(node)) {
        let (workspace, root) = (history.workspace()?, history.workspace_folder());
        for file in
            WalkDir::new(root.join(folder.to_path())).follow_root_links(false).into_iter().flatten()
        {
            let Some(candidates) = file.metadata().ok().and_then(|it| gone.get(&it.len())) else {
                continue;
            };
            let path =
                file.path().strip_prefix(root).map(RelPath::from_relative).unwrap_or_default();
            let found = workspace.inspect(&path).ok().flatten().and_then(|node| node.object());
            moved.extend(
                candidates.iter().filter(|(hash, _)| found == Some(*hash)).map(|it| it.1.clone()),
            );
        }
    }
    Ok(moved)
}
