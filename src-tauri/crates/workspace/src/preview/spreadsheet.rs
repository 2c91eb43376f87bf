use std::fs::File;

use pidesk_protocol::workspace::{PreviewContent, PreviewCursor};
use pidesk_table::{Value, Workbook};

use super::page::{MAX_COLUMNS, Page, ROWS_PER_PAGE, cell};
use crate::error::{Error, Result};

/// The cursor's position is a row number. Rows with no values are left out.
pub(super) fn page(path: &str, file: &File, cursor: PreviewCursor) -> Result<Page> {
    read_page(file, cursor)
        .map_err(|cause| Error::Invalid(format!("{path} cannot be read as a workbook: {cause}")))
}

fn read_page(file: &File, cursor: PreviewCursor) -> Result<Page, Box<dyn std::error::Error>> {
    let mut workbook = Workbook::open(file)?;
    let sheets = workbook.sheet_names();
    let sheet = sheets.get(cursor.sheet as usize).ok_or("it has no such sheet")?;
    let mut rows: Vec<Vec<String>> = Vec::new();
    let (mut last_row, mut next, mut columns_cut) = (None, None, false);
    for found in workbook.cells(sheet)? {
        let found = found?;
        let (row, column) = found.place();
        if u64::from(row) < cursor.position {
            continue;
        }
        let text = match found.value() {
            None => continue,
            Some(Value::Bool(value)) => value.to_string(),
            Some(Value::Number(value)) => value.to_string(),
            Some(Value::Text(text)) => cell(&text),
        };
        if last_row.replace(row) != Some(row) {
            if rows.len() == ROWS_PER_PAGE {
                next = Some(row.into());
                break;
            }
            rows.push(Vec::new());
        }
        match rows.last_mut().filter(|_| (column as usize) < MAX_COLUMNS) {
            Some(values) => {
                values.resize(column as usize, String::new());
                values.push(text);
            }
            None => columns_cut = true,
        }
    }
    Ok((PreviewContent::Table { rows, sheets, columns_cut }, next))
}
