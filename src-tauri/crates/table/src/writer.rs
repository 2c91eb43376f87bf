//! CSV that opens correctly in Excel, and in which no cell can become a formula.

use std::io::{self, Write};

use crate::cell::Cell;

/// Without it Excel reads the file in the computer's legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Writer<W: Write>(csv::Writer<W>);

#[derive(Clone, Copy)]
pub enum LineEnd {
    Lf,
    CrLf,
}

impl<W: Write> Writer<W> {
    pub fn new(
        mut out: W,
        line_end: LineEnd,
        header: impl IntoIterator<Item = impl Into<Cell>>,
    ) -> io::Result<Self> {
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        let terminator = match line_end {
            LineEnd::Lf => csv::Terminator::Any(b'\n'),
            LineEnd::CrLf => csv::Terminator::CRLF,
        };
        let mut sheet = Self(csv::WriterBuilder::new().terminator(terminator).from_writer(out));
        sheet.row(header.into_iter().map(Into::into))?;
        Ok(sheet)
    }

    /// Fails unless there are as many cells as in the header.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        self.0.write_record(cells.into_iter().map(Cell::into_text)).map_err(|error| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_quoted_and_end_as_excel_expects() -> io::Result<()> {
        let mut out = Vec::new();
        let mut sheet = Writer::new(&mut out, LineEnd::CrLf, ["=name", "code", "cost"])?;
        sheet.row(["a,\"b\"\nc".into(), (-1).into(), None::<f64>.into()])?;
        sheet.finish()?;
        assert_eq!(out, "\u{feff}'=name,code,cost\r\n\"a,\"\"b\"\"\nc\",-1,\r\n".as_bytes());
        Ok(())
    }
}
