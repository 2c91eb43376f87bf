use std::{
    fs::File,
    io::{self, BufReader, Read},
};

use calamine::{Data, ExcelDateTime, Reader, Xlsx};
use pidesk_protocol::{
    sizes::format_size,
    workspace::{PreviewContent, PreviewCursor},
};

use super::page::{MAX_COLUMNS, Page, ROWS_PER_PAGE, cell};
use crate::error::{Error, Result};

/// Sheets are streamed, but a workbook's other parts, such as its strings, are held in memory.
const MAX_LOADED_PART_BYTES: u64 = 256 * 1024 * 1024;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// The cursor's position is a row number. Rows with no values are left out.
pub(super) fn page(path: &str, file: &File, cursor: PreviewCursor) -> Result<Page> {
    read_page(file, cursor)
        .map_err(|cause| Error::Invalid(format!("{path} cannot be read as a workbook: {cause}")))
}

fn read_page(file: &File, cursor: PreviewCursor) -> Result<Page, Box<dyn std::error::Error>> {
    check_unpacked_size(file)?;
    let mut workbook = Xlsx::new(BufReader::new(file))?;
    let sheets = workbook.sheet_names();
    let sheet = sheets.get(cursor.sheet as usize).ok_or("it has no such sheet")?;
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let mut rows: Vec<Vec<String>> = Vec::new();
    let (mut last_row, mut next, mut columns_cut) = (None, None, false);
    while let Some(found) = cells.next_cell()? {
        let (row, column) = found.get_position();
        if u64::from(row) < cursor.position {
            continue;
        }
        let text = match Data::from(found.get_value().clone()) {
            Data::Empty => continue,
            Data::DateTime(moment) => show_moment(&moment),
            other => cell(&other.to_string()),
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

/// Measures by unpacking, since the sizes that an archive declares can be false.
pub fn check_unpacked_size(file: &File) -> Result<(), Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    let mut left = MAX_LOADED_PART_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        let name = part.name_raw().to_ascii_lowercase();
        if !name.starts_with(b"xl/worksheets/") && !name.starts_with(b"xl/media/") {
            left -= io::copy(&mut part.take(left), &mut io::sink())?;
        }
        if left == 0 {
            return Err(format!("it unpacks to over {}", format_size(MAX_LOADED_PART_BYTES)).into());
        }
    }
    Ok(())
}

pub fn show_moment(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64().abs() * SECONDS_PER_DAY).round() as u64;
        let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}
