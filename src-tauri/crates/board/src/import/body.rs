//! The table under a header. A column with neither a name nor a value is no column.

use std::mem::take;

use super::{Table, extras, grid::Row, limits::Reading, totals};

/// What a workbook hides and the person has not asked for.
#[derive(Default)]
pub(super) struct Hidden {
    pub columns: Vec<usize>,
    pub rows: bool,
}

pub(super) fn table(mut rows: Vec<Row>, at: usize, hidden: Hidden) -> Reading<Table> {
    let mut data = rows.split_off(at + 1);
    let (header, above) = (&rows[at], &rows[..at]);

    let in_use = |column: &usize, data: &[Row]| {
        [header].into_iter().chain(data).any(|row| !row.cell(*column).is_empty())
    };
    let hidden_columns: Vec<_> =
        hidden.columns.into_iter().filter(|column| in_use(column, &data)).collect();
    // Emptied first, so that no note quotes them.
    for row in &mut data {
        let cells = row.cells.iter_mut().enumerate();
        cells
            .filter(|(column, _)| hidden_columns.contains(column))
            .for_each(|(_, cell)| cell.clear());
    }
    data.retain(|row| row.count() > 0);
    let mut notes = extras::left_out(above, "above the column names");
    notes.extend(extras::remove(header, &mut data));
    notes.extend(totals::remove(&mut data, hidden.rows));
    let hidden_rows: Vec<_> =
        data.extract_if(.., |row| hidden.rows && row.is_hidden).map(|row| row.number).collect();
    let name = |column: &usize| {
        let shown = header.shown.iter().find(|(at, _)| at == column);
        shown.map_or(header.cell(*column), |(_, shown)| shown).replace('\n', " ")
    };
    notes.extend(hidden_note(
        "column",
        hidden_columns.iter().map(|column| format!("\"{}\"", name(column))),
    ));
    notes.extend(hidden_note("row", hidden_rows.iter().map(usize::to_string)));
    if data.is_empty() && !hidden_rows.is_empty() {
        return Err("all of its rows are hidden; include those (--include-hidden)".into());
    }
    let width = data.iter().chain([header]).map(|row| row.cells.len()).max().unwrap_or(0);
    let used: Vec<_> = (0..width)
        .filter(|column| !hidden_columns.contains(column) && in_use(column, &data))
        .collect();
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
    Ok(Table { shown, lacks_hidden, ..Table::new(used.iter().map(name).collect(), cells, notes)? })
}

fn hidden_note(noun: &str, names: impl ExactSizeIterator<Item = String>) -> Option<String> {
    const NAMED: usize = 20;
    let (count, named) = (names.len(), names.take(NAMED).collect::<Vec<_>>().join(", "));
    let more = if count > NAMED { format!(" and {} more", count - NAMED) } else { String::new() };
    (count > 0).then(|| {
        format!("Left out the hidden {noun}{} {named}{more}.", if count > 1 { "s" } else { "" })
    })
}
