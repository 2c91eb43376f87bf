//! Two stray quotes in different rows are valid CSV, and make one cell of all that lies between.

use super::{grid::Row, limits::Reading};
use crate::scale::is_figure;

/// Refuses a row whose lines are plainly rows themselves, and returns a note if they only might be.
pub(super) fn check(rows: &[Row], width: usize, separator: char) -> Reading<Option<String>> {
    let mut doubt = None;
    for row in
        rows.iter().filter(|row| width > 1 && row.cells.iter().any(|cell| cell.contains('\n')))
    {
        let joined: Vec<_> = row
            .cells
            .iter()
            .map(|cell| match cell.contains('\n') {
                true => cell.clone(),
                false => cell.replace(separator, ""),
            })
            .collect();
        let joined = joined.join(&separator.to_string());
        let lines: Vec<Vec<_>> = joined
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| line.split(separator).collect())
            .collect();
        if lines.len() < 2 || lines.iter().any(|cells| cells.len() != width) {
            continue;
        }
        let (first, last) = (row.number, row.number + joined.matches('\n').count());
        let figures: Vec<_> =
            row.filled().filter(|(_, text)| is_figure(text)).map(|(column, _)| column).collect();
        let is_like_the_row = |cells: &Vec<&str>| {
            figures.iter().all(|column| cells.get(*column).is_some_and(|it| is_figure(it)))
        };
        if !figures.is_empty() && lines.iter().all(is_like_the_row) {
            return Err(format!(
                "a quote that opens in line {first} closes only in line {last}, which would make one card of {} rows; \
                 remove it, or put quotes around the whole cell and double those inside it",
                lines.len()
            ));
        }
        doubt.get_or_insert(format!("Lines {first} to {last} are one card, since a quoted cell spans them. If they are several, remove the stray quotes."));
    }
    Ok(doubt)
}
