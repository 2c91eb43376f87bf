//! A whole CSV text, for a reader that would rather fail than lose a character.

use crate::{
    error::{Error, Result},
    reader::{Reader, Row, likeliest_separator, widths},
};

/// How much of the text's start decides its separator.
const HEAD_BYTES: usize = 64 * 1024;

pub struct StrictCsv {
    text: String,
    first_line: usize,
    pub separator: u8,
}

pub struct NumberedRow {
    /// The line on which it starts, from 1.
    pub line: usize,
    pub follows_empty_line: bool,
    pub cells: Vec<String>,
}

impl StrictCsv {
    /// Every line end becomes `\n`, also inside a cell.
    pub fn new(text: &str) -> Self {
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (separator, first_line) = match *text.as_bytes() {
            // Excel's way to name the separator.
            [b's', b'e', b'p', b'=', separator, b'\n', ..] => {
                text.drain(..6);
                (separator, 2)
            }
            _ => (separator(&text[..text.floor_char_boundary(HEAD_BYTES)]), 1),
        };
        Self { text, first_line, separator }
    }

    pub fn rows(&self) -> impl Iterator<Item = Result<NumberedRow>> {
        let (mut start, mut next_line) = (0, self.first_line);
        Reader::new(self.text.as_bytes(), self.separator).map(move |row| {
            let row = row?;
            let typed = self.text[start..row.end].trim_start_matches('\n');
            let empty_lines = row.end - start - typed.len();
            let line = next_line + empty_lines;
            (start, next_line) = (row.end, line + typed.matches('\n').count());
            if typed.contains('"') && !quotes_are_whole(typed, &row) {
                return Err(Error::new(format!(
                    "row {line} has a quote that is not closed at the end of its cell; put quotes \
                     around the whole cell, and double those inside it"
                )));
            }
            let cells = row.cells().map(str::to_owned).collect();
            Ok(NumberedRow { line, follows_empty_line: empty_lines > 0, cells })
        })
    }
}

/// A sign that splits only a few rows is part of their text.
fn separator(head: &str) -> u8 {
    let likeliest = likeliest_separator(head);
    let widths: Vec<_> = widths(head, likeliest).collect();
    let split = widths.iter().filter(|width| **width > 1).count();
    if split * 2 >= widths.len() { likeliest } else { b',' }
}

/// The reader forgives a stray quote, by dropping it or by taking the next rows into the cell.
fn quotes_are_whole(typed: &str, row: &Row) -> bool {
    let mut rest = typed;
    row.cells().all(|cell| {
        let after = match rest.starts_with('"') {
            true => rest.strip_prefix(&format!("\"{}\"", cell.replace('"', "\"\""))),
            false => rest.strip_prefix(cell),
        };
        after.map(|after| rest = after.get(1..).unwrap_or_default()).is_some()
    })
}
