//! CSV and TSV.

use pidesk_protocol::board::ImportOptions;
use pidesk_table::StrictCsv;

use super::{
    Table,
    body::{self, Hidden},
    grid::{Grid, Row},
    header,
    limits::Reading,
    quotes,
};

pub(super) fn read(text: &str, options: &ImportOptions) -> Reading<Table> {
    let (csv, mut grid) = (StrictCsv::new(text), Grid::default());
    for row in csv.rows() {
        let row = row.map_err(|error| error.to_string())?;
        grid.gap |= row.follows_empty_line;
        grid.push(Row { number: row.line, cells: row.cells, ..Row::default() })?;
    }
    let mut rows = grid.rows;
    let header = header::settle(&mut rows, options.header_row)?;
    let at = header.at;
    let width = rows[at].cells.len();
    if let Some(long) = rows[at..].iter().find(|row| row.filled().any(|(at, _)| at >= width)) {
        return Err(format!(
            "{} has more cells than the {width} column names in row {}; put quotes around text \
             that holds {:?}, or choose the header row (--header-row)",
            long.describe(),
            rows[at].number,
            char::from(csv.separator)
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
    let doubt = quotes::check(&rows[at + 1..], width, csv.separator.into())?;
    let mut table = body::table(rows, header, Hidden::default())?;
    table.notes.extend(doubt);
    Ok(table)
}
