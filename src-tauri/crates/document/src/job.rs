//! What can be asked of a file, and the library that does it.

use std::{
    fs::File,
    io::{Read, Seek, Write},
};

use pidesk_protocol::documents::DocumentKind;
use pidesk_table::Rows;
use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    mail, office, pdf,
    sheets::{self, Tabs},
    text::Span,
};

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Text { kind: DocumentKind, span: Span, is_formatted: bool },
    Picture { page: u32 },
    Sheets { tabs: Tabs, rows: Rows },
    Cells,
}

impl Job {
    /// Writes a `Result` as JSON.
    pub fn run(self, file: &File, out: impl Write) -> serde_json::Result<()> {
        match self {
            Self::Text { kind, span, is_formatted } => {
                let text = match kind {
                    DocumentKind::Pdf => bytes(file).and_then(|bytes| pdf::text(bytes, &span)),
                    DocumentKind::Mail => bytes(file).and_then(|bytes| mail::text(&bytes)),
                    DocumentKind::Word => office::words(file, is_formatted),
                    DocumentKind::Slides => office::slides(file, &span, is_formatted),
                    DocumentKind::Workbook => sheets::text(file, &span),
                };
                serde_json::to_writer(out, &text)
            }
            Self::Picture { page } => {
                serde_json::to_writer(out, &bytes(file).and_then(|bytes| pdf::picture(bytes, page)))
            }
            Self::Sheets { tabs, rows } => {
                serde_json::to_writer(out, &sheets::read(file, &tabs, rows))
            }
            Self::Cells => serde_json::to_writer(out, &sheets::cell_list(file)),
        }
    }
}

fn bytes(mut file: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
