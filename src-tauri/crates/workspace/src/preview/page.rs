//! What a page may hold, and reading a text file from any position.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use encoding_rs::{Encoding, UTF_8};
use pidesk_protocol::preview::{Decoding, Place, PreviewContent, PreviewCursor};

use crate::text;

pub(super) const TEXT_PAGE_BYTES: usize = 128 * 1024;
pub(super) const ROWS_PER_PAGE: usize = 200;
pub(super) const MAX_COLUMNS: usize = 200;
const MAX_CELL_CHARS: usize = 1000;

pub(super) struct Page {
    pub content: PreviewContent,
    pub next: Option<PreviewCursor>,
    pub place: Option<Place>,
    pub decoding: Decoding,
    pub notes: Vec<String>,
}

impl Page {
    /// `next` is the position of the page after it.
    pub fn new(content: PreviewContent, next: Option<u64>) -> Self {
        let next = next.map(|position| PreviewCursor { part: None, position });
        Self { content, next, place: None, decoding: Decoding::Plain, notes: Vec::new() }
    }
}

pub(super) fn columns_cut_note() -> String {
    format!("Only the first {MAX_COLUMNS} columns are shown.")
}

/// A text file. Positions count the bytes of its text in UTF-8.
pub(super) struct TextSource<'a> {
    file: &'a File,
    chosen: Option<&'static Encoding>,
    /// Where the text starts, if it is stored as UTF-8 and so can be read from anywhere.
    start: Option<u64>,
}

/// Some of a file, decoded.
pub(super) struct Window {
    pub text: String,
    pub reaches_end: bool,
    pub decoding: Decoding,
    raw: Vec<u8>,
    position: u64,
}

impl<'a> TextSource<'a> {
    pub fn new(file: &'a File, head: &[u8], chosen: Option<&'static Encoding>) -> Self {
        let (encoding, bom) = text::encoding_of(head);
        Self { file, chosen, start: (encoding == UTF_8 && chosen.is_none()).then_some(bom as u64) }
    }

    pub fn window(&self, position: u64, bytes: usize) -> io::Result<Window> {
        let (mut file, mut raw) = (self.file, Vec::new());
        file.seek(SeekFrom::Start(self.start.map_or(0, |start| start.saturating_add(position))))?;
        if self.start.is_some() {
            file.take(bytes as u64 + 1).read_to_end(&mut raw)?;
        } else {
            let mut text = text::decoded(file, self.chosen);
            io::copy(&mut text.by_ref().take(position), &mut io::sink())?;
            text.take(bytes as u64 + 1).read_to_end(&mut raw)?;
        }
        let reaches_end = raw.len() <= bytes;
        let is_valid =
            if reaches_end { str::from_utf8(&raw).is_ok() } else { text::could_be_utf8(&raw) };
        let decoding = match self.chosen {
            Some(chosen) => Decoding::Chosen(chosen.name().to_owned()),
            None if is_valid => Decoding::Plain,
            None => Decoding::NotUtf8,
        };
        Ok(Window {
            text: String::from_utf8_lossy(&raw).into_owned(),
            reaches_end,
            decoding,
            raw,
            position,
        })
    }

    /// Ends between lines if it can, and else before the last character, which may be cut.
    pub fn page(&self, position: u64, content: fn(String) -> PreviewContent) -> io::Result<Page> {
        let window = self.window(position, TEXT_PAGE_BYTES)?;
        let last_character = window.text.floor_char_boundary(window.text.len().saturating_sub(1));
        let end = match window.reaches_end {
            true => window.text.len(),
            false => window.text.rfind('\n').map_or(last_character, |line_end| line_end + 1),
        };
        let page = Page::new(content(window.text[..end].to_owned()), window.position_of(end));
        Ok(Page { decoding: window.decoding, ..page })
    }
}

impl Window {
    /// The position in the file of `text[offset]`, unless that is the file's end.
    pub fn position_of(&self, offset: usize) -> Option<u64> {
        // Each invalid sequence became one character, as it does here.
        let mut characters = bstr::ByteSlice::char_indices(&self.raw[..]);
        let bytes = characters
            .nth(self.text[..offset].chars().count())
            .map_or(self.raw.len(), |(start, ..)| start);
        (bytes < self.raw.len() || !self.reaches_end).then_some(self.position + bytes as u64)
    }
}

pub(super) fn cell(text: &str) -> String {
    text::cut(text, MAX_CELL_CHARS).map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}
