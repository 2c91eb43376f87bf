//! One running `grep`, shared by the walker's threads.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read, Seek},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bstr::ByteSlice;
use cap_std::fs::Dir;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;
use pidesk_confined::{open_regular, read_up_to};
use pidesk_document::{Document, Span, kind_of};
use pidesk_protocol::documents::DocumentKind;

use super::skipped::Skip;
use crate::{
    Cancel,
    error::check_cancel,
    fingerprints::{self, MAX_LOADED_BYTES},
    text::{self, Choices, SNIFF_BYTES, cut},
};

pub(super) const MAX_LINE_CHARS: usize = 500;

pub(super) struct Bounds {
    pub matches: usize,
    /// Lines around each.
    pub context: usize,
    pub bytes: usize,
}

pub(super) struct Hunt<'a> {
    matcher: RegexMatcher,
    bounds: Bounds,
    /// What the paths are relative to.
    folder: &'a str,
    is_writable: bool,
    choices: &'a Choices,
    cancel: &'a Cancel,
    /// Buffers and regex caches, reused from file to file.
    idle: Mutex<Vec<(Searcher, RegexMatcher)>>,
    matches: AtomicUsize,
    bytes: AtomicUsize,
    files: Mutex<Vec<FileHits>>,
}

/// Of a text file, or of one part of a document.
pub(super) struct FileHits {
    pub path: String,
    pub place: Option<String>,
    pub lines: Vec<Line>,
    pub sha256: Option<String>,
}

pub(super) struct Line {
    pub number: usize,
    pub text: String,
    pub is_match: bool,
    pub is_cut: bool,
}

/// The lines found at each place, and why the rest of the file was not searched.
type Found = (Vec<(Option<String>, Vec<Line>)>, Option<Skip>);

impl<'a> Hunt<'a> {
    pub fn new(
        matcher: RegexMatcher,
        bounds: Bounds,
        (folder, is_writable): (&'a str, bool),
        choices: &'a Choices,
        cancel: &'a Cancel,
    ) -> Self {
        let (idle, matches, bytes, files) = Default::default();
        Self { matcher, bounds, folder, is_writable, choices, cancel, idle, matches, bytes, files }
    }

    /// One match past the limit shows that there are more.
    pub fn is_done(&self) -> bool {
        self.matches.load(Relaxed) > self.bounds.matches
            || self.bytes.load(Relaxed) > self.bounds.bytes
    }

    /// In the order of their paths, with the number of matches.
    pub fn finish(self) -> (Vec<FileHits>, usize) {
        let mut files = self.files.into_inner();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        (files, self.matches.into_inner())
    }

    /// Returns why the search did not cover all of the file, if it did not.
    pub fn search(
        &self,
        dir: &Dir,
        name: &OsStr,
        path: impl Fn() -> String,
    ) -> io::Result<Option<Skip>> {
        let (mut file, before) = open_regular(dir, name)?;
        let (name, mut kind) = (name.to_string_lossy(), None);
        if DocumentKind::named(&name).is_some() {
            kind = kind_of(&name, &read_up_to(&file, &before, SNIFF_BYTES as u64)?);
            file.rewind()?;
        }
        let (mut found, skip) = match kind {
            Some(kind) => self.in_document(&Document {
                file: &file,
                kind,
                is_cancelled: &|| self.cancel.is_cancelled(),
            })?,
            None => self.in_text(&file, &path)?,
        };
        found.retain(|(_, lines)| !lines.is_empty());
        let mut sha256 = None;
        if self.is_writable && !found.is_empty() {
            let hash = fingerprints::of_file(&file, &before)?;
            // A write since the search began would vouch for content that was never shown.
            let version = fingerprints::of_size_and_time;
            sha256 = (version(&file.metadata()?) == version(&before)).then_some(hash);
        }
        for (place, lines) in found {
            self.files.lock().push(FileHits { path: path(), place, lines, sha256: sha256.take() });
        }
        Ok(skip)
    }

    fn in_document(&self, document: &Document) -> io::Result<Found> {
        let read = document
            .text(Span::ALL)
            .map_err(|cause| io::Error::other(format!("it cannot be read: {cause}")))?;
        let mut found = Vec::new();
        for passage in read.passages.iter().take_while(|_| !self.is_done()) {
            let (sink, searched) = self.run(passage.text.replace('\0', " ").as_bytes());
            searched?;
            found.push((read.place_of(passage), sink.lines));
        }
        let has_scan = document.kind == DocumentKind::Pdf
            && read.passages.iter().any(|it| !it.notes.is_empty());
        Ok((found, has_scan.then_some(Skip::Scan)))
    }

    fn in_text(&self, file: &File, path: impl Fn() -> String) -> io::Result<Found> {
        let chosen = match self.choices.0.is_empty() {
            true => None,
            false => self.choices.of(&format!("{}/{}", self.folder, path()), file)?,
        };
        let mut reader = Watched { file, cancel: self.cancel, has_failed: false, is_unicode: None };
        let (sink, searched) = match chosen {
            Some(_) => self.run(text::decoded(&mut reader, chosen)),
            None => self.run(&mut reader),
        };
        let skip = match (searched, sink.nul_at) {
            (Err(error), _) if reader.has_failed => return Err(error),
            // The searcher's only error of its own is that a line does not fit its buffer.
            (Err(_), _) => Some(Skip::LongLine),
            (Ok(()), Some(offset)) if offset < SNIFF_BYTES as u64 => Some(Skip::Binary),
            (Ok(()), Some(_)) => Some(Skip::Nul),
            (Ok(()), None) => {
                (chosen.is_none() && reader.is_unicode == Some(false)).then_some(Skip::NotUtf8)
            }
        };
        Ok((vec![(None, sink.lines)], skip))
    }

    fn run(&self, text: impl Read) -> (Lines<'_>, io::Result<()>) {
        let idle = self.idle.lock().pop();
        let mut worker = idle.unwrap_or_else(|| (self.searcher(), self.matcher.clone()));
        let (searcher, matcher) = &mut worker;
        let mut sink = Lines { hunt: self, lines: Vec::new(), nul_at: None };
        let searched = searcher.search_reader(&*matcher, text, &mut sink);
        self.idle.lock().push(worker);
        (sink, searched)
    }

    fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LOADED_BYTES as usize))
            .before_context(self.bounds.context)
            .after_context(self.bounds.context)
            .build()
    }
}

struct Lines<'a> {
    hunt: &'a Hunt<'a>,
    lines: Vec<Line>,
    nul_at: Option<u64>,
}

impl Lines<'_> {
    fn push(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) {
        let bytes = bytes.trim_end_with(|end| end == '\n' || end == '\r');
        let whole = bytes[..bytes.len().min(MAX_LINE_CHARS * 4 + 1)].to_str_lossy();
        let start = cut(&whole, MAX_LINE_CHARS);
        let text = start.map_or_else(|| whole.to_string(), |start| format!("{start}... [cut]"));
        self.hunt.bytes.fetch_add(text.len() + 1, Relaxed);
        let number = number.unwrap_or_default() as usize;
        self.lines.push(Line { number, text, is_match, is_cut: start.is_some() });
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.push(found.line_number(), found.bytes(), true);
        self.hunt.matches.fetch_add(1, Relaxed);
        Ok(!self.hunt.is_done())
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        self.push(near.line_number(), near.bytes(), false);
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, offset: u64) -> io::Result<bool> {
        self.nul_at = Some(offset);
        Ok(true)
    }
}

/// Lets Stop end the search of one huge file, and notices text that is not UTF-8.
struct Watched<'a> {
    file: &'a File,
    cancel: &'a Cancel,
    has_failed: bool,
    /// Settled by a byte order mark, or by the first bytes that cannot be UTF-8.
    is_unicode: Option<bool>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowed = check_cancel(self.cancel).map_err(io::Error::other);
        let count = allowed
            .and_then(|()| self.file.read(buffer))
            .inspect_err(|_| self.has_failed = true)?;
        let piece = &buffer[..count];
        if self.is_unicode.is_none() && !text::could_be_utf8(piece) {
            self.is_unicode = Some(encoding_rs::Encoding::for_bom(piece).is_some());
        }
        Ok(count)
    }
}
