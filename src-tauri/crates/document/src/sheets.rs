//! Workbooks: their sheets as they are, and as text.

use std::{collections::BTreeSet, fs::File};

use pidesk_protocol::documents::{Part, Unit};
use pidesk_table::{CellKind, Rows, Sheet, SheetCell, SheetRow, Tab, Workbook, column_name};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    text::{Passage, Span, Text, check_number, table_row, table_rule},
};

const MAX_NAMED_MERGES: usize = 30;

#[derive(Serialize, Deserialize)]
pub enum Tabs {
    Visible,
    /// The first that is not hidden.
    First,
    One(Part),
}

#[derive(Serialize, Deserialize)]
pub struct Book {
    /// All of them.
    pub tabs: Vec<Tab>,
    pub sheets: Vec<Sheet>,
}

pub(crate) fn read(file: &File, wanted: &Tabs, rows: Rows) -> Result<Book> {
    let mut workbook = Workbook::open(file)?;
    let tabs = workbook.tabs();
    let mut visible = tabs.iter().filter(|tab| !tab.is_hidden);
    let chosen: Vec<_> = match wanted {
        Tabs::Visible => visible.collect(),
        Tabs::First => visible.next().or(tabs.first()).into_iter().collect(),
        Tabs::One(part) => vec![&tabs[number_of(part, &tabs)? as usize - 1]],
    };
    let sheets = chosen
        .iter()
        .map(|tab| workbook.sheet(&tab.name, rows))
        .collect::<pidesk_table::Result<_>>()?;
    Ok(Book { tabs, sheets })
}

/// The exact name wins over one in another letter case, and that over a number.
fn number_of(part: &Part, tabs: &[Tab]) -> Result<u32> {
    let number = match part {
        Part::Number(number) => *number,
        Part::Named(name) => (tabs.iter().position(|tab| tab.name == *name))
            .or_else(|| tabs.iter().position(|tab| tab.name.to_lowercase() == name.to_lowercase()))
            .map(|at| at as u32 + 1)
            .or(name.parse().ok().filter(|number| *number as usize <= tabs.len()))
            .ok_or_else(|| {
                let names: Vec<_> = tabs.iter().map(|tab| tab.name.as_str()).collect();
                Error::new(format!("it has no sheet \"{name}\", only {}", names.join(", ")))
            })?,
    };
    check_number(Unit::Sheet, number, tabs.len() as u32).map(|()| number)
}

pub(crate) fn text(file: &File, span: &Span) -> Result<Text> {
    let mut workbook = Workbook::open(file)?;
    let tabs = workbook.tabs();
    span.read(Unit::Sheet, (number_of(&span.first, &tabs)?, tabs.len() as u32), |number, lines| {
        let tab = &tabs[number as usize - 1];
        let sheet = workbook.sheet(&tab.name, Rows::first(lines.saturating_add(1)))?;
        let mut merges: Vec<_> =
            sheet.merges.iter().take(MAX_NAMED_MERGES).map(ToString::to_string).collect();
        merges.extend((sheet.merges.len() > merges.len()).then(|| "and more".to_owned()));
        let names: Vec<_> = tabs.iter().map(|tab| tab.name.as_str()).collect();
        let notes = [
            (number == 1 && tabs.len() > 1)
                .then(|| format!("The sheets are {}.", names.join(", "))),
            tab.is_hidden.then(|| "This sheet is hidden.".to_owned()),
            (!merges.is_empty()).then(|| format!("Merged cells: {}.", merges.join(", "))),
            uncomputed_note(&sheet),
        ];
        let notes = notes.into_iter().flatten().collect();
        let mut text = table(&sheet);
        if sheet.next_row.is_none() {
            text.extend(workbook.remarks(&tab.name)?.into_iter().map(|line| line + "\n"));
        }
        Ok(Passage { number, name: Some(tab.name.clone()), text, notes })
    })
}

pub fn uncomputed_note(sheet: &Sheet) -> Option<String> {
    sheet.first_uncomputed(false).map(|address| {
        format!(
            "This workbook was saved without the results of its formulas, such as that in {address}, so \
             the formulas are shown. A spreadsheet program computes them when it opens the file."
        )
    })
}

fn table(sheet: &Sheet) -> String {
    let used: BTreeSet<_> =
        sheet.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.column).collect();
    let columns: Vec<_> = used.into_iter().collect();
    if columns.is_empty() {
        return String::new();
    }
    let names = columns.iter().map(|column| marked(column_name(*column), sheet.hides(*column)));
    let rows = sheet.rows.iter().map(|SheetRow { index, is_hidden, cells }| {
        let mut texts = vec![marked((u64::from(*index) + 1).to_string(), *is_hidden)];
        for cell in cells {
            let at = 1 + columns.partition_point(|column| *column < cell.column);
            texts.resize(texts.len().max(at + 1), String::new());
            texts[at] = in_full(cell);
        }
        table_row(texts)
    });
    let header = table_row(["row".to_owned()].into_iter().chain(names));
    [header, table_rule(columns.len() + 1)].into_iter().chain(rows).collect()
}

fn marked(name: String, is_hidden: bool) -> String {
    if is_hidden { name + " (hidden)" } else { name }
}

/// As it is displayed, and then in brackets its exact value and its formula.
fn in_full(cell: &SheetCell) -> String {
    let formula = cell.formula.as_deref().filter(|_| cell.kind != CellKind::Uncomputed);
    let behind: Vec<_> =
        cell.shown.as_ref().map(|_| cell.value.as_str()).into_iter().chain(formula).collect();
    match behind.is_empty() {
        true => cell.display().to_owned(),
        false => format!("{} [{}]", cell.display(), behind.join("; ")),
    }
}

/// A line for each cell.
pub(crate) fn cell_list(file: &File) -> Result<String> {
    let (mut workbook, mut list) = (Workbook::open(file)?, String::new());
    for Tab { name, is_hidden } in workbook.tabs() {
        let sheet = workbook.sheet(&name, Rows::ALL)?;
        list += &format!("--- sheet {} ---\n", marked(name.clone(), is_hidden));
        for row in &sheet.rows {
            list.extend(row.cells.iter().map(|cell| {
                let address =
                    format!("{name}!{}{}", column_name(cell.column), u64::from(row.index) + 1);
                let address = marked(address, row.is_hidden || sheet.hides(cell.column));
                format!("{address}: {}\n", in_full(cell).replace(['\n', '\r'], "<br>"))
            }));
        }
        list.extend(workbook.remarks(&name)?.into_iter().map(|line| line + "\n"));
    }
    Ok(list)
}
