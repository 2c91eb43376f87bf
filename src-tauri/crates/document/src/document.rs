//! One open document, and what can be read from it.

use std::fs::File;

use pidesk_protocol::{documents::DocumentKind, sizes::format_size};
use pidesk_table::{Container, Rows};
use serde::de::DeserializeOwned;

use crate::{
    apart,
    error::{Error, Result},
    job::Job,
    pdf::PagePicture,
    sheets::{Book, Tabs},
    text::{Span, Text},
};

const MAX_BYTES: u64 = 500 << 20;
const PDF_START: &[u8] = b"%PDF-";

/// By its name, unless its first bytes show it to be plain text, as many an export named `.xls` is.
pub fn kind_of(path: &str, head: &[u8]) -> Option<DocumentKind> {
    let is_packed = head.is_empty()
        || Container::of(head).is_some()
        || head.contains(&0) && !head.starts_with(b"\xFF\xFE");
    match DocumentKind::named(path) {
        Some(DocumentKind::Pdf) if head.windows(PDF_START.len()).any(|it| it == PDF_START) => {
            Some(DocumentKind::Pdf)
        }
        _ if head.starts_with(PDF_START) => Some(DocumentKind::Pdf),
        kind => kind.filter(|kind| is_packed || *kind == DocumentKind::Mail),
    }
}

pub struct Document<'a> {
    pub file: &'a File,
    pub kind: DocumentKind,
    /// Asked many times a second.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Document<'_> {
    /// Without marks of emphasis, which would come between the words of a search.
    pub fn text(&self, span: Span) -> Result<Text> {
        self.ask(Job::Text { kind: self.kind, span, is_formatted: false })
    }

    /// As Markdown.
    pub fn formatted(&self, span: Span) -> Result<Text> {
        self.ask(Job::Text { kind: self.kind, span, is_formatted: true })
    }

    /// Of a PDF.
    pub fn picture(&self, page: u32) -> Result<PagePicture> {
        self.ask(Job::Picture { page })
    }

    /// Of a workbook.
    pub fn sheets(&self, tabs: Tabs, rows: Rows) -> Result<Book> {
        self.ask(Job::Sheets { tabs, rows })
    }

    /// Lines by which two versions can be compared: one for each cell of a workbook, or else the text.
    pub fn comparable(&self) -> Result<String> {
        if self.kind == DocumentKind::Workbook {
            return self.ask(Job::Cells);
        }
        let text = self.text(Span::ALL)?;
        let passages = text.passages.iter().map(|passage| {
            let heading = text.place_of(passage).map(|place| format!("--- {place} ---\n"));
            format!("{}{}\n", heading.unwrap_or_default(), passage.text.trim_end())
        });
        Ok(passages.collect())
    }

    fn ask<T: DeserializeOwned>(&self, job: Job) -> Result<T> {
        let bytes = self.file.metadata()?.len();
        if bytes == 0 {
            return Err(Error::new("it is empty"));
        }
        if bytes > MAX_BYTES {
            let [size, limit] = [bytes, MAX_BYTES].map(format_size);
            return Err(Error::new(format!("it is {size}, over the limit of {limit}")));
        }
        serde_json::from_slice(&apart::run(job, self.file, self.is_cancelled)?)
            .map_err(Error::new)?
    }
}
