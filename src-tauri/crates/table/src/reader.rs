//! CSV and TSV, a row at a time.

use std::{collections::HashMap, io::Read};

use crate::error::{Error, Result};

/// Skips empty lines, takes rows of any width and forgives stray quotes. A header is a row too.
pub struct Reader<R>(csv::Reader<R>);

pub struct Row {
    cells: csv::StringRecord,
    /// How many bytes of the source lie before the next row.
    pub end: usize,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        Self(builder.has_headers(false).flexible(true).delimiter(separator).from_reader(source))
    }

    pub fn source_mut(&mut self) -> &mut R {
        self.0.get_mut()
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let mut cells = csv::StringRecord::new();
        let found = self.0.read_record(&mut cells).map_err(Error::new);
        let end = self.0.position().byte() as usize;
        found.map(|found| found.then_some(Row { cells, end })).transpose()
    }
}

impl Row {
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter()
    }

    pub fn get(&self, column: usize) -> Option<&str> {
        self.cells.get(column)
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }
}

/// The one that gives the most rows of one width, so that neither a title row nor decimal commas
/// mislead. Excel saves with `;` in many countries.
pub fn likeliest_separator(head: &str) -> u8 {
    let rows_and_width = |separator: &u8| {
        let mut rows_by_width = HashMap::<usize, usize>::new();
        for width in widths(head, *separator).filter(|width| *width > 1) {
            *rows_by_width.entry(width).or_default() += 1;
        }
        rows_by_width.into_iter().map(|(width, rows)| (rows, width)).max()
    };
    b"|;\t,".iter().copied().max_by_key(rows_and_width).unwrap_or(b',')
}

pub(crate) fn widths(text: &str, separator: u8) -> impl Iterator<Item = usize> {
    Reader::new(text.as_bytes(), separator).flatten().map(|row| row.width())
}
