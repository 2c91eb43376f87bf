//! Finding the row of column names among titles and export details.

use std::mem::take;

use super::{
    Table,
    extras::{self, CHOOSE},
    grid::Row,
    limits::Reading,
};
use crate::scale::is_figure;

/// The header is among this many rows at the top.
const ROWS_SEARCHED: usize = 40;

/// The index of the header in `rows`. `chosen` is its number in the file.
pub(super) fn find(rows: &[Row], chosen: Option<usize>) -> Reading<usize> {
    if rows.is_empty() {
        return Err("it is empty".into());
    }
    if let Some(number) = chosen {
        let found = rows.iter().position(|row| row.number == number);
        return found.ok_or(format!("there are no column names in row {number}"));
    }
    let top = &rows[..rows.len().min(ROWS_SEARCHED)];
    let at = (0..top.len()).find(|at| !is_above_table(&top[*at], &top[at + 1..])).unwrap_or(0);
    let (header, below) = (&top[at], &top[at + 1..]);
    if !could_be_names(header) {
        return Err(format!(
            "{} looks like data, not like column names; add a row of names, or {CHOOSE}",
            header.describe()
        ));
    }
    // In a narrow table, a title is as wide as the names.
    let rival = below.iter().take(4).find(|row| row.follows_gap).filter(|row| {
        let title_sized = header.count() <= 2 && row.count() >= header.count();
        let stands_out = below.last().is_some_and(|last| !could_be_names(last));
        title_sized && could_be_names(row) && (stands_out || row.number == below[0].number)
    });
    match rival {
        None => Ok(at),
        Some(rival) => Err(format!(
            "either {} or {} could hold the column names; {CHOOSE}",
            header.describe(),
            rival.describe()
        )),
    }
}

/// A title, a label with its value, or names of column groups: short, with a wider table below.
fn is_above_table(row: &Row, below: &[Row]) -> bool {
    let count = row.count();
    below.iter().enumerate().any(|(at, names)| {
        let is_short = names.count() > count && (count <= 2 || count * 2 <= names.count());
        let wider = || below[at..].iter().filter(|row| row.count() > count).count();
        let is_table = || wider() * 2 >= below.len() - at && (wider() > 1 || at == 0);
        is_short && could_be_names(names) && is_table()
    })
}

/// Names are not figures, except for years and months.
fn could_be_names(row: &Row) -> bool {
    let is_period = |text: &str| {
        let (year, month) = text.split_at_checked(4).unwrap_or((text, ""));
        year.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
            && (month.is_empty() || month.len() == 3 && month.starts_with('-'))
    };
    row.filled().all(|(_, text)| !is_figure(text) || is_period(text))
}

/// The table under the header at `at`. A column with neither a name nor a value is no column.
pub(super) fn table(mut rows: Vec<Row>, at: usize) -> Reading<Table> {
    let mut data = rows.split_off(at + 1);
    let (header, above) = (&rows[at], &rows[..at]);
    let mut notes = extras::left_out(above, "above the column names");
    notes.extend(extras::remove(header, &mut data));
    let width = data.iter().chain([header]).map(|row| row.cells.len()).max().unwrap_or(0);
    let in_use =
        |column: &usize| [header].into_iter().chain(&data).any(|row| !row.cell(*column).is_empty());
    let used: Vec<_> = (0..width).filter(in_use).collect();
    let name = |column: &usize| header.cell(*column).replace('\n', " ");
    let cells = |mut row: Row| {
        used.iter().map(|column| row.cells.get_mut(*column).map(take).unwrap_or_default()).collect()
    };
    Table::new(used.iter().map(name).collect(), data.into_iter().map(cells).collect(), notes)
}
