//! Choosing a workbook's sheet, and reading it as a table.

use std::fs::File;

use pidesk_document::{Document, Tabs};
use pidesk_protocol::{
    board::ImportOptions,
    documents::{DocumentKind, Part},
};
use pidesk_table::{Rows, Sheet, SheetCell, SheetRow, column_name};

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
    let skips_hidden = !options.include_hidden;
    if let Some(address) = sheet.first_uncomputed(skips_hidden) {
        return Err(format!(
            "the formula in {address} has no saved result; open the workbook in a spreadsheet program and save it"
        ));
    }
    let chosen = (book.tabs.len() > 1)
        .then(|| format!("Read the sheet \"{}\" of {}.", sheet.name, book.tabs.len()));
    let columns =
        (0..MAX_COLUMNS).filter(|column| skips_hidden && sheet.hides(*column as u32)).collect();
    let (hidden, mut rows): (Vec<_>, Vec<_>) = rows(sheet)?
        .into_iter()
        .partition(|row| skips_hidden && row.is_hidden && Some(row.number) != options.header_row);
    if rows.is_empty() && !hidden.is_empty() {
        return Err(body::ALL_HIDDEN.into());
    }
    let header = header::settle(&mut rows, options.header_row)?;
    let mut table = body::table(rows, header, Hidden { columns, rows: hidden })?;
    table.notes.splice(..0, chosen);
    Ok(Imported::Table(table))
}

/// The sheets that hold a table of several columns, or else those that hold anything.
fn with_data(sheets: Vec<Sheet>) -> Vec<String> {
    let is_table = |sheet: &Sheet| sheet.rows.iter().filter(|row| row.cells.len() > 1).count() > 1;
    let (tables, others): (Vec<_>, _) =
        sheets.into_iter().filter(|it| !it.rows.is_empty()).partition(is_table);
    if tables.is_empty() { others } else { tables }.into_iter().map(|sheet| sheet.name).collect()
}

fn rows(mut sheet: Sheet) -> Reading<Vec<Row>> {
    let (mut grid, mut previous) = (Grid::default(), 0);
    sheet.merges.sort_by_key(|merge| merge.rows.start);
    let (mut merges, mut open) = (sheet.merges.into_iter().peekable(), Vec::new());
    for SheetRow { index, is_hidden, mut cells } in sheet.rows {
        let mut row = Row { number: index as usize + 1, is_hidden, ..Row::default() };
        row.sums_others = cells.iter().any(|cell| sums_other_rows(cell).is_some());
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
            row.copies.push(cell.column as usize);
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
    Ok(grid.rows)
}

/// Such as `=SUM(C2:C9)` or `=SUBTOTAL(9,C2:C9)` in column C.
fn sums_other_rows(cell: &SheetCell) -> Option<()> {
    let formula = cell.formula.as_ref()?.replace(['$', '[', ']', '.', ' '], "").to_uppercase();
    let (function, arguments) = formula.strip_suffix(')')?.split_once('(')?;
    let range = match function {
        "=SUM" => arguments,
        "=SUBTOTAL" => arguments.split_once([',', ';'])?.1,
        _ => return None,
    };
    let column = column_name(cell.column);
    let row = |address: &str| address.strip_prefix(&column)?.parse::<u32>().ok();
    let (first, last) = range.split_once(':')?;
    row(first).and(row(last)).map(drop)
}
