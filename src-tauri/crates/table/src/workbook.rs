//! XLSX, a cell at a time. A workbook stores values and not their look, so dates become ISO and
//! 25% becomes 0.25.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    iter,
};

use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::error::{Error, Result};

/// Sheets are streamed, but a workbook's other parts, such as its strings, are held in memory.
const MAX_LOADED_MEGABYTES: u64 = 256;
const SECONDS_PER_DAY: f64 = 86_400.0;

pub struct Workbook<'a>(Xlsx<BufReader<&'a File>>);

pub struct SheetCell<'a>(calamine::Cell<DataRef<'a>>);

pub enum Value {
    Bool(bool),
    Number(f64),
    /// Also a date, a duration or a formula's error.
    Text(String),
}

impl<'a> Workbook<'a> {
    pub fn open(file: &'a File) -> Result<Self> {
        check_unpacked_size(file)?;
        Xlsx::new(BufReader::new(file)).map(Self).map_err(Error::new)
    }

    pub fn sheet_names(&self) -> Vec<String> {
        self.0.sheet_names()
    }

    /// Without the hidden sheets, and those that are a chart or a macro.
    pub fn visible_worksheets(&self) -> Vec<String> {
        let sheets = self.0.sheets_metadata().iter();
        sheets
            .filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect()
    }

    /// The cells that are stored, row by row.
    pub fn cells(&mut self, sheet: &str) -> Result<impl Iterator<Item = Result<SheetCell<'_>>>> {
        let mut reader = self.0.worksheet_cells_reader(sheet).map_err(Error::new)?;
        let cells = iter::from_fn(move || reader.next_cell().transpose());
        Ok(cells.map(|cell| cell.map(SheetCell).map_err(Error::new)))
    }

    /// The row and column of the first formula that is in a `wanted` place.
    pub fn find_formula(
        &mut self,
        sheet: &str,
        wanted: impl Fn((u32, u32)) -> bool,
    ) -> Result<Option<(u32, u32)>> {
        let mut reader = self.0.worksheet_cells_reader(sheet).map_err(Error::new)?;
        while let Some(formula) = reader.next_formula().map_err(Error::new)? {
            if !formula.get_value().is_empty() && wanted(formula.get_position()) {
                return Ok(Some(formula.get_position()));
            }
        }
        Ok(None)
    }
}

impl SheetCell<'_> {
    /// Its row and column, from 0.
    pub fn place(&self) -> (u32, u32) {
        self.0.get_position()
    }

    pub fn value(&self) -> Option<Value> {
        Some(match Data::from(self.0.get_value().clone()) {
            Data::Empty => return None,
            Data::Bool(value) => Value::Bool(value),
            Data::Float(value) => Value::Number(value),
            Data::DateTime(moment) => Value::Text(show_moment(&moment)),
            other => Value::Text(other.to_string()),
        })
    }
}

/// Measures by unpacking, since the sizes that an archive declares can be false.
fn check_unpacked_size(file: &File) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(Error::new)?;
    let mut left = MAX_LOADED_MEGABYTES << 20;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(Error::new)?;
        let name = part.name_raw().to_ascii_lowercase();
        if !name.starts_with(b"xl/worksheets/") && !name.starts_with(b"xl/media/") {
            left -= io::copy(&mut part.take(left), &mut io::sink()).map_err(Error::new)?;
        }
        if left == 0 {
            return Err(Error::new(format!("it unpacks to over {MAX_LOADED_MEGABYTES}.0MB")));
        }
    }
    Ok(())
}

fn show_moment(moment: &ExcelDateTime) -> String {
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
