//! Finds text in a file and replaces only the bytes that it matched.
//!
//! Matching happens on a view of the file: decoded, with every line end as `\n`. Positions in the
//! view are then traced back to the raw bytes, so nothing else is ever decoded and encoded again.

use std::{collections::HashMap, ops::Range};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use unicode_normalization::char::decompose_compatible;

use crate::text::encoding_of;

#[derive(Clone, Debug)]
pub(super) struct Replacement {
    old: String,
    new: String,
}

impl Replacement {
    pub fn new(old: &str, new: &str) -> Self {
        let plain = |text: &str| {
            text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n")
        };
        Self { old: plain(old), new: plain(new) }
    }
}

/// A located replacement: `range` is in the view.
struct Change<'a> {
    index: usize,
    range: Range<usize>,
    text: &'a str,
}

/// The file's new bytes, or what the model should do differently.
pub(super) fn splice(file: &[u8], edits: &[Replacement]) -> Result<Vec<u8>, String> {
    let (encoding, bom) = encoding_of(file);
    let (bom, raw) = file.split_at(bom);
    let view: String = characters(raw, encoding).map(|(character, _)| character).collect();
    let label = |index: usize| match edits.len() {
        1 => "oldText".to_owned(),
        _ => format!("edits[{index}].oldText"),
    };

    let mut changes = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let range = locate(&view, &edit.old).map_err(|why| format!("{} {why}", label(index)))?;
        changes.push(Change { index, range, text: &edit.new });
    }
    changes.sort_by_key(|change| change.range.start);
    if let Some(pair) = changes.windows(2).find(|pair| pair[0].range.end > pair[1].range.start) {
        let (first, second) = (pair[0].index, pair[1].index);
        return Err(format!("edits[{first}] and edits[{second}] overlap. Merge them into one"));
    }
    for change in &mut changes {
        change.narrow(&view);
    }
    if encoding == UTF_8 && changes.iter().any(|change| !fits_encoding(raw, change.text)) {
        return Err("it is not UTF-8, so the bytes for newText's non-ASCII characters are \
                    unknown. Convert it with iconv first, or change it with bash"
            .into());
    }

    let line_ends: Vec<_> =
        changes.iter().map(|it| nearest_line_end(&view, it.range.start)).collect();
    let edges = changes.iter().flat_map(|change| [change.range.start, change.range.end]);
    let wanted = edges.chain(line_ends.iter().flatten().flat_map(|at| [*at, at + 1]));
    let offsets = raw_offsets(raw, encoding, wanted);
    let mut result = bom.to_vec();
    let mut copied = 0;
    for (change, line_end) in changes.iter().zip(line_ends) {
        let line_end = line_end.map_or_else(
            || encode("\n", encoding),
            |at| raw[offsets[&at]..offsets[&(at + 1)]].into(),
        );
        let lines: Vec<_> = change.text.split('\n').map(|line| encode(line, encoding)).collect();
        result.extend(&raw[copied..offsets[&change.range.start]]);
        result.extend(lines.join(&line_end[..]));
        copied = offsets[&change.range.end];
    }
    result.extend(&raw[copied..]);
    if result == file {
        return Err("the replacement is the same as the text it replaces".into());
    }
    Ok(result)
}

impl Change<'_> {
    /// Leaves out what both sides share, so that quoted context keeps its own bytes.
    fn narrow(&mut self, view: &str) {
        fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
            pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
        }
        let head = shared(view[self.range.clone()].chars().zip(self.text.chars()));
        (self.range.start, self.text) = (self.range.start + head, &self.text[head..]);
        let tail = shared(view[self.range.clone()].chars().rev().zip(self.text.chars().rev()));
        (self.range.end, self.text) = (self.range.end - tail, &self.text[..self.text.len() - tail]);
    }
}

/// An exact match wins. Only without one are look-alike characters and trailing spaces forgiven.
fn locate(view: &str, old: &str) -> Result<Range<usize>, String> {
    if old.is_empty() {
        return Err("is empty".into());
    }
    let missing = || "was not found. It must match exactly, indentation included".to_owned();
    if let Some(start) = only_occurrence(view, old)? {
        return Ok(start..start + old.len());
    }
    let wanted = fold(old, |_, _| {});
    if wanted.trim().is_empty() {
        return Err(missing());
    }
    let start = only_occurrence(&fold(view, |_, _| {}), &wanted)?.ok_or_else(missing)?;
    let (mut from, mut to) = (None, None);
    fold(view, |folded, source| {
        from = from.or((folded.start == start).then_some(source.start));
        to = to.or((folded.end == start + wanted.len()).then_some(source.end));
    });
    // Forgiving the space in "foo " must not let it match the start of "foobar".
    let ends_a_word = old.ends_with([' ', '\t']);
    let to = to.filter(|to| !ends_a_word || view[*to..].chars().take(1).all(char::is_whitespace));
    // Either is missing when the match begins or ends inside one character, such as a ligature.
    from.zip(to).map(|(from, to)| from..to).ok_or_else(missing)
}

/// Overlapping occurrences count: `aa` is not unique in `aaa`.
fn only_occurrence(text: &str, wanted: &str) -> Result<Option<usize>, String> {
    let Some(first) = text.find(wanted) else { return Ok(None) };
    if text.rfind(wanted) == Some(first) {
        return Ok(Some(first));
    }
    let count = text.matches(wanted).count().max(2);
    Err(format!("occurs {count} times. Add neighbouring lines to make it unique"))
}

/// `trace` gets the range in the result and the range in `text` of each character that is kept.
fn fold(text: &str, mut trace: impl FnMut(Range<usize>, Range<usize>)) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let line_end = line.strip_suffix('\n').map(|content| (content.len(), '\n'));
        for (at, character) in line.trim_end().char_indices().chain(line_end) {
            let (before, at) = (folded.len(), line_start + at);
            decompose_compatible(character, |part| {
                folded.push(match part {
                    '\u{2018}'..='\u{201B}' => '\'',
                    '\u{201C}'..='\u{201F}' => '"',
                    '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
                    other => other,
                });
            });
            trace(before..folded.len(), at..at + character.len_utf8());
        }
        line_start += line.len();
    }
    folded
}

/// The end of the line that holds `at`, or of the one before it if that is the unended last line.
fn nearest_line_end(view: &str, at: usize) -> Option<usize> {
    view[at..].find('\n').map(|end| at + end).or_else(|| view.rfind('\n'))
}

/// A file whose non-ASCII bytes are all invalid is in some legacy encoding, and we do not guess.
fn fits_encoding(raw: &[u8], text: &str) -> bool {
    text.is_ascii()
        || str::from_utf8(raw).is_ok()
        || (!text.contains(char::REPLACEMENT_CHARACTER)
            && raw.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()))
}

fn raw_offsets(
    raw: &[u8],
    encoding: &'static Encoding,
    view_offsets: impl Iterator<Item = usize>,
) -> HashMap<usize, usize> {
    let mut wanted: Vec<_> = view_offsets.collect();
    wanted.sort_unstable();
    let mut characters = characters(raw, encoding);
    let (mut in_view, mut in_raw) = (0, 0);
    let trace = |offset| {
        while in_view < offset
            && let Some((character, length)) = characters.next()
        {
            in_view += character.len_utf8();
            in_raw += length;
        }
        (offset, in_raw)
    };
    wanted.into_iter().map(trace).collect()
}

/// Each character of the view, with the number of raw bytes behind it.
fn characters(mut raw: &[u8], encoding: &'static Encoding) -> impl Iterator<Item = (char, usize)> {
    std::iter::from_fn(move || {
        let (character, length) = match first_character(raw, encoding)? {
            ('\r', length) => match first_character(&raw[length..], encoding) {
                Some(('\n', more)) => ('\n', length + more),
                _ => ('\n', length),
            },
            other => other,
        };
        raw = &raw[length..];
        Some((character, length))
    })
}

fn first_character(raw: &[u8], encoding: &'static Encoding) -> Option<(char, usize)> {
    if raw.is_empty() {
        return None;
    }
    if encoding == UTF_8 {
        let (character, length) = bstr::decode_utf8(raw);
        return Some((character.unwrap_or(char::REPLACEMENT_CHARACTER), length));
    }
    let unit = if encoding == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    Some(match char::decode_utf16(raw.as_chunks().0.iter().copied().map(unit)).next() {
        Some(Ok(character)) => (character, character.len_utf16() * 2),
        _ => (char::REPLACEMENT_CHARACTER, raw.len().min(2)),
    })
}

fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_8 {
        return text.into();
    }
    let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    text.encode_utf16().flat_map(bytes).collect()
}
