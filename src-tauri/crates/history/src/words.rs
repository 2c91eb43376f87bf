//! Marking the words that changed within changed lines.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use pidesk_protocol::review::{DiffLine, DiffLineKind};

/// A longer stretch was rewritten, and marks would only be noise.
const MAX_LINES: usize = 200;

pub(crate) fn mark(lines: &mut [DiffLine]) {
    let is_changed = |line: &DiffLine| line.kind != DiffLineKind::Context;
    for edit in lines.chunk_by_mut(|a, b| is_changed(a) && is_changed(b)) {
        let count = edit.iter().take_while(|line| line.kind == DiffLineKind::Removed).count();
        if count == 0 || count == edit.len() || edit.len() > MAX_LINES {
            continue;
        }
        let (removed, added) = edit.split_at_mut(count);
        let (old, new) = (words(removed), words(added));
        let mut input = InternedInput::default();
        input.update_before(old.iter().map(|(line, bytes)| &removed[*line].text[bytes.clone()]));
        input.update_after(new.iter().map(|(line, bytes)| &added[*line].text[bytes.clone()]));
        let diff = Diff::compute(Algorithm::Myers, &input);
        keep(removed, old, |at| diff.is_removed(at));
        keep(added, new, |at| diff.is_added(at));
    }
}

/// Each with its line. A run of letters or of spaces is one word, and so is any other character.
fn words(lines: &[DiffLine]) -> Vec<(usize, Range<usize>)> {
    let class = |it: char| (it.is_alphanumeric() || it == '_', it.is_whitespace());
    let mut words: Vec<(usize, Range<usize>)> = Vec::new();
    for (line, DiffLine { text, .. }) in lines.iter().enumerate() {
        let mut last = None;
        for (at, character) in text.char_indices() {
            let (end, this) = (at + character.len_utf8(), class(character));
            match words.last_mut() {
                Some((_, word)) if last == Some(this) && this != (false, false) => word.end = end,
                _ => words.push((line, at..end)),
            }
            last = Some(this);
        }
    }
    words
}

/// A line that has changed nearly whole gets no marks.
fn keep(
    lines: &mut [DiffLine],
    words: Vec<(usize, Range<usize>)>,
    is_changed: impl Fn(u32) -> bool,
) {
    for (_, (line, word)) in (0..).zip(words).filter(|(at, _)| is_changed(*at)) {
        let DiffLine { text, words, .. } = &mut lines[line];
        match words.last_mut() {
            Some(last) if text[last.end..word.start].trim().is_empty() => last.end = word.end,
            _ => words.push(word),
        }
    }
    for DiffLine { text, words, .. } in lines {
        let changed: usize = words.iter().map(|word| text[word.clone()].trim().len()).sum();
        if changed * 5 > text.trim().len() * 4 {
            words.clear();
        }
    }
}
