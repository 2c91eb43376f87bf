//! CSV that opens correctly in Excel, and in which no cell can become a formula.

use std::io::{self, Write};

use pidesk_protocol::spreadsheet::{BYTE_ORDER_MARK, cell};

pub struct Sheet<W: Write>(csv::Writer<W>);

/// One value, made with `into()` from text, a number, a `bool` or an `Option` of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cell(pub(crate) String);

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
        self.0.write_record(cells.into_iter().map(|cell| cell.0)).map_err(|error| {
            // The kind is how a caller tells that its reader has left.
            match error.kind() {
                csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
                _ => error.into(),
            }
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self(cell(text))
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
    fn rows_are_quoted_and_end_as_excel_expects() -> io::Result<()> {
        let mut out = Vec::new();
        let mut sheet = Sheet::new(&mut out, ["=name", "code", "cost"])?;
        sheet.row(["a,\"b\"\nc".into(), (-1).into(), None::<f64>.into()])?;
        sheet.finish()?;
        assert_eq!(out, "\u{feff}'=name,code,cost\r\n\"a,\"\"b\"\"\nc\",-1,\r\n".as_bytes());
        Ok(())
    }
}
