//! One table as a workbook, in which text stays text and numbers are numbers.

use std::{collections::HashMap, io};

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError};

use crate::cell::fitted;

const SECONDS_PER_DAY: f64 = 86_400.0;
const WIDTHS: (usize, usize) = (9, 50);

pub enum Typed<'a> {
    Text(&'a str),
    /// With the code of its number format.
    Number(f64, &'a str),
    /// Year, month and day, and the share of that day. `text` stands in for one that Excel lacks.
    Date {
        day: (u16, u8, u8),
        time: f64,
        text: &'a str,
    },
}

/// The header stays in sight and has filter buttons.
pub fn write_xlsx<'a>(
    header: &[String],
    rows: impl Iterator<Item = Vec<Typed<'a>>>,
    mut out: impl io::Write,
) -> io::Result<()> {
    out.write_all(&build(header, rows).map_err(io::Error::other)?)
}

fn build<'a>(
    header: &[String],
    rows: impl Iterator<Item = Vec<Typed<'a>>>,
) -> Result<Vec<u8>, XlsxError> {
    let (mut workbook, mut formats) = (Workbook::new(), HashMap::new());
    let sheet = workbook.add_worksheet_with_low_memory()?;
    sheet.write_row_with_format(0, 0, header, &Format::new().set_bold())?.set_freeze_panes(1, 0)?;
    let mut widths: Vec<_> = header.iter().map(|name| name.chars().count() + 3).collect();
    let mut last_row = 0;
    for (row, cells) in (1..).zip(rows) {
        last_row = row;
        for ((column, cell), width) in (0..).zip(cells).zip(&mut widths) {
            let (number, code) = match cell {
                Typed::Number(number, code) => (number, code),
                Typed::Date { day: (year, month, day), time, .. }
                    if let Ok(date) = ExcelDateTime::from_ymd(year, month, day) =>
                {
                    let seconds = (time * SECONDS_PER_DAY).round();
                    (
                        date.to_excel() + seconds / SECONDS_PER_DAY,
                        if seconds == 0.0 { "yyyy-mm-dd" } else { "yyyy-mm-dd hh:mm:ss" },
                    )
                }
                Typed::Text(text) | Typed::Date { text, .. } => {
                    let kept = fitted(text);
                    *width = kept.chars().count().max(*width);
                    sheet.write_string(row, column, kept)?;
                    continue;
                }
            };
            *width = (*width).max(code.len() + 1).max(number.abs().log10() as usize * 4 / 3 + 7);
            let format = formats.entry(code).or_insert_with(|| Format::new().set_num_format(code));
            sheet.write_number_with_format(row, column, number, format)?;
        }
    }
    sheet.autofilter(0, 0, last_row, header.len().saturating_sub(1) as u16)?;
    for (column, width) in (0..).zip(widths) {
        sheet.set_column_width(column, width.clamp(WIDTHS.0, WIDTHS.1) as f64)?;
    }
    workbook.save_to_buffer()
}
