//! A sheet as a grid. The cursor's position is a row. Rows and columns with no values are left out.

use std::{collections::BTreeSet, ops::Range};

use pidesk_document::{Book, Document, Result, Tabs, uncomputed_note};
use pidesk_protocol::{
    documents::Part,
    preview::{CellView, Label, PreviewContent, PreviewCursor, SheetView},
};
use pidesk_table::{CellKind, Rows, Sheet, SheetCell, column_name};

use super::page::{MAX_COLUMNS, Page, ROWS_PER_PAGE, cell, columns_cut_note};

pub(super) fn page(document: &Document, cursor: PreviewCursor) -> Result<Page> {
    let rows = Rows { from: cursor.position as u32, most: ROWS_PER_PAGE };
    let Book { tabs, mut sheets } =
        document.sheets(cursor.part.map_or(Tabs::First, Tabs::One), rows)?;
    let sheet = sheets.pop().unwrap_or_default();
    let used: BTreeSet<_> =
        sheet.rows.iter().flat_map(|row| &row.cells).map(|it| it.column).collect();
    let columns: Vec<_> = used.iter().copied().take(MAX_COLUMNS).collect();
    let view = SheetView {
        tab: tabs.iter().position(|tab| tab.name == sheet.name).unwrap_or_default(),
        tabs: tabs
            .into_iter()
            .map(|tab| Label { name: tab.name, is_hidden: tab.is_hidden })
            .collect(),
        columns: columns
            .iter()
            .map(|at| Label { name: column_name(*at), is_hidden: sheet.hides(*at) })
            .collect(),
        rows: grid(&sheet, &columns),
    };
    let notes = uncomputed_note(&sheet)
        .into_iter()
        .chain((used.len() > MAX_COLUMNS).then(columns_cut_note))
        .collect();
    let next = sheet
        .next_row
        .map(|row| PreviewCursor { part: Some(Part::Named(sheet.name)), position: row.into() });
    Ok(Page { next, notes, ..Page::new(PreviewContent::Sheet(view), None) })
}

fn grid(sheet: &Sheet, columns: &[u32]) -> Vec<(Label, Vec<CellView>)> {
    let rows = sheet.rows.iter().map(|row| {
        let mut cells = vec![view_of(None); columns.len()];
        for (at, found) in
            row.cells.iter().filter_map(|it| Some((columns.binary_search(&it.column).ok()?, it)))
        {
            cells[at] = view_of(Some(found));
        }
        (Label { name: (u64::from(row.index) + 1).to_string(), is_hidden: row.is_hidden }, cells)
    });
    let mut grid: Vec<_> = rows.collect();
    let indexes: Vec<_> = sheet.rows.iter().map(|row| row.index).collect();
    let among = |shown: &[u32], all: &Range<u32>| {
        shown.partition_point(|it| *it < all.start)..shown.partition_point(|it| *it < all.end)
    };
    for merge in &sheet.merges {
        let (rows, columns) = (among(&indexes, &merge.rows), among(columns, &merge.columns));
        for (row, column) in
            rows.clone().flat_map(|row| columns.clone().map(move |column| (row, column)))
        {
            let is_corner = (row, column) == (rows.start, columns.start);
            grid[row].1[column].span = if is_corner { (rows.len(), columns.len()) } else { (0, 0) };
        }
    }
    grid
}

fn view_of(found: Option<&SheetCell>) -> CellView {
    CellView {
        shown: found.map(|it| cell(it.display())).unwrap_or_default(),
        value: found.filter(|it| it.shown.is_some()).map(|it| it.value.clone()),
        formula: found.and_then(|it| it.formula.as_deref()).map(cell),
        is_number: found.is_some_and(|it| it.kind == CellKind::Number),
        span: (1, 1),
    }
}
