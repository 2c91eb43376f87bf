//! CSV that opens correctly in Excel, and in which no cell can become a formula.

use std::io::{self, Write};

/// Without it Excel reads the file in the computer's legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// East Asian spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Excel holds 32,767 UTF-16 units in a cell, and spills the rest into a new row.
const MAX_CELL_UNITS: usize = 32_700;
const CUT_MARK: &str = "… [cut]";

pub struct Sheet<W: Write>(csv::Writer<W>);

/// One value, made with `into()` from text, a number, a `bool` or an `Option` of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cell(String);

impl<W: Write> Sheet<W> {
    pub fn new(mut out: W, header: impl IntoIterator<Item = impl Into<Cell>>) -> io::Result<Self> {
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        let mut sheet =
            Self(csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out));
        sheet.row(header.into_iter().map(Into::into))?;
        Ok(sheet)
    }

    /// Fails unless there are as many cells as in the header.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        Ok(self.0.write_record(cells.into_iter().map(|cell| cell.0))?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Text that a spreadsheet would compute gets an apostrophe in front. `-12.5` stays a number.
impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        let start = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
        let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
        let mut cell =
            String::from(if start.starts_with(FORMULA_STARTS) && !is_number { "'" } else { "" });
        let mut units = 0;
        for character in text.chars() {
            units += character.len_utf16();
            if units > MAX_CELL_UNITS {
                return Self(cell + CUT_MARK);
            }
            cell.push(character);
        }
        Self(cell)
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

macro_rules! cell_from_display {
    ($($type:ty),*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                value.to_string().as_str().into()
            }
        }
    )*};
}

cell_from_display!(String, bool, u16, u32, u64, usize, i32, i64, f64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_would_be_computed_is_marked() {
        for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r\n-x", "＝1", "-inf"]
        {
            assert_eq!(Cell::from(formula).0, format!("'{formula}"));
        }
        for plain in ["", "ls -l", "a=b", "-12.5", "+4915", "Zoë"] {
            assert_eq!(Cell::from(plain).0, plain);
        }
    }

    #[test]
    fn a_cell_fits_in_excel() {
        let cell = Cell::from("😀".repeat(20_000)).0;
        assert!(cell.encode_utf16().count() <= 32_767 && cell.ends_with(CUT_MARK));
    }

    #[test]
    fn rows_are_quoted_and_end_as_excel_expects() -> io::Result<()> {
        let mut out = Vec::new();
        let mut sheet = Sheet::new(&mut out, ["=name", "code", "cost"])?;
        sheet.row(["a,\"b\"\nc".into(), (-1).into(), None::<f64>.into()])?;
        sheet.finish()?;
        assert_eq!(out, "\u{feff}'=name,code,cost\r\n\"a,\"\"b\"\"\nc\",-1,\r\n".as_bytes());
        Ok(())
    }
}
