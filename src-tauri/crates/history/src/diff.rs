//! Changed files as the window and the CLI show them.

use std::sync::Arc;

use pidesk_confined::RelPath;
use pidesk_protocol::{
    changes::Since,
    documents::DocumentKind,
    review::{
        Comparison, Detail, DiffHunk, DiffLine, DiffLineKind, FileDiff, FileVersion, Stretch,
        Subject,
    },
};

use crate::{
    baseline::Baseline,
    blame::Blame,
    clashes, documents,
    error::Result,
    hunks::are_divisible,
    line_diff::{Hunk, LineDiff},
    manifest::View,
    node::{Node, leaf},
    objects::Objects,
    review::lineage::{Line, Version},
    state::State,
    text::{Lines, Shown, marked_texts},
    words,
    workspace::parse_path,
};

const MAX_SHOWN_LINES: usize = 20_000;
const MAX_PICTURE_BYTES: u64 = 32 << 20;

/// What the checkpoints say of one file, so that its content can be compared without their lock.
pub(crate) struct Pair {
    path: RelPath,
    old: Option<Node>,
    new: Option<Node>,
    rival: Option<RelPath>,
    /// Whether `old` is the person's file, so that the change can be applied.
    is_pending: bool,
    /// What the steps began from, and what they made of it.
    first: Option<Node>,
    versions: Vec<Version>,
}

enum Before<'a> {
    Baseline(Arc<Baseline>),
    Checkpoint(View<'a>),
}

impl Before<'_> {
    fn get(&self, path: &RelPath) -> Option<&Node> {
        leaf(match self {
            Self::Baseline(baseline) => baseline.get(path),
            Self::Checkpoint(view) => view.get(path),
        })
    }
}

pub(crate) fn pairs(
    state: &mut State,
    Comparison { since, until }: Comparison,
    subjects: &[Subject],
    detail: Detail,
) -> Result<Vec<Pair>> {
    let baseline = state.reviewed_baseline()?;
    let (db, head) = (&state.db, &state.head);
    let after = db.read(|db| head.as_at(db, until))?;
    let (before, from) = match since {
        Since::Baseline => (Before::Baseline(baseline), 0),
        Since::Seq(seq) => (Before::Checkpoint(db.read(|db| head.as_at(db, seq))?), seq),
    };
    let line = (detail != Detail::Counts).then(|| db.read(|db| Line::to(db, until))).transpose()?;
    let resolve = |shown: &str| -> Result<_> {
        let path = parse_path(shown)?;
        let is_known = before.get(&path).or(after.get(&path)).is_some();
        Ok(if is_known { path } else { path.unescaped() })
    };
    let is_pending = since == Since::Baseline;
    let pair = |Subject { path, moved_from }: &Subject| {
        let (path, source) = (resolve(path)?, moved_from.as_deref().map(resolve).transpose()?);
        let source = source.filter(|_| before.get(&path).is_none());
        let rival = clashes::rival_of(&path).filter(|it| {
            is_pending && before.get(&path).is_none() && leaf(after.get(it)).is_some()
        });
        let old = match &rival {
            Some(rival) => after.get(rival),
            None => before.get(source.as_ref().unwrap_or(&path)),
        };
        let written =
            line.as_ref().map(|line| db.read(|db| line.versions(db, &path, source.as_ref(), from)));
        let (first, versions) = written.transpose()?.unwrap_or_default();
        let (old, new) = (old.cloned(), leaf(after.get(&path)).cloned());
        Ok(Pair { path, old, new, rival, is_pending, first, versions })
    };
    subjects.iter().map(pair).collect()
}

impl Pair {
    pub fn diff(&self, objects: &Objects, detail: Detail) -> Result<FileDiff> {
        let (old, new) = (self.old.as_ref(), self.new.as_ref());
        let mut diff = FileDiff {
            before: old.and_then(version),
            after: new.and_then(version),
            steps: self.versions.iter().rev().filter_map(|version| version.step).collect(),
            rival: self.rival.as_ref().map(ToString::to_string),
            ..FileDiff::default()
        };
        let document = if detail == Detail::Everything { self.as_document(objects)? } else { None };
        diff.read_as = document.as_ref().map(|(kind, _)| *kind);
        let texts = match document
            .map_or_else(|| marked_texts(objects, [old, new]), |(_, texts)| Ok(Ok(texts)))?
        {
            Ok(texts) => texts,
            Err(hidden) => {
                for (version, node) in [(&mut diff.before, old), (&mut diff.after, new)] {
                    if let (Some(version), Some(node), Detail::Everything) = (version, node, detail)
                        && node.size() <= MAX_PICTURE_BYTES
                        && !objects.is_evicted(node)?
                    {
                        version.picture =
                            pidesk_workspace::fit_picture("", &objects.content(node)?).ok();
                    }
                }
                return Ok(FileDiff { hidden: Some(hidden), ..diff });
            }
        };
        if self.is_pending && self.rival.is_none() && diff.read_as.is_none() {
            let [original, text] = &texts;
            diff.clashes = clashes::find(text, original).iter().map(|it| it.show(text)).collect();
            diff.is_divisible = are_divisible(old, new) && diff.clashes.is_empty();
        }
        let lines = LineDiff::new(Lines::pair(texts));
        let versions = if diff.read_as.is_some() { &[] } else { &self.versions[..] };
        let blame = Blame::of(objects, self.first.as_ref(), versions)?;
        let mut room = if detail == Detail::Counts { 0 } else { MAX_SHOWN_LINES };
        diff.lines_after = lines.new.count() as u64;
        for (hunk, id) in lines.hunks.iter().zip(lines.ids(&self.path)) {
            diff.lines_added += hunk.edits.iter().map(|it| it.new.len() as u64).sum::<u64>();
            diff.lines_removed += hunk.edits.iter().map(|it| it.old.len() as u64).sum::<u64>();
            let (mut shown, is_cut) = show(&lines, hunk, room);
            if detail == Detail::Everything {
                words::mark(&mut shown);
            }
            diff.truncated |= is_cut;
            room -= shown.len();
            let [old, new] = [&hunk.whole.old, &hunk.whole.new]
                .map(|lines| Stretch { skip: lines.start as u64, count: lines.len() as u64 });
            let (header, steps) = (hunk.header(), blame.steps_of(hunk));
            diff.hunks.push(DiffHunk {
                id,
                gist: lines.gist(hunk),
                header,
                old,
                new,
                steps,
                lines: shown,
            });
        }
        Ok(diff)
    }

    pub fn context(
        &self,
        objects: &Objects,
        Stretch { skip, count }: Stretch,
    ) -> Result<Vec<String>> {
        let texts = match self.as_document(objects)? {
            Some((_, texts)) => texts,
            None => {
                marked_texts(objects, [self.old.as_ref(), self.new.as_ref()])?.unwrap_or_default()
            }
        };
        let [_, lines] = Lines::pair(texts);
        let wanted =
            (0..lines.count()).skip(skip as usize).take(MAX_SHOWN_LINES.min(count as usize));
        Ok(wanted.map(|at| Shown::of(&lines.text(at)).text).collect())
    }

    fn as_document(&self, objects: &Objects) -> Result<Option<(DocumentKind, [Vec<u8>; 2])>> {
        documents::texts(objects, &self.path.to_string(), [self.old.as_ref(), self.new.as_ref()])
    }
}

fn version(node: &Node) -> Option<FileVersion> {
    let (bytes, executable, link) = (node.size(), node.is_executable(), node.is_link());
    node.uncovered_reason().is_none().then_some(FileVersion {
        bytes,
        executable,
        link,
        picture: None,
    })
}

/// Up to `room` lines, and whether anything was cut.
fn show(diff: &LineDiff, hunk: &Hunk, room: usize) -> (Vec<DiffLine>, bool) {
    let lines = hunk.lines();
    let mut is_cut = lines.len() > room;
    let shown = lines.iter().take(room).map(|line| {
        let (version, at) = diff.source(line);
        let Shown { text, end, is_cut: is_too_long } = Shown::of(&version.text(at));
        is_cut |= is_too_long;
        DiffLine {
            kind: line.kind,
            old_line: (line.kind != DiffLineKind::Added).then_some(line.old as u64 + 1),
            new_line: (line.kind != DiffLineKind::Removed).then_some(line.new as u64 + 1),
            text,
            words: Vec::new(),
            end: Some(end),
        }
    });
    let mut shown: Vec<_> = shown.collect();
    let end_of = |kind| shown.iter().filter(move |it| it.kind == kind).map(|it| it.end);
    let mut ends = end_of(DiffLineKind::Removed).chain(end_of(DiffLineKind::Added));
    let first = ends.next();
    let are_alike = ends.all(|end| Some(end) == first);
    for line in shown.iter_mut().filter(|it| are_alike || it.kind == DiffLineKind::Context) {
        line.end = None;
    }
    (shown, is_cut)
}
