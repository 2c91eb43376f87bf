use std::collections::HashMap;

use pidesk_protocol::{sizes::format_size, workspace::PreviewContent};

use super::page::{MAX_COLUMNS, Page, ROWS_PER_PAGE, TextSource, cell};
use crate::{
    error::{At, Error, Result},
    text::SNIFF_BYTES,
};

/// A page is read from this much of the file, so it is also the longest row.
const WINDOW_BYTES: usize = 1024 * 1024;

pub(super) fn page(path: &str, source: &TextSource, position: u64) -> Result<Page> {
    let delimiter = delimiter(&source.window(0, SNIFF_BYTES).at(path)?.text);
    let window = source.window(position, WINDOW_BYTES).at(path)?;
    let (mut rows, mut end, mut columns_cut) = (Vec::new(), 0, false);
    let mut reader = reader(&window.text, delimiter);
    let mut record = csv::StringRecord::new();
    let unreadable = |cause| Error::Invalid(format!("{path} cannot be read as a table: {cause}"));
    while reader.read_record(&mut record).map_err(unreadable)? {
        let row_end = reader.position().byte() as usize;
        let may_be_cut = row_end == window.text.len() && !window.reaches_end;
        if may_be_cut && rows.is_empty() {
            let limit = format_size(WINDOW_BYTES as u64);
            let cause = format!("{path} has a row over {limit} long, or an unclosed quote");
            return Err(Error::Invalid(cause));
        }
        if may_be_cut || rows.len() == ROWS_PER_PAGE {
            let table = PreviewContent::Table { rows, sheets: Vec::new(), columns_cut };
            return Ok((table, source.position_of(&window, end)));
        }
        columns_cut |= record.len() > MAX_COLUMNS;
        rows.push(record.iter().take(MAX_COLUMNS).map(cell).collect());
        end = row_end;
    }
    let next = source.position_of(&window, window.text.len()).filter(|_| !window.reaches_end);
    Ok((PreviewContent::Table { rows, sheets: Vec::new(), columns_cut }, next))
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// The one that gives the most rows of one width, so that neither a title row nor decimal commas
/// mislead. Excel saves with `;` in many countries.
pub fn delimiter(head: &str) -> u8 {
    let rows_and_width = |delimiter: &u8| {
        let mut rows_by_width = HashMap::<usize, usize>::new();
        for row in reader(head, *delimiter).records().flatten().filter(|row| row.len() > 1) {
            *rows_by_width.entry(row.len()).or_default() += 1;
        }
        rows_by_width.into_iter().map(|(width, rows)| (rows, width)).max()
    };
    b"|;\t,".iter().copied().max_by_key(rows_and_width).unwrap_or(b',')
}
