//! Choosing a workbook's sheet, and reading it as a table.

use std::fs::File;

use pidesk_document::{Document, Tabs};
use pidesk_protocol::{
    board::ImportOptions,
    documents::{DocumentKind, Part},
};
use pidesk_table::{Rows, Sheet, SheetRow};

use super::{
    Imported,
    body::{self, Hidden},
    grid::{Grid, Row, SPARE_ROWS},
    header,
    limits::{MAX_CARDS, MAX_COLUMNS, Reading, within},
};

/// This many rows tell a table from a sheet of notes.
const GLANCE_ROWS: usize = 50;

pub(super) fn read(file: &File, options: &ImportOptions) -> Reading<Imported> {
    let document = Document { file, kind: DocumentKind::Workbook, is_cancelled: &|| false };
    let read =
        |tabs, rows| document.sheets(tabs, Rows::first(rows)).map_err(|cause| cause.to_string());
    let name = match &options.sheet {
        Some(name) => name.clone(),
        None => match &with_data(read(Tabs::Visible, GLANCE_ROWS)?.sheets)[..] {
            [] => return Err("it is empty".into()),
            [only] => only.clone(),
            several => return Ok(Imported::ChooseSheet(several.to_vec())),
        },
    };
    let mut book = read(Tabs::One(Part::Named(name)), MAX_CARDS + SPARE_ROWS + 1)?;
    let sheet = book.sheets.pop().unwrap_or_default();
    if let Some(address) = sheet.first_uncomputed() {
        return Err(format!(
            "the formula in {address} has no saved result; open the workbook in a spreadsheet program and save it"
        ));
    }
    let chosen = (book.tabs.len() > 1)
        .then(|| format!("Read the sheet \"{}\" of {}.", sheet.name, book.tabs.len()));
    let columns = (0..MAX_COLUMNS).filter(|column| sheet.hides(*column as u32)).collect();
    let hidden =
        if options.include_hidden { Hidden::default() } else { Hidden { columns, rows: true } };
    let (mut rows, filled) = rows(sheet)?;
    let at = header::settle(&mut rows, options.header_row)?;
    let is_spread = filled > rows[at].number;
    let mut table = body::table(rows, at, hidden)?;
    table.notes.splice(..0, chosen);
    table.notes.extend(
        is_spread.then(|| "A merged cell's value is in each card that it spans.".to_owned()),
    );
    Ok(Imported::Table(table))
}

/// The sheets that hold a table of several columns, or else those that hold anything.
fn with_data(sheets: Vec<Sheet>) -> Vec<String> {
    let is_table = |sheet: &Sheet| sheet.rows.iter().filter(|row| row.cells.len() > 1).count() > 1;
    let (tables, others): (Vec<_>, _) =
        sheets.into_iter().filter(|it| !it.rows.is_empty()).partition(is_table);
    if tables.is_empty() { others } else { tables }.into_iter().map(|sheet| sheet.name).collect()
}

/// Also returns the number of the last row that got a merged cell's value.
fn rows(mut sheet: Sheet) -> Reading<(Vec<Row>, usize)> {
    let (mut grid, mut last_filled, mut previous) = (Grid::default(), 0, 0);
    sheet.merges.sort_by_key(|merge| merge.rows.start);
    let (mut merges, mut open) = (sheet.merges.into_iter().peekable(), Vec::new());
    for SheetRow { index, is_hidden, mut cells } in sheet.rows {
        let mut row = Row { number: index as usize + 1, is_hidden, ..Row::default() };
        while let Some(merge) = merges.next_if(|merge| merge.rows.start <= index) {
            let own = cells
                .iter()
                .find(|cell| merge.rows.start == index && cell.column == merge.columns.start);
            row.spans.extend(
                own.filter(|_| merge.columns.len() > 1)
                    .map(|_| merge.columns.start as usize..merge.columns.end as usize),
            );
            open.extend(
                own.filter(|_| merge.rows.len() > 1).map(|cell| (merge.rows, cell.clone())),
            );
        }
        open.retain(|(rows, _)| rows.contains(&index));
        for (_, cell) in open.iter().filter(|(rows, _)| rows.start < index) {
            cells.retain(|covered| covered.column != cell.column);
            cells.push(cell.clone());
            last_filled = row.number;
        }
        for cell in cells.into_iter().filter(|cell| !cell.value.is_empty()) {
            let column = cell.column as usize;
            within("columns", column + 1, MAX_COLUMNS)?;
            row.cells.resize(row.cells.len().max(column + 1), String::new());
            row.cells[column] = cell.value;
            row.shown.extend(cell.shown.map(|shown| (column, shown)));
        }
        grid.gap |= row.number > std::mem::replace(&mut previous, row.number) + 1;
        grid.push(row)?;
    }
    Ok((grid.rows, last_filled))
}
