//! Rows under the header that are not cards: units, repeated headers and footers.

use super::grid::Row;
use crate::scale::{Scale, is_figure};

const MAX_FOOTER_ROWS: usize = 10;
pub(super) const CHOOSE: &str = "choose the header row (--header-row)";

pub(super) fn remove_repeats(header: &Row, data: &mut Vec<Row>) -> Vec<String> {
    let repeats: Vec<_> =
        data.extract_if(.., |row| header.count() > 1 && row.filled().eq(header.filled())).collect();
    left_out(&repeats, "as a repeat of the column names")
}

/// Returns a note for each kind of row that it removed.
pub(super) fn remove(header: &Row, data: &mut Vec<Row>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(start) = footer_start(header, data) {
        notes.extend(left_out(&data.split_off(start), "as a footer"));
    }
    if let Some((first, rest)) = data.split_first() {
        if holds_units(first, rest) {
            notes.extend(left_out(&[data.remove(0)], "as a row of units"));
        } else if holds_names(first, rest) {
            let row = first.describe();
            notes.push(format!("Kept {row} as a card; if it names the columns, {CHOOSE}."));
        }
    }
    notes
}

pub(super) fn left_out(rows: &[Row], why: &str) -> Vec<String> {
    let more = match rows.len() {
        0 | 1 => String::new(),
        count => format!(" and {} more", count - 1),
    };
    Vec::from_iter(rows.first().map(|row| format!("Left out {}{more} {why}.", row.describe())))
}

/// Lone cells after a gap or from the end of a code block, under a table none of whose rows is that bare.
fn footer_start(header: &Row, data: &[Row]) -> Option<usize> {
    let start = data.iter().position(|row| row.count() == 1)?;
    let footer = &data[start..];
    let is_footer = footer.len() <= MAX_FOOTER_ROWS && footer.iter().all(|row| row.count() == 1);
    let stands_apart = header.count() > 2 && footer[0].follows_gap || footer[0].cell(0) == "```";
    (start > 0 && stands_apart && is_footer).then_some(start)
}

/// Words over columns of numbers, and nothing over the columns of text.
fn holds_units(row: &Row, below: &[Row]) -> bool {
    let lacks_text = below.first().is_some_and(|next| next.count() > row.count());
    lacks_text
        && row.filled().all(|(column, unit)| {
            !unit.contains(|c: char| c.is_ascii_digit()) && holds_numbers(below, column)
        })
}

/// No figure in the row, though it stands over a column of numbers.
fn holds_names(row: &Row, below: &[Row]) -> bool {
    row.filled().all(|(_, text)| !is_figure(text))
        && row.filled().any(|(column, _)| holds_numbers(below, column))
}

/// And nothing else.
pub(super) fn holds_numbers(rows: &[Row], column: usize) -> bool {
    let cells: Vec<_> =
        rows.iter().map(|row| row.cell(column)).filter(|cell| !cell.is_empty()).collect();
    let (scale, _) = Scale::of(&cells);
    !cells.is_empty() && cells.iter().all(|cell| scale.number(cell).is_some())
}
