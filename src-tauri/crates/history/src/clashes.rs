//! The conflicts that a refresh leaves: markers in a file, or the agent's version beside it.

use std::ops::Range;

use bstr::ByteSlice;
use pidesk_confined::RelPath;
use pidesk_protocol::review::Clash;
use pidesk_record::review::Kept;

use crate::{node::Hash, text::Shown};

pub(crate) const KEPT_SUFFIX: &str = ".sandbox-version";
const OPENING: &[u8] = b"<<<<<<< ours";
const MIDDLE: &[u8] = b"=======";
/// Like the middle, it follows a last line that has no end on that same line.
const CLOSING: &[u8] = b">>>>>>> theirs";

/// `path` with `suffix`, and then with a number if that is taken.
pub(crate) fn free_name(
    path: &RelPath,
    suffix: &str,
    is_taken: impl Fn(&RelPath) -> bool,
) -> RelPath {
    let (mut name, mut attempt) = (path.with_suffix(suffix), 1);
    while is_taken(&name) {
        attempt += 1;
        name = path.with_suffix(&format!("{suffix}-{attempt}"));
    }
    name
}

/// Whether a refresh may have given the agent's version of a file this name.
pub(crate) fn is_kept_version(path: &RelPath) -> bool {
    path.bytes().contains_str(KEPT_SUFFIX)
}

/// The file whose place this kept version had.
pub(crate) fn rival_of(path: &RelPath) -> Option<RelPath> {
    let (name, rest) = path.bytes().rsplit_once_str(KEPT_SUFFIX)?;
    let is_number = |it: &[u8]| !it.is_empty() && it.iter().all(u8::is_ascii_digit);
    (rest.is_empty() || rest.strip_prefix(b"-").is_some_and(is_number))
        .then(|| RelPath::from_bytes(name.to_vec()))
}

pub(crate) fn has_markers(text: &[u8]) -> bool {
    text.lines().any(|line| line == OPENING) && text.lines().any(|line| line.ends_with(CLOSING))
}

/// Markers that `original` has too are the person's own, and no conflict.
pub(crate) fn gained_markers(text: &[u8], original: &[u8]) -> bool {
    has_markers(text) && !has_markers(original)
}

/// One conflict, by its bytes in the file.
pub(crate) struct Marked {
    pub id: String,
    line: u64,
    whole: Range<usize>,
    agent: Range<usize>,
    person: Range<usize>,
}

/// `original` is the person's file.
pub(crate) fn find(text: &[u8], original: &[u8]) -> Vec<Marked> {
    if !gained_markers(text, original) {
        return Vec::new();
    }
    let version = hex::encode(&Hash::of(text).0[..12]);
    let (mut found, mut opened, mut middles, mut end) = (Vec::new(), None, Vec::new(), 0);
    for (line, whole_line) in (1..).zip(text.lines_with_terminator()) {
        let start = end;
        end += whole_line.len();
        let bare = whole_line.lines().next().unwrap_or_default();
        let marker = |marker: &[u8]| Some(start + bare.strip_suffix(marker)?.len()..end);
        if bare == OPENING {
            (opened, middles) = (Some((line, start..end)), Vec::new());
        } else if let Some(closing) = marker(CLOSING) {
            // A heading in Markdown is underlined with the middle marker too.
            let fits = |it: &&Range<usize>| original.contains_str(&text[it.end..closing.start]);
            let middle = middles.iter().find(fits).or(middles.first()).cloned();
            found.extend(opened.take().zip(middle).map(|((line, opening), middle)| Marked {
                id: format!("{version}-{line}"),
                line,
                whole: opening.start..end,
                agent: opening.end..middle.start,
                person: middle.end..closing.start,
            }));
        } else if opened.is_some() {
            middles.extend(marker(MIDDLE));
        }
    }
    found
}

impl Marked {
    pub fn show(&self, text: &[u8]) -> Clash {
        let side = |bytes: &Range<usize>| {
            let lines = text[bytes.clone()].lines_with_terminator();
            lines.map(|line| Shown::of(&line.to_str_lossy()).text).collect()
        };
        let (agent, person) = (side(&self.agent), side(&self.person));
        Clash { id: self.id.clone(), line: self.line, agent, person }
    }

    pub fn settled(&self, text: &[u8], kept: Kept) -> Vec<u8> {
        let (agent, person) = (&text[self.agent.clone()], &text[self.person.clone()]);
        let is_open = !agent.is_empty() && !agent.ends_with(b"\n");
        let lines = match kept {
            Kept::Agent => agent.to_vec(),
            Kept::Person => person.to_vec(),
            Kept::Both if is_open => [agent, b"\n", person].concat(),
            Kept::Both => [agent, person].concat(),
        };
        [&text[..self.whole.start], &lines, &text[self.whole.end..]].concat()
    }
}
