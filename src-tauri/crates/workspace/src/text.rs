//! Bytes as text: UTF-8, or UTF-16 behind a byte order mark.

use encoding_rs::{Encoding, UTF_8};

/// How much of a file's start decides whether it is binary, as in git.
pub(crate) const SNIFF_BYTES: usize = 8000;

/// The encoding, and the length of the byte order mark.
pub(crate) fn encoding_of(head: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(head).unwrap_or((UTF_8, 0))
}

pub(crate) fn is_binary(head: &[u8]) -> bool {
    encoding_of(head).0 == UTF_8 && head[..head.len().min(SNIFF_BYTES)].contains(&0)
}

pub(crate) fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The first `limit` characters, or `None` if the text is no longer than that.
pub(crate) fn cut(text: &str, limit: usize) -> Option<&str> {
    text.char_indices().nth(limit).map(|(end, _)| &text[..end])
}
