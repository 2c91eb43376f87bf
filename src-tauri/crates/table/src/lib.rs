//! CSV and workbooks, in and out. It knows nothing of sessions, or of what a table is for.

mod cell;
mod error;
mod reader;
mod sheet;
mod strict;
mod workbook;
mod writer;
mod xlsx_writer;

pub use cell::Cell;
pub use error::{Error, Result};
pub use reader::{Reader, Row, likeliest_separator};
pub use sheet::{
    Area, CellKind, Rows, Sheet, SheetCell, SheetRow, Tab, column_name, display, exact,
};
pub use strict::{NumberedRow, StrictCsv};
pub use workbook::{Container, Workbook};
pub use writer::{LineEnd, Writer};
pub use xlsx_writer::{Typed, write_xlsx};
