//! Lines as text, in which those that share columns are a table.

use std::ops::Range;

use unicode_bidi::ParagraphBidiInfo;
use unicode_normalization::UnicodeNormalization;

use super::{flow::Line, marks::Run};
use crate::text::{table_row, table_rule};

/// In ems, from one baseline to the next.
const PARAGRAPH_GAP: f64 = 1.7;
const TABLE_GAP: f64 = 3.5;
/// Lines of one cell, as when a cell wraps, that a table can go on after.
const MAX_LONE_LINES: usize = 6;
const HEADING_ROWS: usize = 3;

pub(super) fn text(lines: &[Line]) -> String {
    let lines: Vec<_> = lines.iter().map(with_marks_joined).collect();
    let (mut text, mut at, mut follows_table) = (String::new(), 0, false);
    while at < lines.len() {
        let rows = &lines[at..at + table_length(&lines[at..])];
        let is_table = rows.len() > 1;
        if at > 0
            && (is_table || follows_table || distance(&lines[at - 1], &lines[at]) > PARAGRAPH_GAP)
        {
            text.push('\n');
        }
        text += &match is_table {
            true => table(rows),
            false => rows[0].iter().map(readable).collect::<Vec<_>>().join("  ") + "\n",
        };
        (at, follows_table) = (at + rows.len(), is_table);
    }
    text
}

/// A bullet, a list's number or an accountant's currency sign belongs to the cell after it.
fn with_marks_joined(line: &Line) -> Line {
    let (mut line, is_pair) = (line.clone(), line.len() == 2);
    line.dedup_by(|next, last| {
        let is_sign = ["$", "€", "£", "¥"].contains(&last.text.as_str())
            && next.text.contains(char::is_numeric);
        let is_bullet =
            last.text.chars().count() == 1 && !last.text.contains(char::is_alphanumeric);
        let is_number = last.text.len() <= 5 && last.text.ends_with(['.', ')']);
        let joins = is_sign || is_pair && (is_bullet || is_number) && last.gap_to(next) < 3.0;
        if joins {
            last.join(next);
        }
        joins
    });
    line
}

fn distance(above: &Line, below: &Line) -> f64 {
    (below[0].baseline - above[0].baseline) / above[0].size.max(below[0].size)
}

/// 1 if no table starts here.
fn table_length(lines: &[Line]) -> usize {
    let mut length = 1;
    for at in (1..lines.len()).take_while(|_| lines[0].len() > 1) {
        let (last_row, line) = (&lines[length - 1], &lines[at]);
        let under = |cell: &Run| {
            last_row.iter().filter(|above| overlaps(cell, &(above.left..above.right))).count()
        };
        if distance(&lines[at - 1], line) > TABLE_GAP
            || at - length > MAX_LONE_LINES
            || line.len() == 1 && under(&line[0]) > 1
        {
            break;
        }
        if line.len() > 1 {
            length = at + 1;
        }
    }
    length
}

fn overlaps(cell: &Run, column: &Range<f64>) -> bool {
    cell.left < column.end && column.start < cell.right
}

fn table(rows: &[Line]) -> String {
    let mut columns = columns(rows);
    join_stray_headings(rows, &mut columns);
    let mut lines = rows.iter().map(|row| {
        let mut texts = vec![String::new(); columns.len()];
        for cell in row {
            let text = &mut texts[column_of(cell, &columns)];
            *text = format!("{text}  {}", readable(cell)).trim_start().to_owned();
        }
        table_row(texts)
    });
    lines.next().into_iter().chain([table_rule(columns.len())]).chain(lines).collect()
}

fn column_of(cell: &Run, columns: &[Range<f64>]) -> usize {
    columns.partition_point(|column| column.end <= cell.left).min(columns.len() - 1)
}

/// A centred heading need not overlap the cells under it. It joins the nearer neighbour that has none.
fn join_stray_headings(rows: &[Line], columns: &mut Vec<Range<f64>>) {
    let (mut filled, mut is_heading) = (vec![Vec::new(); columns.len()], vec![true; columns.len()]);
    for (at, cell) in
        rows.iter().enumerate().flat_map(|(at, row)| row.iter().map(move |cell| (at, cell)))
    {
        let column = column_of(cell, columns);
        filled[column].extend((at < HEADING_ROWS).then_some(at));
        is_heading[column] &=
            at < HEADING_ROWS.min(rows.len() - 1) && cell.text.contains(char::is_alphabetic);
    }
    for at in (0..columns.len()).rev() {
        let is_free = |other: &usize| {
            is_heading.get(*other) == Some(&false)
                && filled[*other].iter().all(|row| !filled[at].contains(row))
        };
        let gap = |other: &usize| columns[at.max(*other)].start - columns[at.min(*other)].end;
        let neighbours = at.checked_sub(1).into_iter().chain([at + 1]).filter(|_| is_heading[at]);
        if let Some(other) = neighbours.filter(is_free).min_by(|a, b| gap(a).total_cmp(&gap(b))) {
            columns[other] = columns[at.min(other)].start..columns[at.max(other)].end;
            let rows = filled[at].clone();
            filled[other].extend(rows);
            columns.remove(at);
            filled.remove(at);
            is_heading.remove(at);
        }
    }
}

/// The fullest rows lay them out. A cell that spans several widens none.
fn columns(rows: &[Line]) -> Vec<Range<f64>> {
    let mut fullest: Vec<_> = rows.iter().collect();
    fullest.sort_by_key(|row| usize::MAX - row.len());
    let mut columns: Vec<Range<f64>> = Vec::new();
    for cell in fullest.into_iter().flatten() {
        let first = columns.partition_point(|column| column.end <= cell.left);
        match columns[first..].iter().take(2).filter(|column| overlaps(cell, column)).count() {
            0 => columns.insert(first, cell.left..cell.right),
            1 => {
                columns[first] =
                    columns[first].start.min(cell.left)..columns[first].end.max(cell.right)
            }
            _ => {}
        }
    }
    columns
}

/// With ligatures spelled out, and right-to-left text in the order in which it is read.
fn readable(cell: &Run) -> String {
    if cell.text.is_ascii() {
        return cell.text.clone();
    }
    let ordered =
        ParagraphBidiInfo::new(&cell.text, None).reorder_line(0..cell.text.len()).into_owned();
    let mut text = String::new();
    for character in ordered.chars() {
        match character {
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' | '\u{2F00}'..='\u{2FDF}' => {
                text.extend(character.nfkc())
            }
            // How Word's symbol fonts store their bullets.
            '\u{F0B7}' | '\u{F0A7}' => text.push('•'),
            other => text.push(other),
        }
    }
    text.nfc().collect()
}
