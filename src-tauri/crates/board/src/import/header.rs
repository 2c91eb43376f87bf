//! Finding the row of column names among titles and export details.

use std::{collections::HashSet, ops::Range};

use super::{
    extras::{CHOOSE, holds_numbers},
    grid::Row,
    limits::Reading,
};
use crate::scale::is_figure;

/// The header is among this many rows at the top.
const ROWS_SEARCHED: usize = 40;

pub(super) struct Header {
    /// Among the rows.
    pub at: usize,
    pub note: Option<String>,
}

/// Makes one row of a header of several. `chosen` is its number in the file.
pub(super) fn settle(rows: &mut Vec<Row>, chosen: Option<usize>) -> Reading<Header> {
    let mut at = find(rows, chosen)?;
    let mut first = rows[at].number;
    while rows.get(at + 1).is_some_and(|lower| {
        is_grouped(&rows[at], lower) && names_figures(lower, &rows[at], &rows[at + 2..])
    }) {
        let upper = rows.remove(at);
        rows[at] = stacked(&upper, &rows[at]);
    }
    while at > 0 && is_grouped(&rows[at - 1], &rows[at]) {
        at -= 1;
        let upper = rows.remove(at);
        (first, rows[at]) = (upper.number, stacked(&upper, &rows[at]));
    }
    let last = rows[at].number;
    let note = (first < last).then(|| format!("Rows {first} to {last} name the columns together."));
    Ok(Header { at, note })
}

/// Where a table with other column names begins beneath this one.
pub(super) fn next_table(header: &Row, data: &[Row]) -> Option<usize> {
    let is_names = |row: &Row, above: &[Row]| {
        let repeated = row.filled().filter(|(column, text)| {
            header.cell(*column).strip_suffix(text).is_some_and(|it| it.ends_with(' '))
        });
        let over_numbers = row.filled().filter(|(column, text)| {
            text.chars().count() > 3 && !is_figure(text) && holds_numbers(above, *column)
        });
        could_be_names(row)
            && (repeated.count() > 1
                || over_numbers.map(|it| it.1).collect::<HashSet<_>>().len() > 1)
    };
    (2..data.len()).filter(|at| data[*at].follows_gap).find(|&at| {
        let above = &data[at.saturating_sub(ROWS_SEARCHED)..at];
        let title = usize::from(data[at].count() * 2 <= header.count());
        let has_rows = data.get(at + title + 1).is_some_and(|row| !row.follows_gap);
        has_rows && could_be_names(&data[at]) && is_names(&data[at + title], above)
    })
}

/// Whether `upper` names groups of columns without which the names in `lower` are not whole.
fn is_grouped(upper: &Row, lower: &Row) -> bool {
    let is_title = upper.count() == 1
        && upper.filled().next().map(|it| it.0) <= lower.filled().next().map(|it| it.0);
    let groups = upper.filled().any(|(at, _)| {
        let spreads = ["", upper.cell(at)].contains(&upper.cell(at + 1));
        spreads && !lower.cell(at).is_empty() && !lower.cell(at + 1).is_empty()
    });
    let names: HashSet<_> = lower.filled().map(|(_, name)| name).collect();
    let is_needed = !upper.spans.is_empty()
        || names.len() < lower.count()
        || upper.filled().any(|(at, _)| lower.cell(at).is_empty());
    let is_label = upper.filled().next().is_some_and(|(_, text)| text.ends_with(':'));
    !lower.follows_gap
        && !is_title
        && !is_label
        && groups
        && is_needed
        && could_be_names(upper)
        && could_be_names(lower)
}

/// Tells a second row of names from a first card: it has words over numbers, or stands under merged cells.
fn names_figures(lower: &Row, upper: &Row, below: &[Row]) -> bool {
    let below = &below[..below.len().min(ROWS_SEARCHED)];
    let is_over_numbers = |(column, text)| !is_figure(text) && holds_numbers(below, column);
    let splits = |span: &Range<usize>| span.clone().all(|column| !lower.cell(column).is_empty());
    let tells_apart =
        || lower.filled().map(|(_, name)| name).collect::<HashSet<_>>().len() < lower.count();
    let has_own_name = upper.spans.is_empty()
        && !upper.cell(0).is_empty()
        && !["", upper.cell(0)].contains(&lower.cell(0));
    !has_own_name && lower.filled().filter(|it| is_over_numbers(*it)).count() > 1
        || upper.spans.iter().any(splits) && (tells_apart() || lower.cell(0) == upper.cell(0))
}

/// A group reaches as far as its cell is merged, or else up to the next.
fn stacked(upper: &Row, lower: &Row) -> Row {
    let group = |column: usize| {
        let (start, name) = upper.filled().take_while(|(at, _)| *at <= column).last()?;
        let is_merged =
            upper.spans.iter().any(|span| span.contains(&start) && span.contains(&column));
        let is_open =
            upper.spans.is_empty() && (start..=column).all(|at| !lower.cell(at).is_empty());
        (start == column || is_merged || is_open).then_some(name)
    };
    let name = |column| match (group(column), lower.cell(column)) {
        (Some(group), own) if group != own => format!("{group} {own}").trim_end().to_owned(),
        (_, own) => own.to_owned(),
    };
    let cells = (0..upper.cells.len().max(lower.cells.len())).map(name).collect();
    Row {
        number: lower.number,
        follows_gap: upper.follows_gap,
        cells,
        spans: lower.spans.clone(),
        ..Row::default()
    }
}

fn find(rows: &[Row], chosen: Option<usize>) -> Reading<usize> {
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
    // A month such as Jan-26 is a date underneath.
    let is_month = |column| {
        let shown = row.displayed(column);
        shown.starts_with(char::is_alphabetic) && !is_figure(shown)
    };
    row.filled().all(|(column, text)| !is_figure(text) || is_period(text) || is_month(column))
}
