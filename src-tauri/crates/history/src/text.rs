//! Saved content as text.

use std::{borrow::Cow, ops::Range};

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use pidesk_protocol::review::{HiddenDiff, LineEnd};

use crate::{error::Result, node::Node, objects::Objects};

/// A larger file is neither diffed nor merged line by line.
pub(crate) const MAX_TEXT_BYTES: u64 = 8 << 20;
const MAX_SHOWN_LINE_CHARS: usize = 2000;

/// A value for each version, or why there is none.
pub(crate) type Readable<T> = std::result::Result<T, HiddenDiff>;

/// For what git would take for text. An absent version reads as empty.
pub(crate) fn texts<const N: usize>(
    objects: &Objects,
    versions: [Option<&Node>; N],
) -> Result<Readable<[Vec<u8>; N]>> {
    read(objects, versions, |bytes| bytes.contains(&0))
}

/// The same, with UTF-16 that has its byte order mark.
pub(crate) fn marked_texts<const N: usize>(
    objects: &Objects,
    versions: [Option<&Node>; N],
) -> Result<Readable<[Vec<u8>; N]>> {
    read(objects, versions, |bytes| match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.contains('\0'),
        None => bytes.contains(&0),
    })
}

fn read<const N: usize>(
    objects: &Objects,
    versions: [Option<&Node>; N],
    is_binary: fn(&[u8]) -> bool,
) -> Result<Readable<[Vec<u8>; N]>> {
    let mut texts = [const { Vec::new() }; N];
    for (text, node) in texts.iter_mut().zip(versions) {
        let Some(node) = node else { continue };
        if node.uncovered_reason().is_some() || objects.is_evicted(node)? {
            return Ok(Err(HiddenDiff::NotCovered));
        }
        if node.size() > MAX_TEXT_BYTES {
            return Ok(Err(HiddenDiff::TooLarge));
        }
        *text = objects.content(node)?;
        if is_binary(text) {
            return Ok(Err(HiddenDiff::Binary));
        }
    }
    Ok(Ok(texts))
}

/// A file's own bytes, cut after each line feed, so that lines can be put together again unchanged.
pub(crate) struct Lines {
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    /// Where each line starts, and where the last one ends.
    bounds: Vec<usize>,
}

impl Lines {
    /// As git cuts them: a byte order mark is part of the first line.
    pub fn raw(bytes: Vec<u8>) -> Self {
        Self::cut(bytes, UTF_8, 0)
    }

    /// A byte order mark belongs to no line, unless the two versions differ in it.
    pub fn pair([old, new]: [Vec<u8>; 2]) -> [Self; 2] {
        let is_shared = Encoding::for_bom(&old) == Encoding::for_bom(&new);
        [old, new].map(|bytes| {
            let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
            Self::cut(bytes, encoding, if is_shared { mark } else { 0 })
        })
    }

    fn cut(bytes: Vec<u8>, encoding: &'static Encoding, start: usize) -> Self {
        let feed: &[u8] = match encoding {
            wide if wide == UTF_16LE => b"\n\0",
            wide if wide == UTF_16BE => b"\0\n",
            _ => b"\n",
        };
        let ends = bytes.find_iter(feed).filter(|at| at % feed.len() == 0);
        let mut bounds: Vec<_> =
            [start].into_iter().chain(ends.map(|at| at + feed.len())).collect();
        if bounds.last() != Some(&bytes.len()) {
            bounds.push(bytes.len());
        }
        Self { bytes, encoding, bounds }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn mark(&self) -> &[u8] {
        &self.bytes[..self.bounds[0]]
    }

    pub fn bytes(&self, lines: Range<usize>) -> &[u8] {
        &self.bytes[self.bounds[lines.start]..self.bounds[lines.end]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bounds.windows(2).map(|line| &self.bytes[line[0]..line[1]])
    }

    pub fn text(&self, line: usize) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(self.bytes(line..line + 1)).0
    }
}

/// A line as it is shown.
pub(crate) struct Shown {
    pub text: String,
    pub end: LineEnd,
    pub is_cut: bool,
}

impl Shown {
    pub fn of(line: &str) -> Self {
        let (text, end) = match (line.strip_suffix("\r\n"), line.strip_suffix('\n')) {
            (Some(text), _) => (text, LineEnd::Crlf),
            (None, Some(text)) => (text, LineEnd::Lf),
            (None, None) => (line, LineEnd::Missing),
        };
        let mut characters = text.chars();
        let text = characters.by_ref().take(MAX_SHOWN_LINE_CHARS).collect();
        Self { text, end, is_cut: characters.next().is_some() }
    }
}
