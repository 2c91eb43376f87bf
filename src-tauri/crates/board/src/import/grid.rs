//! The rows of a file, before the header is found among them.

use std::ops::Range;

use super::limits::{MAX_BYTES, MAX_CARDS, MAX_CELLS, MAX_COLUMNS, Reading, within};

/// Room for the title, header and totals of a file with [`MAX_CARDS`].
pub(super) const SPARE_ROWS: usize = 100;
const EXCERPT_CHARS: usize = 60;

/// A row that holds something.
#[derive(Default)]
pub(super) struct Row {
    /// Its line in the file or its row in the sheet, from 1.
    pub number: usize,
    pub follows_gap: bool,
    pub cells: Vec<String>,
    /// By column, where a workbook displays a cell otherwise.
    pub shown: Vec<(usize, String)>,
    pub is_hidden: bool,
    /// The columns of each cell that is merged across several.
    pub spans: Vec<Range<usize>>,
    /// The columns whose value is that of a merged cell above.
    pub copies: Vec<usize>,
    /// A formula in it adds up other rows of its own column.
    pub sums_others: bool,
}

impl Row {
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    pub fn count(&self) -> usize {
        self.filled().count()
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    pub fn displayed(&self, column: usize) -> &str {
        let shown = self.shown.iter().find(|(at, _)| *at == column);
        shown.map_or(self.cell(column), |(_, shown)| shown)
    }

    /// The row as a message names it.
    pub fn describe(&self) -> String {
        let text = self.filled().map(|(_, cell)| cell).collect::<Vec<_>>().join(", ");
        let excerpt: String = text.chars().take(EXCERPT_CHARS).collect();
        let cut = if excerpt.len() < text.len() { "…" } else { "" };
        format!("row {} (\"{}{cut}\")", self.number, excerpt.replace('\n', " "))
    }
}

/// Collects rows, and stops at the first that passes a limit.
#[derive(Default)]
pub(super) struct Grid {
    pub rows: Vec<Row>,
    pub gap: bool,
    pub width: usize,
    bytes: usize,
}

impl Grid {
    pub fn push(&mut self, mut row: Row) -> Reading<()> {
        row.follows_gap = self.gap;
        let last = row.filled().last().map(|(column, _)| column);
        self.gap = last.is_none();
        let Some(last) = last else { return Ok(()) };
        row.cells.truncate(MAX_COLUMNS);
        self.width = self.width.max(last + 1);
        self.bytes += row.cells.iter().map(String::len).sum::<usize>();
        self.rows.push(row);
        let cards = self.rows.len().saturating_sub(SPARE_ROWS);
        within("columns", self.width, MAX_COLUMNS)?;
        within("cards", cards, MAX_CARDS)?;
        within("cells", cards * self.width, MAX_CELLS)?;
        within("bytes", self.bytes, MAX_BYTES as usize)
    }
}
