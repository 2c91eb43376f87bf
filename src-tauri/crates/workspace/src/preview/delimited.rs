use pidesk_protocol::{preview::PreviewContent, sizes::format_size};
use pidesk_table::{Reader, likeliest_separator};

use super::page::{MAX_COLUMNS, Page, ROWS_PER_PAGE, TextSource, cell, columns_cut_note};
use crate::{
    error::{At, Error, Result},
    text::SNIFF_BYTES,
};

/// A page is read from this much of the file, so it is also the longest row.
const WINDOW_BYTES: usize = 1024 * 1024;

pub(super) fn page(path: &str, source: &TextSource, position: u64) -> Result<Page> {
    let separator = likeliest_separator(&source.window(0, SNIFF_BYTES).at(path)?.text);
    let window = source.window(position, WINDOW_BYTES).at(path)?;
    let (mut rows, mut end, mut columns_cut) = (Vec::new(), window.text.len(), false);
    let unreadable = |cause| Error::Invalid(format!("{path} cannot be read as a table: {cause}"));
    let mut row_start = 0;
    for row in Reader::new(window.text.as_bytes(), separator) {
        let row = row.map_err(unreadable)?;
        let may_be_cut = row.end == window.text.len() && !window.reaches_end;
        if may_be_cut && rows.is_empty() {
            let limit = format_size(WINDOW_BYTES as u64);
            let cause = format!("{path} has a row over {limit} long, or an unclosed quote");
            return Err(Error::Invalid(cause));
        }
        if may_be_cut || rows.len() == ROWS_PER_PAGE {
            end = row_start;
            break;
        }
        columns_cut |= row.width() > MAX_COLUMNS;
        rows.push(row.cells().take(MAX_COLUMNS).map(cell).collect());
        row_start = row.end;
    }
    let page = Page::new(PreviewContent::Table { rows }, window.position_of(end));
    Ok(Page {
        decoding: window.decoding,
        notes: Vec::from_iter(columns_cut.then(columns_cut_note)),
        ..page
    })
}
