//! CSV and TSV.

use csv::{ReaderBuilder, StringRecord};
use pidesk_protocol::board::ImportOptions;

use super::{Grid, Reading, Table, header};

/// How much of the file's start decides its separator.
const HEAD_BYTES: usize = 64 * 1024;

pub(super) fn read(text: &str, options: &ImportOptions) -> Reading<Table> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (separator, text, first_line) = match text.as_bytes() {
        // Excel's way to name the separator.
        [b's', b'e', b'p', b'=', separator, b'\n', ..] => (*separator, &text[6..], 2),
        _ => (separator(&text[..text.floor_char_boundary(HEAD_BYTES)]), text.as_str(), 1),
    };
    let mut rows = grid(text, separator, first_line)?.rows;
    let at = header::find(&rows, options.header_row)?;
    let width = rows[at].cells.len();
    if let Some(long) = rows[at..].iter().find(|row| row.filled().any(|(at, _)| at >= width)) {
        return Err(format!(
            "{} has more cells than the {width} column names in row {}; put quotes around text \
             that holds {:?}, or choose the header row (--header-row)",
            long.describe(),
            rows[at].number,
            char::from(separator)
        ));
    }
    // Typed as `a, b, c`: the space belongs to the separator.
    if width > 1 && rows[at].cells[1..].iter().all(|name| name.starts_with(' ')) {
        for row in &mut rows[at..] {
            if row.cells.iter().any(|cell| cell.starts_with(" \"")) {
                return Err(format!("{} has a space before a quote; remove it", row.describe()));
            }
            let padded = row.cells.iter_mut().skip(1).filter(|cell| cell.starts_with(' '));
            padded.for_each(|cell| _ = cell.remove(0));
        }
    }
    header::table(rows, at)
}

/// A sign that splits only a few rows is part of their text.
fn separator(head: &str) -> u8 {
    let likeliest = pidesk_workspace::tables::delimiter(head);
    let widths: Vec<_> = reader(head, likeliest).records().flatten().map(|row| row.len()).collect();
    let split = widths.iter().filter(|width| **width > 1).count();
    if split * 2 >= widths.len() { likeliest } else { b',' }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

fn grid(text: &str, separator: u8, first_line: usize) -> Reading<Grid> {
    let (mut reader, mut record) = (reader(text, separator), StringRecord::new());
    let (mut grid, mut start, mut line) = (Grid::default(), 0, first_line);
    while reader.read_record(&mut record).map_err(|error| error.to_string())? {
        let end = reader.position().byte() as usize;
        let typed = text[start..end].trim_start_matches('\n');
        let empty_lines = end - start - typed.len();
        grid.gap |= empty_lines > 0;
        line += empty_lines;
        if typed.contains('"') && !quotes_are_whole(typed, &record) {
            return Err(format!(
                "row {line} has a quote that is not closed at the end of its cell; put quotes \
                 around the whole cell, and double those inside it"
            ));
        }
        grid.push(line, record.iter().map(str::to_owned).collect())?;
        (start, line) = (end, line + typed.matches('\n').count());
    }
    Ok(grid)
}

/// The reader forgives a stray quote, by dropping it or by taking the next rows into the cell.
fn quotes_are_whole(typed: &str, record: &StringRecord) -> bool {
    let mut rest = typed;
    record.iter().all(|cell| {
        let after = match rest.starts_with('"') {
            true => rest.strip_prefix(&format!("\"{}\"", cell.replace('"', "\"\""))),
            false => rest.strip_prefix(cell),
        };
        after.map(|after| rest = after.get(1..).unwrap_or_default()).is_some()
    })
}
