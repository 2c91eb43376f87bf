//! CSV and workbooks, in and out. It knows nothing of sessions, or of what a table is for.

mod cell;
mod error;
mod reader;
mod strict;
mod workbook;
mod writer;

pub use cell::Cell;
pub use error::{Error, Result};
pub use reader::{Reader, Row, likeliest_separator};
pub use strict::{NumberedRow, StrictCsv};
pub use workbook::{SheetCell, Value, Workbook};
pub use writer::{LineEnd, Writer};
