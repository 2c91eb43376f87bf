//! Whether a file that is still there has kept what it held.

use pidesk_confined::RelPath;
use pidesk_protocol::documents::extension;
use pidesk_record::loss::Harm;
use serde_json::Value;

use super::words::{Sampling, Words};
use crate::{documents, error::Result, node::Node, objects::Objects, text::MAX_TEXT_BYTES};

const DATA_EXTENSIONS: [&str; 12] =
    ["csv", "tsv", "json", "jsonl", "ndjson", "geojson", "xml", "sql", "log", "dat", "xlsx", "ods"];
/// The share that has to be kept. Code and prose are reworked more freely than data.
const OF_DATA: f64 = 0.5;
const OF_TEXT: f64 = 0.3;
/// A line or two can change nearly whole, and a version number has nothing to keep.
const OF_A_SHORT_TEXT: f64 = 0.1;
const SHORT_WEIGHT: u64 = 60;
const FEWEST_LETTERS: u64 = 8;
/// So many new U+FFFD mean that it was read in the wrong encoding and written back.
const GARBLED: u64 = 10;
const SIGNATURE_BYTES: usize = 3;
/// It holds line ends, to show when a tool has converted them.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

/// What a file held when it came from the person, what was left of that, and what it holds now.
pub(super) struct Rewriting {
    original: Words,
    pub theirs: Words,
    /// `None` if it is no longer text.
    pub new: Option<Words>,
}

impl Rewriting {
    /// `old` is the version before the step, if that is not the original.
    pub fn new(original: Words, old: Option<Words>, new: Option<Words>) -> Self {
        let theirs = old.map_or_else(|| original.clone(), |old| old.within(&original));
        Self { original, theirs, new }
    }

    /// From the baseline's version, the one before the step, and the one after. `None` unless the
    /// first two can be read as text.
    pub fn read(
        objects: &Objects,
        path: &RelPath,
        [original, old, new]: [&Node; 3],
    ) -> Result<Option<Self>> {
        let read = |node| words_of(objects, path, node, Sampling::for_bytes(old.size()));
        let Some(before) = read(old)? else { return Ok(None) };
        Ok(Some(match original.object() == old.object() {
            true => Self::new(before, None, read(new)?),
            false => Self::new(read(original)?.unwrap_or_default(), Some(before), read(new)?),
        }))
    }

    /// `is_copy` says that the new content is another of the person's files, such as a template.
    /// No edit ends that way, so then anything that is missing counts.
    pub fn harm(&self, path: &RelPath, is_copy: bool) -> Option<Harm> {
        let Self { original, theirs, new } = self;
        let weight = Some(theirs.single.weight()).filter(|weight| *weight > 0)?;
        let Some(new) = new.as_ref().filter(|new| new.garbled < theirs.garbled + GARBLED) else {
            return Some(Harm::Overwritten);
        };
        let (kept, is_data) =
            (theirs.share_in(new), DATA_EXTENSIONS.contains(&&*extension(&path.to_string())));
        let is_a_part = || new.share_in(theirs) > OF_DATA;
        match weight {
            _ if new.single.is_empty() && new.letters == 0 => Some(Harm::Emptied),
            _ if is_copy => {
                (theirs.single.share_in(&new.single) < 1.0).then_some(Harm::Overwritten)
            }
            ..SHORT_WEIGHT if theirs.letters < FEWEST_LETTERS || kept >= OF_A_SHORT_TEXT => None,
            _ if kept < if is_data { OF_DATA } else { OF_TEXT } => {
                Some(if is_a_part() { Harm::Shrunk } else { Harm::Overwritten })
            }
            // Rows can also go a few at a time, until this step has taken most of them.
            _ if is_data && original.single.share_in(&theirs.single) >= OF_DATA => {
                (original.single.share_in(&new.single) < OF_DATA && is_a_part())
                    .then_some(Harm::Shrunk)
            }
            _ => None,
        }
    }
}

pub(super) fn is_notebook(path: &RelPath) -> bool {
    path.bytes().ends_with(b".ipynb")
}

/// A document is what it says, and a notebook is its cells without their output.
pub(super) fn words_of(
    objects: &Objects,
    path: &RelPath,
    node: &Node,
    sampling: Sampling,
) -> Result<Option<Words>> {
    if let Some((_, [text, _])) = documents::texts(objects, &path.to_string(), [Some(node), None])?
    {
        return Ok(Words::of_bytes(&text, sampling));
    }
    if is_notebook(path)
        && node.size() <= 8 * MAX_TEXT_BYTES
        && let Ok(notebook) = serde_json::from_slice::<Value>(&objects.content(node)?)
        && let Some(cells) = notebook["cells"].as_array()
    {
        let parts = cells.iter().flat_map(|cell| {
            cell["source"].as_array().map_or(std::slice::from_ref(&cell["source"]), Vec::as_slice)
        });
        return Ok(Words::of_bytes(
            parts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n").as_bytes(),
            sampling,
        ));
    }
    Words::of(objects, node, sampling)
}

/// Of what is not text, only the size and the kind of file can be compared.
pub(super) fn harm_to_binary(
    objects: &Objects,
    old: &Node,
    new: &Node,
    is_copy: bool,
) -> Result<Option<Harm>> {
    let start =
        |node: &Node| node.object().map_or(Ok(Vec::new()), |hash| objects.start(hash, PNG.len()));
    let (before, after) = (start(old)?, start(new)?);
    let signature = if before == PNG { PNG } else { &before[..before.len().min(SIGNATURE_BYTES)] };
    Ok(match new.size() {
        0 => Some(Harm::Emptied),
        _ if is_copy || !after.starts_with(signature) => Some(Harm::Overwritten),
        size => (size * 2 < old.size()).then_some(Harm::Shrunk),
    })
}
