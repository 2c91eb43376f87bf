//! A sheet as a person sees it: values, their look, and what is hidden or merged.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub name: String,
    pub is_hidden: bool,
}

/// Which of a sheet's rows to read. Rows and columns count from 0 throughout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub from: u32,
    /// Empty rows do not count.
    pub most: usize,
}

impl Rows {
    pub const ALL: Self = Self::first(usize::MAX);

    pub const fn first(most: usize) -> Self {
        Self { from: 0, most }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    /// Those that hold something.
    pub rows: Vec<SheetRow>,
    /// The next such row, if not all were asked for.
    pub next_row: Option<u32>,
    pub hidden_columns: Vec<Range<u32>>,
    pub merges: Vec<Area>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SheetRow {
    pub index: u32,
    pub is_hidden: bool,
    pub cells: Vec<SheetCell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SheetCell {
    #[serde(rename = "c")]
    pub column: u32,
    #[serde(rename = "k")]
    pub kind: CellKind,
    /// Whatever its look: 25% is `0.25`, and a date is `2026-12-31`.
    #[serde(rename = "v")]
    pub value: String,
    /// Given where the workbook displays something else than `value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// With its `=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CellKind {
    Text,
    /// Also a date or a time.
    Number,
    /// A formula that was saved without its result.
    Uncomputed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub rows: Range<u32>,
    pub columns: Range<u32>,
}

impl Sheet {
    pub fn hides(&self, column: u32) -> bool {
        self.hidden_columns.iter().any(|columns| columns.contains(&column))
    }

    /// The address of the first formula that has no result.
    pub fn first_uncomputed(&self, skips_hidden: bool) -> Option<String> {
        self.rows.iter().find_map(|row| {
            let is_skipped = |column| skips_hidden && (row.is_hidden || self.hides(column));
            let mut uncomputed = row.cells.iter().filter(|cell| cell.kind == CellKind::Uncomputed);
            let cell = uncomputed.find(|cell| !is_skipped(cell.column))?;
            Some(format!("{}{}", column_name(cell.column), u64::from(row.index) + 1))
        })
    }
}

impl SheetCell {
    /// A formula without a result stands for itself.
    pub fn display(&self) -> &str {
        match self.kind {
            CellKind::Uncomputed => self.formula.as_deref().unwrap_or_default(),
            CellKind::Text | CellKind::Number => self.shown.as_ref().unwrap_or(&self.value),
        }
    }
}

impl std::fmt::Display for Area {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [left, right] =
            [self.columns.start, self.columns.end.saturating_sub(1)].map(column_name);
        write!(f, "{left}{}:{right}{}", u64::from(self.rows.start) + 1, self.rows.end)
    }
}

/// `A` for 0, and `AA` for 26.
pub fn column_name(column: u32) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    let before = (column / 26).checked_sub(1).map(column_name).unwrap_or_default();
    format!("{before}{letter}")
}

/// With the 15 digits that a spreadsheet works to, so that 0.1 + 0.2 reads 0.3.
pub fn exact(number: f64) -> String {
    match number.fract() == 0.0 {
        true => (number + 0.0).to_string(),
        false => format!("{number:.14e}").parse().unwrap_or(number).to_string(),
    }
}

/// As a spreadsheet displays it in the number format `code`.
pub fn display(number: f64, code: &str) -> String {
    ssfmt::format_default(number, code).unwrap_or_else(|_| exact(number))
}
