//! Bytes as text: UTF-8, UTF-16 behind a byte order mark, or what the person has chosen for a file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much of a file's start decides whether it is binary, as in git.
pub(crate) const SNIFF_BYTES: usize = 8000;

/// The person's choices, by path.
#[derive(Debug, Default)]
pub(crate) struct Choices(pub BTreeMap<String, &'static Encoding>);

impl Choices {
    /// A choice does not garble a file that has since been written as UTF-8. Leaves `file` at its start.
    pub fn of(&self, path: &str, mut file: &File) -> io::Result<Option<&'static Encoding>> {
        let Some(chosen) = self.0.get(path) else { return Ok(None) };
        file.rewind()?;
        let (mut reader, mut sample) = (BufReader::new(file), Vec::new());
        while let ascii @ 1.. = Encoding::ascii_valid_up_to(reader.fill_buf()?) {
            reader.consume(ascii);
        }
        reader.take(SNIFF_BYTES as u64).read_to_end(&mut sample)?;
        file.rewind()?;
        let is_cut =
            |error: std::str::Utf8Error| error.error_len().is_none() && sample.len() == SNIFF_BYTES;
        let is_unicode = Encoding::for_bom(&sample).is_some()
            || str::from_utf8(&sample).err().is_none_or(is_cut);
        Ok((sample.is_empty() || !is_unicode).then_some(*chosen))
    }
}

/// UTF-8 from any of the encodings. What should have been UTF-8 passes as it is, valid or not.
pub(crate) fn decoded(source: impl Read, chosen: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(chosen)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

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

/// Whether a piece that was cut from a text at any two bytes could be from UTF-8.
pub(crate) fn could_be_utf8(piece: &[u8]) -> bool {
    let continuations = piece.iter().take(3).take_while(|byte| *byte & 0xC0 == 0x80).count();
    str::from_utf8(&piece[continuations..]).err().is_none_or(|error| error.error_len().is_none())
}
