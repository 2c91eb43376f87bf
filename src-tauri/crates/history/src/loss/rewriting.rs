//! Whether a file that is still there has kept what it held.

use pidesk_confined::RelPath;
use pidesk_protocol::documents::extension;
use pidesk_record::loss::Harm;

use super::words::{Sampling, Words};
use crate::{documents, error::Result, node::Node, objects::Objects};

const DATA_EXTENSIONS: [&str; 12] =
    ["csv", "tsv", "json", "jsonl", "ndjson", "geojson", "xml", "sql", "log", "dat", "xlsx", "ods"];
/// The share that has to be kept. Code and prose are reworked more freely than data.
const OF_DATA: f64 = 0.5;
const OF_TEXT: f64 = 0.3;
/// A line or two can change nearly whole, and a version number has nothing to keep.
const OF_A_SHORT_TEXT: f64 = 0.1;
const SHORT_WEIGHT: u64 = 60;
const FEWEST_LETTERS: u64 = 8;
const SIGNATURE_BYTES: usize = 3;

/// The person's part of what a file held, and what it holds now.
pub(super) struct Rewriting {
    pub theirs: Words,
    pub new: Words,
}

impl Rewriting {
    /// From the baseline's version, the one before the step, and the one after. `None` unless the
    /// first two can be read as text.
    pub fn read(
        objects: &Objects,
        path: &RelPath,
        [original, old, new]: [&Node; 3],
    ) -> Result<Option<Self>> {
        let sampling = Sampling::for_bytes(old.size());
        let read = |node| match documents::texts(objects, &path.to_string(), [Some(node), None])? {
            Some((_, [text, _])) => Ok(Words::of_bytes(&text, sampling)),
            None => Words::of(objects, node, sampling),
        };
        let Some(mut theirs) = read(old)? else { return Ok(None) };
        if original.object() != old.object() {
            theirs = theirs.within(&read(original)?.unwrap_or_default());
        }
        Ok(Some(Self { theirs, new: read(new)?.unwrap_or_default() }))
    }

    /// `is_copy` says that the new content is another of the person's files, such as a template.
    /// No edit ends that way, so then anything that is missing counts.
    pub fn harm(&self, path: &RelPath, is_copy: bool) -> Option<Harm> {
        let Self { theirs, new } = self;
        let (weight, kept) = (theirs.single.weight(), theirs.share_in(new));
        let least = if DATA_EXTENSIONS.contains(&&*extension(&path.to_string())) {
            OF_DATA
        } else {
            OF_TEXT
        };
        match weight {
            0 => None,
            _ if new.single.weight() == 0 && new.letters == 0 => Some(Harm::Emptied),
            _ if is_copy => {
                (theirs.single.share_in(&new.single) < 1.0).then_some(Harm::Overwritten)
            }
            ..SHORT_WEIGHT if theirs.letters < FEWEST_LETTERS || kept >= OF_A_SHORT_TEXT => None,
            _ if kept >= least => None,
            _ if new.share_in(theirs) > OF_DATA => Some(Harm::Shrunk),
            _ => Some(Harm::Overwritten),
        }
    }
}

/// Of what is not text, only the size and the kind of file can be compared.
pub(super) fn harm_to_binary(
    objects: &Objects,
    old: &Node,
    new: &Node,
    is_copy: bool,
) -> Result<Option<Harm>> {
    let start =
        |node: &Node| node.object().map(|hash| objects.start(hash, SIGNATURE_BYTES)).transpose();
    Ok(match new.size() {
        0 => Some(Harm::Emptied),
        _ if is_copy || start(old)? != start(new)? => Some(Harm::Overwritten),
        size => (size * 2 < old.size()).then_some(Harm::Shrunk),
    })
}
