//! A file's diff as blocks small enough to be drawn only while they are in sight.

use std::{collections::HashMap, sync::Arc};

use pidesk_protocol::review::{DiffLine, DiffLineKind, FileDiff, Stretch};
use pidesk_record::review::LinePlace;

const ROWS_PER_BLOCK: usize = 24;

/// Indexes of lines: the old and the new side by side, or one line twice.
pub type Row = [Option<usize>; 2];

#[derive(Debug, PartialEq)]
pub enum Block {
    /// Unchanged lines that are not shown, before the hunk `gap` or after the last.
    Gap {
        gap: usize,
        hidden: Stretch,
        is_first: bool,
        is_last: bool,
    },
    Hunk(usize),
    /// `hunk` is absent for context that was opened.
    Lines {
        hunk: Option<usize>,
        lines: Arc<[DiffLine]>,
        rows: Vec<Row>,
    },
    /// By its index among the places.
    Comment(usize),
}

/// The lines of one gap that were opened, from its start and from its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Opened {
    pub above: Vec<String>,
    pub below: Vec<String>,
}

/// A comment follows its line. If that is not shown, or is no longer there, it comes first.
pub fn of(
    diff: &FileDiff,
    opened: &HashMap<usize, Opened>,
    places: &[&LinePlace],
    is_split: bool,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    let lines =
        |hunk, lines: Arc<[DiffLine]>| Block::Lines { hunk, rows: rows(&lines, is_split), lines };
    let (mut old, mut new) = (0, 0);
    for gap in (0..=diff.hunks.len()).filter(|_| !diff.hunks.is_empty()) {
        let hunk = diff.hunks.get(gap);
        let end = hunk.map_or(diff.lines_after, |it| it.new.skip);
        let Opened { above, below } = opened.get(&gap).cloned().unwrap_or_default();
        let skip = new + above.len() as u64;
        let hidden = Stretch { skip, count: end.saturating_sub(skip + below.len() as u64) };
        blocks.push(lines(None, context(above, old, new)));
        if hidden.count > 0 {
            blocks.push(Block::Gap { gap, hidden, is_first: gap == 0, is_last: hunk.is_none() });
        }
        blocks.push(lines(None, context(below, old + hidden.end() - new, hidden.end())));
        if let Some(hunk) = hunk {
            blocks.extend([Block::Hunk(gap), lines(Some(gap), hunk.lines.as_slice().into())]);
            (old, new) = (hunk.old.end(), hunk.new.end());
        }
    }
    with_comments(blocks, places)
}

fn context(texts: Vec<String>, old: u64, new: u64) -> Arc<[DiffLine]> {
    let line = |(at, text)| DiffLine {
        kind: DiffLineKind::Context,
        old_line: Some(old + at),
        new_line: Some(new + at),
        text,
        words: Vec::new(),
        end: None,
    };
    (1..).zip(texts).map(line).collect()
}

fn rows(lines: &[DiffLine], is_split: bool) -> Vec<Row> {
    let (mut rows, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        if !is_split || lines[at].kind == DiffLineKind::Context {
            rows.push([Some(at); 2]);
            at += 1;
            continue;
        }
        let run = |from: usize, kind| {
            from..from + lines[from..].iter().take_while(|it| it.kind == kind).count()
        };
        let removed = run(at, DiffLineKind::Removed);
        let added = run(removed.end, DiffLineKind::Added);
        let pair = |row| [removed.clone().nth(row), added.clone().nth(row)];
        rows.extend((0..removed.len().max(added.len())).map(pair));
        at = added.end;
    }
    rows
}

/// The line's number, and whether that is in the older version.
pub fn number_of(line: &DiffLine) -> (u64, bool) {
    (line.new_line.or(line.old_line).unwrap_or_default(), line.kind == DiffLineKind::Removed)
}

/// Also cuts the lines into blocks.
fn with_comments(blocks: Vec<Block>, places: &[&LinePlace]) -> Vec<Block> {
    let all_lines = blocks.iter().flat_map(|block| match block {
        Block::Lines { lines, .. } => &lines[..],
        _ => &[],
    });
    let find = |place: &&LinePlace| {
        let alike = all_lines.clone().filter(|line| line.text == place.quote).map(number_of);
        alike.filter(|it| it.1 == place.is_removed).min_by_key(|it| it.0.abs_diff(place.line))
    };
    let found: Vec<_> = places.iter().map(find).collect();
    let lost = (0..places.len()).filter(|at| found[*at].is_none());
    let mut cut: Vec<_> = lost.map(Block::Comment).collect();
    for block in blocks {
        let Block::Lines { hunk, lines, rows } = block else {
            cut.push(block);
            continue;
        };
        let on = |row: &Row| {
            let numbers = row.map(|at| Some(number_of(&lines[at?])));
            let found = found.iter().enumerate();
            found
                .filter(move |(_, it)| it.is_some() && numbers.contains(it))
                .map(|(at, _)| Block::Comment(at))
        };
        for rows in rows
            .chunks(ROWS_PER_BLOCK)
            .flat_map(|it| it.split_inclusive(|row| on(row).next().is_some()))
        {
            cut.push(Block::Lines { hunk, lines: lines.clone(), rows: rows.to_vec() });
            cut.extend(rows.last().into_iter().flat_map(on));
        }
    }
    cut
}
