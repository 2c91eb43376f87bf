//! How the entries of a Pi session hang together.

use std::{collections::HashMap, iter};

use serde_json::Value;

use crate::{
    Result,
    lines::{Line, too_large},
};

/// The file is held in memory, since a later line can change what an earlier one means.
const MAX_MIB: u64 = 1024;
const MAX_ENTRIES: usize = 2_000_000;

/// In the order of the file, where the last is the leaf. References only point backwards.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The lines that are not entries, as one that a crash tore.
    pub skipped: Vec<u64>,
    /// The lines whose parent is not in the file.
    pub orphans: Vec<u64>,
}

pub(super) struct Node {
    pub line: Line,
    pub parent: Option<usize>,
    /// For a compaction, the first entry that it keeps.
    pub first_kept: Option<usize>,
    /// The last `context_edit` of this entry on the way to the leaf.
    pub edited_by: Option<usize>,
    /// For a `context_edit`, the entry that it changes.
    target: Option<usize>,
}

impl Tree {
    /// Version 1 is a plain list, without ids.
    pub fn read(lines: impl Iterator<Item = Result<Line>>, is_list: bool) -> Result<Self> {
        let (mut tree, mut by_id, mut bytes) = (Self::default(), HashMap::new(), 0);
        for (count, line) in lines.enumerate() {
            let line = line?;
            bytes += line.text.len() as u64;
            if bytes > MAX_MIB << 20 {
                return Err(too_large(MAX_MIB));
            } else if count >= MAX_ENTRIES {
                return Err(line.fault(format!("a session may have up to {MAX_ENTRIES} entries")));
            }
            let entry = parse(&line.text);
            if !entry["type"].is_string() {
                tree.skipped.push(line.number);
                continue;
            }
            let index = tree.nodes.len();
            let named = |field: &str| by_id.get(entry[field].as_str()?).copied();
            let (parent, first_kept) = if is_list {
                // It counts the header too.
                let kept = entry["firstKeptEntryIndex"].as_u64().and_then(|at| at.checked_sub(1));
                (index.checked_sub(1), kept.and_then(|at| usize::try_from(at).ok()))
            } else {
                (named("parentId"), named("firstKeptEntryId"))
            };
            if parent.is_none() && entry["parentId"].is_string() {
                tree.orphans.push(line.number);
            }
            let target = named("targetId").filter(|_| entry["type"] == "context_edit");
            tree.nodes.push(Node { line, parent, first_kept, edited_by: None, target });
            by_id.extend(entry["id"].as_str().map(|id| (id.to_owned(), index)));
        }
        tree.resolve_edits();
        Ok(tree)
    }

    fn resolve_edits(&mut self) {
        let leaf = self.nodes.len().checked_sub(1);
        let branch: Vec<_> = iter::successors(leaf, |&index| self.nodes[index].parent).collect();
        for edit in branch {
            if let Some(target) = self.nodes[edit].target {
                self.nodes[target].edited_by.get_or_insert(edit);
            }
        }
    }

    pub fn entry(&self, index: usize) -> Value {
        parse(&self.nodes[index].line.text)
    }
}

/// `null` for a line that is not JSON. JavaScript writes half a surrogate pair where it cut a text
/// inside an emoji, which a Rust string cannot hold.
fn parse(line: &str) -> Value {
    serde_json::from_str(line)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(line)))
        .unwrap_or_default()
}

/// `JSON.stringify` writes whole pairs as they are, so each surrogate that it escapes is a lone one.
fn without_lone_surrogates(line: &str) -> String {
    let mut parts = line.split("\\\\").map(|part| {
        let mut escapes = part.split("\\u");
        let start = escapes.next().unwrap_or_default().to_owned();
        escapes.fold(start, |text, escape| {
            match escape.get(..4).and_then(|unit| u16::from_str_radix(unit, 16).ok()) {
                Some(0xd800..=0xdfff) => text + "\u{fffd}" + &escape[4..],
                _ => text + "\\u" + escape,
            }
        })
    });
    let first = parts.next().unwrap_or_default();
    parts.fold(first, |text, part| text + "\\\\" + &part)
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_an_emoji_costs_one_character_and_not_the_entry() {
        assert_eq!(super::parse(r#""cut \ud83d \\ud83d \u00e9""#), "cut \u{fffd} \\ud83d é");
        assert_eq!(super::parse(r#""\ud83d\ude00""#), "😀");
    }
}
