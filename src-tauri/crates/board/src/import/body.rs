//! The table under a header. A column with neither a name nor a value is no column.

use std::mem::take;

use super::{
    Table, extras,
    grid::Row,
    header::{self, Header},
    limits::Reading,
    totals,
};

pub(super) const ALL_HIDDEN: &str = "all of its rows are hidden; include those (--include-hidden)";

/// What a workbook hides and the person has not asked for.
#[derive(Default)]
pub(super) struct Hidden {
    pub columns: Vec<usize>,
    /// Kept apart, so that none names a column or is quoted. Totals may still count them.
    pub rows: Vec<Row>,
}

pub(super) fn table(mut above: Vec<Row>, found: Header, mut hidden: Hidden) -> Reading<Table> {
    let mut data = above.split_off(found.at + 1);
    let header = &above.remove(found.at);

    let in_use = |column: &usize, data: &[Row]| {
        [header].into_iter().chain(data).any(|row| !row.cell(*column).is_empty())
    };
    let hidden_columns: Vec<_> =
        hidden.columns.into_iter().filter(|column| in_use(column, &data)).collect();
    // Emptied first, so that no note quotes them.
    for rows in [&mut above, &mut data, &mut hidden.rows] {
        let cells = rows.iter_mut().flat_map(|row| row.cells.iter_mut().enumerate());
        cells
            .filter(|(column, _)| hidden_columns.contains(column))
            .for_each(|(_, cell)| cell.clear());
        rows.retain(|row| row.count() > 0);
    }
    let mut notes = extras::left_out(&above, "above the column names");
    notes.extend(found.note);
    notes.extend(extras::remove_repeats(header, &mut data));
    let mut end = usize::MAX;
    if let Some(start) = header::next_table(header, &data) {
        end = data[start].number;
        let why = format!("as another table; to import that one, {}", extras::CHOOSE);
        notes.extend(extras::left_out(&data.split_off(start), &why));
    }
    notes.extend(extras::remove(header, &mut data));
    hidden.rows.retain(|row| row.number < end);
    let hidden_rows: Vec<_> = hidden.rows.iter().map(|row| row.number).collect();
    let skips_hidden = !hidden_rows.is_empty();
    data.extend(hidden.rows.into_iter().filter(|row| row.number > header.number));
    data.sort_by_key(|row| row.number);
    notes.extend(totals::remove(&mut data, skips_hidden));
    data.retain(|row| !(skips_hidden && row.is_hidden));
    let name = |column: &usize| header.displayed(*column).replace('\n', " ");
    notes.extend(hidden_note(
        "column",
        hidden_columns.iter().map(|column| format!("\"{}\"", name(column))),
    ));
    notes.extend(hidden_note("row", hidden_rows.iter().map(usize::to_string)));
    if data.is_empty() && !hidden_rows.is_empty() {
        return Err(ALL_HIDDEN.into());
    }
    let width = data.iter().chain([header]).map(|row| row.cells.len()).max().unwrap_or(0);
    let used: Vec<_> = (0..width)
        .filter(|column| !hidden_columns.contains(column) && in_use(column, &data))
        .collect();
    let is_merged = |at: &usize| data.iter().any(|row| row.copies.contains(&used[*at]));
    let merged: Vec<_> = (0..used.len()).filter(is_merged).collect();
    let card = |mut row: Row| {
        let cells = used
            .iter()
            .map(|column| row.cells.get_mut(*column).map(take).unwrap_or_default())
            .collect();
        let shown = row
            .shown
            .into_iter()
            .filter_map(|(column, text)| Some((used.binary_search(&column).ok()?, text)));
        (cells, shown.collect())
    };
    let (cells, shown) = data.into_iter().map(card).unzip();
    let lacks_hidden = !hidden_columns.is_empty() || !hidden_rows.is_empty();
    if !merged.is_empty() {
        notes.push("A merged cell's value is in each card that it spans.".to_owned());
    }
    let table = Table::new(used.iter().map(name).collect(), cells, notes)?;
    let merged = merged.into_iter().map(|at| table.columns[at].clone()).collect();
    Ok(Table { shown, lacks_hidden, merged, ..table })
}

fn hidden_note(noun: &str, names: impl ExactSizeIterator<Item = String>) -> Option<String> {
    const NAMED: usize = 20;
    let (count, named) = (names.len(), names.take(NAMED).collect::<Vec<_>>().join(", "));
    let more = if count > NAMED { format!(" and {} more", count - NAMED) } else { String::new() };
    (count > 0).then(|| {
        format!("Left out the hidden {noun}{} {named}{more}.", if count > 1 { "s" } else { "" })
    })
}
