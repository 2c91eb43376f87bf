//! Which steps wrote a file's lines, going by its versions in the checkpoints.

use std::collections::BTreeSet;

use crate::{
    error::Result,
    line_diff::{Hunk, edits},
    node::Node,
    objects::Objects,
    review::lineage::Version,
    text::{Lines, marked_texts},
};

/// Each costs a diff. What is older is put down to no step.
const MAX_VERSIONS: usize = 100;

/// `None` stands for no step: the person, a refresh or a background process.
type Author = Option<u64>;

pub(crate) struct Blame {
    lines: Vec<Author>,
    /// Who last removed lines from before each line, and from after the last.
    gaps: Vec<Author>,
}

impl Blame {
    /// `versions` are oldest first, and lead from `first`.
    pub fn of(objects: &Objects, first: Option<&Node>, versions: &[Version]) -> Result<Self> {
        let (older, recent) = versions.split_at(versions.len().saturating_sub(MAX_VERSIONS));
        let first = older.last().map_or(first, |version| version.node.as_ref());
        let read = |node| -> Result<_> { Ok(marked_texts(objects, [node])?.ok().map(|[it]| it)) };
        let (mut blame, mut last) = (Self { lines: Vec::new(), gaps: vec![None] }, Vec::new());
        let mut is_known = true;
        let recent = recent.iter().map(|version| (version.step, version.node.as_ref()));
        for (step, node) in [(None, first)].into_iter().chain(recent) {
            // What a version that was dropped did must not be put down to the next.
            let Some(text) = read(node)? else {
                is_known = false;
                continue;
            };
            let [old, new] = Lines::pair([std::mem::replace(&mut last, text.clone()), text]);
            blame = blame.after(&old, &new, step.filter(|_| is_known));
            is_known = true;
        }
        Ok(blame)
    }

    fn after(mut self, old: &Lines, new: &Lines, author: Author) -> Self {
        // A file of nothing but a byte order mark has one line or none, by what it is compared with.
        self.lines.resize(old.count(), None);
        self.gaps.resize(old.count() + 1, None);
        let (mut next, mut from) = (Self { lines: Vec::new(), gaps: Vec::new() }, 0);
        for edit in edits(old, new) {
            next.lines.extend(&self.lines[from..edit.old.start]);
            next.gaps.extend(&self.gaps[from..edit.old.start]);
            next.lines.extend(edit.new.clone().map(|_| author));
            next.gaps.extend(edit.new.map(|_| None));
            from = edit.old.end;
            if !edit.old.is_empty() {
                self.gaps[from] = author;
            }
        }
        next.lines.extend(&self.lines[from..]);
        next.gaps.extend(&self.gaps[from..]);
        next
    }

    /// Newest first.
    pub fn steps_of(&self, hunk: &Hunk) -> Vec<u64> {
        let authors = hunk.edits.iter().flat_map(|edit| match edit.new.is_empty() {
            true => self.gaps.get(edit.new.start..=edit.new.start),
            false => self.lines.get(edit.new.clone()),
        });
        authors.flatten().flatten().copied().collect::<BTreeSet<_>>().into_iter().rev().collect()
    }
}
