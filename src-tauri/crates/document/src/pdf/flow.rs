//! Reading order: lines from top to bottom, and columns of prose one after the other.

use std::ops::Range;

use hayro::kurbo::Rect;

use super::marks::{Layer, Run};

/// In ems. A gap that is wider, or has a rule in it, parts two cells.
const CELL_GAP: f64 = 0.9;
const PROSE_CHARS: usize = 24;
/// Fewer lines side by side are a table.
const COLUMN_LINES: usize = 5;
const LINES_PER_ROW: usize = 12;

/// Its cells, from left to right. There is at least one.
pub(super) type Line = Vec<Run>;

/// Stretches of lines that are each read from top to bottom.
pub(super) fn blocks(Layer { runs, rules }: Layer) -> Vec<Vec<Line>> {
    let (mut uprights, levels): (Vec<_>, Vec<_>) =
        rules.into_iter().partition(|it| it.height() > it.width());
    uprights.sort_by(|a, b| a.x0.total_cmp(&b.x0));
    let mut blocks = Vec::new();
    in_order(lines(runs, &uprights), &Rules { uprights, levels }, &mut blocks);
    blocks
}

struct Rules {
    /// From left to right.
    uprights: Vec<Rect>,
    levels: Vec<Rect>,
}

fn lines(mut runs: Vec<Run>, uprights: &[Rect]) -> Vec<Line> {
    runs.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut lines: Vec<Line> = Vec::new();
    for run in runs {
        match lines.last_mut() {
            Some(line) if run.baseline - line[0].baseline < run.size.min(line[0].size) * 0.6 => {
                line.push(run)
            }
            _ => lines.push(vec![run]),
        }
    }
    for line in &mut lines {
        line.sort_by(|a, b| a.left.total_cmp(&b.left));

        line.dedup_by(|next, last| {
            let is_one_cell =
                last.gap_to(next) < cell_gap(last, next) && !is_ruled(last, next, uprights);
            if is_one_cell {
                last.join(next);
            }
            is_one_cell
        });
    }
    lines
}

/// Justified prose has wide spaces, but two figures with one between them are two figures.
fn cell_gap(last: &Run, next: &Run) -> f64 {
    let is_figure = |word: Option<&str>| {
        word.is_some_and(|it| !it.contains(char::is_alphabetic) && it.contains(char::is_numeric))
    };
    if is_figure(last.text.rsplit(' ').next()) && is_figure(next.text.split(' ').next()) {
        0.5
    } else {
        CELL_GAP
    }
}

fn is_ruled(last: &Run, next: &Run, uprights: &[Rect]) -> bool {
    let middle = next.baseline - next.size / 3.0;
    let mut between = uprights[uprights.partition_point(|it| it.x0 < last.right)..]
        .iter()
        .take_while(|it| it.x0 < next.left);
    between.any(|it| (it.y0..it.y1).contains(&middle))
}

fn in_order(mut lines: Vec<Line>, rules: &Rules, blocks: &mut Vec<Vec<Line>>) {
    while let Some((beside, gutter)) = columns(&lines, &rules.levels) {
        let below = lines.split_off(beside.end);
        let (left, right) =
            lines.split_off(beside.start).into_iter().flatten().partition(|run| run.left < gutter);
        blocks.extend(Some(lines).filter(|above| !above.is_empty()));
        // Each column has baselines of its own.
        for column in [left, right] {
            in_order(self::lines(column, &rules.uprights), rules, blocks);
        }
        lines = below;
    }
    blocks.extend(Some(lines).filter(|rest| !rest.is_empty()));
}

/// The first lines that have prose on both sides of a gutter, and where that gutter is.
fn columns(lines: &[Line], levels: &[Rect]) -> Option<(Range<usize>, f64)> {
    let mut tried: Vec<(Range<usize>, f64)> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        tried.retain(|(beside, _)| beside.end > at);
        for run in line.iter().filter(|run| is_prose(run)) {
            let gutter = run.left - run.size / 4.0;
            if tried.iter().any(|(_, other)| (other - gutter).abs() < run.size / 4.0) {
                continue;
            }
            let crosses =
                |line: &Line| line.iter().any(|run| (run.left..run.right).contains(&gutter));
            let start = lines[..at].iter().rposition(crosses).map_or(0, |above| above + 1);
            let end = lines[at..].iter().position(crosses).map_or(lines.len(), |below| at + below);
            match prose_beside(&lines[start..end], gutter, levels) {
                Some(beside) => return Some((start + beside.start..start + beside.end, gutter)),
                None => tried.push((start..end, gutter)),
            }
        }
    }
    None
}

/// Leaves out a page's heading and foot, which may happen not to cross the gutter.
fn prose_beside(lines: &[Line], gutter: f64, levels: &[Rect]) -> Option<Range<usize>> {
    let left: Vec<_> =
        lines.iter().filter_map(|line| line.iter().rfind(|run| run.left < gutter)).collect();
    let right: Vec<_> =
        lines.iter().filter_map(|line| line.iter().find(|run| run.left >= gutter)).collect();
    let is_column = |side: &[&Run], reach: f64| {
        let near = |run: &&&Run| {
            (run.left - gutter).abs().min((gutter - run.right).abs()) < reach * run.size
        };
        let prose = side.iter().filter(|run| is_prose(run)).filter(near).count();
        prose >= COLUMN_LINES && prose * 2 >= side.len()
    };
    if !is_column(&left, 8.0) || !is_column(&right, 3.0) {
        return None;
    }
    let stands_apart = |pair: &[Line]| {
        pair[1][0].baseline - pair[0][0].baseline > 2.0 * pair[0][0].size.max(pair[1][0].size)
    };
    let beside = usize::from(stands_apart(&lines[..2]))
        ..lines.len() - usize::from(stands_apart(&lines[lines.len() - 2..]));
    let (top, bottom) = (lines[beside.start][0].baseline, lines[beside.end - 1][0].baseline);
    let reaches =
        |it: &&Rect| (top..bottom).contains(&it.y0) && (it.x0 - 6.0..it.x1).contains(&gutter);
    let mut across: Vec<_> = levels.iter().filter(reaches).map(|it| (it.y0 / 4.0) as i32).collect();
    across.sort_unstable();
    across.dedup();
    // Rules from one side to the other, every few lines, make it a table of long cells.
    (across.len() < 2 || across.len() * LINES_PER_ROW < beside.len()).then_some(beside)
}

fn is_prose(run: &Run) -> bool {
    run.text.len() >= PROSE_CHARS
        && run.text.chars().filter(|c| c.is_alphabetic()).count() * 2 > run.text.chars().count()
}
