//! Line diffs, and their bounded form for the window.

use std::time::{Duration, Instant};

use bstr::ByteSlice;
use pidesk_protocol::changes::{DiffHunk, DiffLine, DiffLineKind, FileDiff, FileVersion};
use similar::{Algorithm, ChangeTag, DiffOp, udiff::UnifiedHunkHeader};

use crate::{
    HistoryError, changes::Change, error::Result, node::Node, objects::Objects, text::texts_as,
    workspace::parse_path,
};

const MAX_SHOWN_LINES: usize = 5000;
const MAX_SHOWN_LINE_CHARS: usize = 2000;
const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but longer than it need be.
const TIME_TO_MINIMISE: Duration = Duration::from_secs(1);

/// Of the one among `changes` that is at `path`.
pub(crate) fn diff(objects: &Objects, changes: Vec<Change>, path: &str) -> Result<FileDiff> {
    let wanted = parse_path(path)?.to_string();
    let change = changes.into_iter().find(|change| change.shown.path == wanted);
    let change = change.ok_or(HistoryError::NotChanged(wanted))?;
    let mut diff = FileDiff {
        change: change.shown,
        before: change.old.as_ref().and_then(version),
        after: change.new.as_ref().and_then(version),
        hidden: None,
        hunks: Vec::new(),
        lines_added: 0,
        lines_removed: 0,
        truncated: false,
    };
    match texts_as(objects, [change.old.as_ref(), change.new.as_ref()], readable)? {
        Ok([old, new]) => show(&LineDiff::new(&old, &new), &mut diff),
        Err(hidden) => diff.hidden = Some(hidden),
    }
    Ok(diff)
}

/// Other bytes stay as they are, so that a change to one that is not UTF-8 is still a change.
fn readable(bytes: Vec<u8>) -> Vec<u8> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into_bytes(),
        None => bytes,
    }
}

fn version(node: &Node) -> Option<FileVersion> {
    let version =
        FileVersion { bytes: node.size(), executable: node.is_executable(), link: node.is_link() };
    node.uncovered_reason().is_none().then_some(version)
}

/// Lines end at `\n` alone and keep their ends, as in git.
pub(crate) struct LineDiff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    hunks: Vec<Vec<DiffOp>>,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let (old, new): (Vec<_>, Vec<_>) =
            (old.lines_with_terminator().collect(), new.lines_with_terminator().collect());
        let deadline = Some(Instant::now() + TIME_TO_MINIMISE);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { old, new, hunks: similar::group_diff_ops(ops, CONTEXT_LINES) }
    }

    pub fn hunks(
        &self,
    ) -> impl Iterator<Item = (String, impl Iterator<Item = similar::Change<&'a [u8]>>)> {
        self.hunks.iter().map(|ops| {
            (
                UnifiedHunkHeader::new(ops).to_string(),
                ops.iter().flat_map(|op| op.iter_changes(&self.old, &self.new)),
            )
        })
    }
}

fn show(lines: &LineDiff, diff: &mut FileDiff) {
    let mut room = MAX_SHOWN_LINES;
    for (header, changes) in lines.hunks() {
        let mut hunk = DiffHunk { header, lines: Vec::new() };
        for change in changes {
            let kind = match change.tag() {
                ChangeTag::Equal => DiffLineKind::Context,
                ChangeTag::Insert => DiffLineKind::Added,
                ChangeTag::Delete => DiffLineKind::Removed,
            };
            diff.lines_added += u64::from(kind == DiffLineKind::Added);
            diff.lines_removed += u64::from(kind == DiffLineKind::Removed);
            if room == 0 {
                diff.truncated = true;
                continue;
            }
            room -= 1;
            let mut characters = change.value().lines().next().unwrap_or_default().chars();
            let text = characters.by_ref().take(MAX_SHOWN_LINE_CHARS).collect();
            diff.truncated |= characters.next().is_some();
            let number = |index: Option<usize>| index.map(|index| index as u64 + 1);
            hunk.lines.push(DiffLine {
                kind,
                old_line: number(change.old_index()),
                new_line: number(change.new_index()),
                text,
            });
        }
        if !hunk.lines.is_empty() {
            diff.hunks.push(hunk);
        }
    }
}
