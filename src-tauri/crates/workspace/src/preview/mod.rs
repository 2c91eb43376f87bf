//! Paged previews. A page of text or CSV costs the same however large the file is.

mod delimited;
mod spreadsheet;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use encoding_rs::{Encoding, UTF_8};
use pidesk_protocol::workspace::{Preview, PreviewContent, PreviewCursor};

use crate::{
    Workspace,
    error::{At, Result},
    fingerprints::MAX_LOADED_BYTES,
    picture,
    resolve::Spelling,
    text::{self, SNIFF_BYTES},
};

const TEXT_PAGE_BYTES: usize = 128 * 1024;
const ROWS_PER_PAGE: usize = 200;
const MAX_COLUMNS: usize = 200;
const MAX_CELL_CHARS: usize = 1000;

/// A page's content, and the position of the next.
type Page = (PreviewContent, Option<u64>);

impl Workspace {
    /// HTML and SVG come as text, so that they stay inert.
    pub fn preview(&self, path: &str, cursor: PreviewCursor) -> Result<Preview> {
        let place = self.resolve(path, Spelling::Exact)?;
        let path = place.path.clone();
        let (file, metadata) = place.open()?;
        let head = read_at(&file, 0, SNIFF_BYTES).at(&path)?;
        let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let source = TextSource::new(&file, &head, metadata.len());
        let (content, next) = match (picture::format_of(&head), extension.as_str()) {
            (Some(format), _) => {
                let image = picture::fit(&path, &place.read(MAX_LOADED_BYTES)?, format)?;
                (PreviewContent::Image { image }, None)
            }
            (_, "xlsx" | "xlsm") => spreadsheet::page(&path, &file, cursor)?,
            _ if text::is_binary(&head) => (PreviewContent::Binary, None),
            (_, "csv" | "tsv") => delimited::page(&path, &source, cursor.position)?,
            (_, "md" | "markdown") => {
                let (text, next) = source.page(cursor.position).at(&path)?;
                (PreviewContent::Markdown { text }, next)
            }
            _ => {
                let (text, next) = source.page(cursor.position).at(&path)?;
                (PreviewContent::Text { text }, next)
            }
        };
        let next = next.map(|position| PreviewCursor { position, ..cursor });
        Ok(Preview { path, bytes: metadata.len(), content, next })
    }
}

fn read_at(mut file: &File, position: u64, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(position))?;
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A text file that can be read from any byte position.
struct TextSource<'a> {
    file: &'a File,
    encoding: &'static Encoding,
    /// Past the byte order mark.
    start: u64,
    length: u64,
}

/// Some of a file, decoded.
struct Window {
    text: String,
    raw: Vec<u8>,
    start: u64,
    reaches_end: bool,
}

impl<'a> TextSource<'a> {
    fn new(file: &'a File, head: &[u8], length: u64) -> Self {
        let (encoding, bom) = text::encoding_of(head);
        Self { file, encoding, start: bom as u64, length }
    }

    fn window(&self, position: u64, bytes: usize) -> io::Result<Window> {
        let start = position.max(self.start);
        let raw = read_at(self.file, start, bytes)?;
        let text = self.encoding.decode_without_bom_handling(&raw).0.into_owned();
        Ok(Window { text, reaches_end: start + bytes as u64 >= self.length, raw, start })
    }

    /// The position in the file of `window.text[offset]`, unless that is the file's end.
    fn position_of(&self, window: &Window, offset: usize) -> Option<u64> {
        let before = &window.text[..offset];
        let raw_bytes = if self.encoding == UTF_8 {
            // Each invalid sequence became one character, as it does here.
            let mut characters = bstr::ByteSlice::char_indices(&window.raw[..]);
            characters.nth(before.chars().count()).map_or(window.raw.len(), |(start, ..)| start)
        } else {
            before.encode_utf16().count() * 2
        };
        Some(window.start + raw_bytes as u64).filter(|next| *next < self.length)
    }

    /// Ends between lines if it can, and else before the last character, which may be cut.
    fn page(&self, position: u64) -> io::Result<(String, Option<u64>)> {
        let window = self.window(position, TEXT_PAGE_BYTES)?;
        if window.reaches_end || window.text.is_empty() {
            return Ok((window.text, None));
        }
        let last_character = window.text.floor_char_boundary(window.text.len() - 1);
        let end = window.text.rfind('\n').map_or(last_character, |line_end| line_end + 1);
        Ok((window.text[..end].to_owned(), self.position_of(&window, end)))
    }
}

fn cell(text: &str) -> String {
    text::cut(text, MAX_CELL_CHARS).map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}
