//! Looking for content in the rest of the workspace, which is done only once some has left its place.

use std::collections::HashMap;

use bstr::ByteSlice;
use pidesk_confined::RelPath;

use super::{
    suspect::{Owners, Suspect},
    words::{Bag, Sampling, Words},
};
use crate::{
    heirs::name_of,
    manifest::View,
    names::is_in_git,
    node::{Hash, Node},
    objects::Objects,
};

const COMPRESSED: [&str; 7] = [".gz", ".bz2", ".xz", ".zst", ".lz4", ".br", ".zip"];
/// What a compressor makes of nothing.
const EMPTY_ARCHIVE_BYTES: u64 = 22;
const FOUND: f64 = 0.5;
const MAX_SUCCESSORS: usize = 4;
const MAX_SEARCHED_BYTES: u64 = 256 << 20;
/// All that is sought is held at once, so a large loss is sampled.
const BYTES_SOUGHT_PER_SAMPLE: u64 = 8;

type File<'a> = (&'a RelPath, &'a Node);

pub(super) struct Elsewhere<'a> {
    objects: &'a Objects,
    owners: Owners<'a>,
    tree: &'a View<'a>,
    /// How many files have each content, in a `.git` or outside.
    contents: HashMap<(Hash, bool), usize>,
    /// The files with content that the baseline does not have.
    written: Vec<File<'a>>,
}

impl<'a> Elsewhere<'a> {
    pub fn in_tree(objects: &'a Objects, owners: Owners<'a>, tree: &'a View<'a>) -> Self {
        let is_new =
            |node: &Node| node.object().is_some_and(|it| owners.baseline.holder_of(it).is_none());
        let mut written: Vec<_> = tree
            .iter()
            .filter(|(path, node)| is_new(node) && node.size() > 0 && !is_in_git(path.bytes()))
            .collect();
        written.sort_unstable_by_key(|(path, node)| (node.size(), *path));
        let mut contents = HashMap::new();
        for (path, node) in tree.iter() {
            if let Some(hash) = node.object() {
                *contents.entry((hash, is_in_git(path.bytes()))).or_default() += 1;
            }
        }
        Self { objects, owners, tree, contents, written }
    }

    /// Leaves those of `suspects` whose content is not found. For an earlier loss, what it `left`
    /// is not sought, or that would be found again after a mere rename.
    pub fn drop_found<T>(&self, suspects: &mut Vec<(Suspect, T)>, left: Option<&View>) {
        suspects.retain(|(suspect, _)| !self.has_copy(suspect) && !self.has_repacked(suspect));
        if suspects.is_empty() || self.written.is_empty() {
            return;
        }
        let bytes: u64 = suspects.iter().map(|(suspect, _)| suspect.old.size()).sum();
        let sampling = Sampling::for_bytes(bytes / BYTES_SOUGHT_PER_SAMPLE);
        let read = |node: &Node| Words::of(self.objects, node, sampling).ok().flatten();
        let theirs =
            |Suspect { old, original, .. }: &Suspect| match old.object() == original.object() {
                true => read(old),
                false => Some(read(old)?.within(&read(original)?)),
            };
        let sought: Vec<_> = suspects.iter().map(|(suspect, _)| theirs(suspect)).collect();
        let (successors, mut gained) =
            (self.successors(), self.gained(sought.iter().flatten(), &read));
        let mut sought = sought.into_iter();
        suspects.retain(|(suspect, _)| {
            let Some(theirs) = sought.next().flatten() else { return true };
            let left = left.and_then(|tree| read(tree.get(&suspect.path)?)).unwrap_or_default();
            let theirs = theirs.without(&left);
            let is_in = |words: Words| {
                !theirs.single.is_empty() && theirs.share_in(&words.without(&left)) >= FOUND
            };
            let keys = [suspect.origin.bytes(), stem(&suspect.path)];
            let mut heirs =
                keys.into_iter().flat_map(|key| successors.get(key).into_iter().flatten());
            if heirs.any(|(path, node)| **path != suspect.path && read(node).is_some_and(is_in)) {
                return false;
            }
            let staying = self.tree.get(&suspect.path).and_then(read).unwrap_or_default();
            let missing = theirs.pairs.without(&staying.pairs.without(&left.pairs));
            let is_found = missing.weight() > 0 && missing.share_in(&gained) >= FOUND;
            // Of ten files that are much alike, one survivor stands for one.
            if is_found {
                gained.remove(&missing);
            }
            !is_found
        });
    }

    /// A database whose journal lost the rows is itself unchanged, and is no copy.
    fn has_copy(&self, suspect @ Suspect { path, old, original, .. }: &Suspect) -> bool {
        let itself = self.tree.get(path).and_then(Node::object);
        let is_held = |hash| {
            self.contents
                .get(&(hash, suspect.is_repository()))
                .is_some_and(|it| *it > usize::from(itself == Some(hash)))
        };
        [old, original].into_iter().filter_map(Node::object).any(is_held)
    }

    /// A compressor takes the place of its input, under a name that differs by its ending.
    fn has_repacked(&self, Suspect { path, old, .. }: &Suspect) -> bool {
        let written = |path: &RelPath, least| {
            self.tree
                .get(path)
                .filter(|node| node.size() > least && self.owners.baseline.get(path) != Some(node))
        };
        COMPRESSED.iter().any(|ending| match path.without_suffix(ending) {
            Some(unpacked) => written(&unpacked, old.size() / 4).is_some(),
            None => written(&path.with_suffix(ending), EMPTY_ARCHIVE_BYTES)
                .is_some_and(|packed| *ending != ".gz" || self.is_gzip_of(packed, old)),
        })
    }

    /// By the length that it ends with. Other compressors are taken at their word.
    fn is_gzip_of(&self, packed: &Node, content: &Node) -> bool {
        let length = (content.size() as u32).to_le_bytes();
        packed.size() > MAX_SEARCHED_BYTES / 4
            || self.objects.content(packed).is_ok_and(|it| it.ends_with(&length))
    }

    /// The written files by the person's file that they descend from, and by their name without
    /// its ending. A conversion keeps the words, though not their order.
    fn successors(&self) -> HashMap<&[u8], Vec<File<'a>>> {
        let mut successors = HashMap::<_, Vec<_>>::new();
        for &(path, node) in &self.written {
            let origin = self.owners.origin(path).map(|(origin, _)| origin.bytes());
            let is_new = self.owners.baseline.get(path).is_none();
            for key in origin.into_iter().chain(is_new.then(|| stem(path))) {
                let files = successors.entry(key).or_default();
                files.extend((files.len() < MAX_SUCCESSORS).then_some((path, node)));
            }
        }
        successors
    }

    /// What the written files have of `sought`, and did not have when they came from the person.
    fn gained<'w>(
        &self,
        sought: impl Iterator<Item = &'w Words>,
        read: &impl Fn(&Node) -> Option<Words>,
    ) -> Bag {
        let (mut wanted, mut gained, mut searched) = (Bag::default(), Bag::default(), 0);
        sought.for_each(|words| wanted.add(&words.pairs));
        for (path, node) in &self.written {
            searched += node.size();
            if searched > MAX_SEARCHED_BYTES || wanted.is_empty() {
                break;
            }
            let Some(words) = read(node) else { continue };
            let had = self.owners.origin(path).and_then(|(_, original)| read(original));
            gained.add(&words.pairs.without(&had.unwrap_or_default().pairs).within(&wanted));
        }
        gained
    }
}

fn stem(path: &RelPath) -> &[u8] {
    let name = name_of(path);
    name.rsplit_once_str(".").map(|(stem, _)| stem).filter(|it| !it.is_empty()).unwrap_or(name)
}
