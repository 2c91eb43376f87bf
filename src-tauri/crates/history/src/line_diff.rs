//! How two versions of a text differ, in hunks that can be taken one by one.

use std::{collections::HashMap, ops::Range};

use imara_diff::{Algorithm, Diff, InternedInput};
use pidesk_confined::RelPath;
use pidesk_protocol::review::DiffLineKind;
use sha2::{Digest, Sha256};

use crate::{node::Hash, text::Lines};

const CONTEXT_LINES: usize = 3;
/// An id starts with these bytes of its path's hash, by which its file is found.
const PATH_BYTES: usize = 3;
/// Too many for the agent to make two hunks share an id.
const CONTENT_BYTES: usize = 13;
const GIST_BYTES: usize = 8;

/// The same versions always give the same hunks, so that an id holds from one process to the next.
pub(crate) struct LineDiff {
    pub old: Lines,
    pub new: Lines,
    pub hunks: Vec<Hunk>,
}

/// Lines of the old version, and those that take their place.
#[derive(Clone)]
pub(crate) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub(crate) struct Hunk {
    /// With the context.
    pub whole: Edit,
    pub edits: Vec<Edit>,
}

pub(crate) struct Line {
    pub kind: DiffLineKind,
    pub old: usize,
    pub new: usize,
}

pub(crate) fn edits(old: &Lines, new: &Lines) -> Vec<Edit> {
    let mut input = InternedInput::default();
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let lines = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|it| Edit { old: lines(it.before), new: lines(it.after) }).collect()
}

/// What the id of every hunk of that file starts with.
pub(crate) fn id_start(path: &RelPath) -> String {
    hex::encode(&Hash::of(path.bytes()).0[..PATH_BYTES])
}

pub(crate) fn is_id(text: &str) -> bool {
    hex::decode(text).is_ok_and(|bytes| bytes.len() == PATH_BYTES + CONTENT_BYTES)
}

impl LineDiff {
    pub fn new([old, new]: [Lines; 2]) -> Self {
        let edits = edits(&old, &new);
        let groups = edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES);
        let hunks = groups.filter_map(|edits| {
            let (first, last) = (edits.first()?, edits.last()?);
            let before = first.old.start.min(CONTEXT_LINES);
            let after = (old.count() - last.old.end).min(CONTEXT_LINES);
            let whole = Edit {
                old: first.old.start - before..last.old.end + after,
                new: first.new.start - before..last.new.end + after,
            };
            Some(Hunk { whole, edits: edits.to_vec() })
        });
        Self { hunks: hunks.collect(), old, new }
    }

    /// One for each hunk, from its lines. Its place counts only if those could stand elsewhere too.
    pub fn ids(&self, path: &RelPath) -> Vec<String> {
        let mut uses = HashMap::<_, u32>::new();
        self.old.iter().for_each(|line| *uses.entry(line).or_default() += 1);
        let start = id_start(path);
        let id = |Hunk { whole: Edit { old, new }, .. }: &Hunk| {
            let is_unique = old.clone().any(|at| uses[self.old.bytes(at..at + 1)] == 1);
            let place = (!is_unique).then_some(old.start);
            let (old, new) = (self.old.bytes(old.clone()), self.new.bytes(new.clone()));
            let frame = format!("{path}\0{place:?}\0{}\0", old.len());
            let hash = Sha256::new().chain_update(frame).chain_update(old).chain_update(new);
            start.clone() + &hex::encode(&hash.finalize()[..CONTENT_BYTES])
        };
        self.hunks.iter().map(id).collect()
    }

    /// Stands for what the hunk removes and adds, wherever that is.
    pub fn gist(&self, hunk: &Hunk) -> String {
        let mut hash = Sha256::new();
        for Edit { old, new } in &hunk.edits {
            for side in [self.old.bytes(old.clone()), self.new.bytes(new.clone())] {
                hash.update(Hash::of(side).0);
            }
        }
        hex::encode(&hash.finalize()[..GIST_BYTES])
    }

    /// The old version with the hunks at the indexes that are `taken`.
    pub fn with(&self, taken: impl Fn(usize) -> bool) -> Vec<u8> {
        let (mut bytes, mut next) = (self.old.mark().to_vec(), 0);
        for (_, Hunk { whole, .. }) in self.hunks.iter().enumerate().filter(|(at, _)| taken(*at)) {
            bytes.extend(self.old.bytes(next..whole.old.start));
            bytes.extend(self.new.bytes(whole.new.clone()));
            next = whole.old.end;
        }
        bytes.extend(self.old.bytes(next..self.old.count()));
        bytes
    }

    /// The version that a line is read from, and its index there.
    pub fn source(&self, line: &Line) -> (&Lines, usize) {
        match line.kind {
            DiffLineKind::Removed => (&self.old, line.old),
            DiffLineKind::Added | DiffLineKind::Context => (&self.new, line.new),
        }
    }
}

impl Hunk {
    /// As git writes it.
    pub fn header(&self) -> String {
        let range = |lines: &Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => format!("{}", lines.start + 1),
            count => format!("{},{count}", lines.start + 1),
        };
        format!("@@ -{} +{} @@", range(&self.whole.old), range(&self.whole.new))
    }

    pub fn lines(&self) -> Vec<Line> {
        let Edit { old: all_old, new: all_new } = &self.whole;
        let end = Edit { old: all_old.end..all_old.end, new: all_new.end..all_new.end };
        let (mut lines, mut from) = (Vec::new(), (all_old.start, all_new.start));
        for edit in self.edits.iter().chain([&end]) {
            let line = |kind, old, new| Line { kind, old, new };
            let same = (from.0..edit.old.start).zip(from.1..);
            lines.extend(same.map(|(old, new)| line(DiffLineKind::Context, old, new)));
            let removed = edit.old.clone();
            lines.extend(removed.map(|old| line(DiffLineKind::Removed, old, edit.new.start)));
            lines.extend(edit.new.clone().map(|new| line(DiffLineKind::Added, edit.old.end, new)));
            from = (edit.old.end, edit.new.end);
        }
        lines
    }
}
