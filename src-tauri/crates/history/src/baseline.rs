//! The person's files as the workspace last knew them.
//!
//! Layer 0 is the import; whatever else brings in the person's work adds a layer, and each checkpoint names its own.
//! A rewind therefore takes the baseline back past whatever brought files in, so their absence is
//! never a change to apply. Apply edits a path's entry in the layer that holds it, which a rewind
//! does not undo unless it leaves that layer.

use std::{
    collections::{BTreeMap, HashMap},
    sync::OnceLock,
};

use bstr::ByteSlice;
use pidesk_confined::RelPath;
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};

use crate::{
    columns::path_at,
    names::is_in_git,
    node::{Hash, Node},
};

pub(crate) const IMPORT_LAYER: i64 = 0;

pub(crate) struct Baseline {
    pub layer: i64,
    entries: BTreeMap<RelPath, Entry>,
    keeps_node_modules: OnceLock<bool>,
    holders: OnceLock<HashMap<Hash, RelPath>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub layer: i64,
    pub node: Option<Node>,
    pub attached: bool,
}

impl Baseline {
    pub fn load(db: &Connection, layer: i64) -> Result<Self> {
        let mut query =
            db.prepare_cached("SELECT path, node, attached FROM baseline_files WHERE layer = ?")?;
        let mut entries = BTreeMap::new();
        for layer in lineage(db, layer)?.into_iter().rev() {
            let rows = query.query_map([layer], |row| {
                Ok((path_at(row, 0)?, Entry { layer, node: row.get(1)?, attached: row.get(2)? }))
            })?;
            entries.extend(rows.collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { layer, entries, keeps_node_modules: OnceLock::new(), holders: OnceLock::new() })
    }

    pub fn get(&self, path: &RelPath) -> Option<&Node> {
        self.entries.get(path)?.node.as_ref()
    }

    pub fn entry(&self, path: &RelPath) -> Entry {
        self.entries.get(path).cloned().unwrap_or_default()
    }

    pub fn is_attached(&self, path: &RelPath) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.attached)
    }

    /// What the project is expected to hold at `path`.
    pub fn original(&self, path: &RelPath) -> Option<&Node> {
        self.entries.get(path).and_then(Entry::original)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&RelPath, &Node)> {
        self.entries.iter().filter_map(|(path, entry)| Some((path, entry.node.as_ref()?)))
    }

    /// One of the files that have this content.
    pub fn holder_of(&self, content: Hash) -> Option<&RelPath> {
        let holder = |(path, node): (&RelPath, &Node)| {
            Some((node.object().filter(|_| !is_in_git(path.bytes()))?, path.clone()))
        };
        self.holders.get_or_init(|| self.iter().filter_map(holder).collect()).get(&content)
    }

    pub fn holds_anything_in(&self, folder: &RelPath) -> bool {
        self.get(folder).is_some() || self.inside(folder).next().is_some()
    }

    pub fn holds_a_file_in(&self, folder: &RelPath) -> bool {
        self.inside(folder).any(|node| !node.is_folder())
    }

    /// Whether any of the person's files is in a `node_modules`.
    pub fn keeps_node_modules(&self) -> bool {
        *self.keeps_node_modules.get_or_init(|| {
            let mut files = self.iter().filter(|(_, node)| !node.is_folder());
            files.any(|(path, _)| path.bytes().contains_str("node_modules/"))
        })
    }

    fn inside(&self, folder: &RelPath) -> impl Iterator<Item = &Node> {
        (self.entries.range(folder.with_suffix("/")..))
            .take_while(|(path, _)| path.is_at_or_under(folder))
            .filter_map(|(_, entry)| entry.node.as_ref())
    }
}

impl Entry {
    pub fn original(&self) -> Option<&Node> {
        self.node.as_ref().filter(|node| !self.attached && !node.is_folder())
    }

    pub fn save(&self, db: &Connection, path: &RelPath) -> Result<()> {
        let mut put =
            db.prepare_cached("INSERT OR REPLACE INTO baseline_files VALUES (?, ?, ?, ?)")?;
        put.execute(params![self.layer, path.bytes(), self.node, self.attached]).map(drop)
    }
}

/// Returns the new layer.
pub(crate) fn add_layer(
    db: &Connection,
    parent: i64,
    entries: Vec<(RelPath, Entry)>,
) -> Result<i64> {
    db.execute("INSERT INTO baseline_layers (parent) VALUES (?)", [parent])?;
    let layer = db.last_insert_rowid();
    entries.into_iter().try_for_each(|(path, entry)| Entry { layer, ..entry }.save(db, &path))?;
    Ok(layer)
}

/// The newest layer that both descend from.
pub(crate) fn shared_layer(db: &Connection, a: i64, b: i64) -> Result<i64> {
    let others = lineage(db, b)?;
    Ok(lineage(db, a)?.into_iter().find(|layer| others.contains(layer)).unwrap_or(IMPORT_LAYER))
}

/// Every path that any layer knows.
pub(crate) fn all_paths(db: &Connection) -> Result<Vec<RelPath>> {
    db.prepare_cached("SELECT path FROM baseline_files")?
        .query_map([], |row| path_at(row, 0))?
        .collect()
}

/// From `layer` down to the import.
pub(crate) fn lineage(db: &Connection, mut layer: i64) -> Result<Vec<i64>> {
    let mut parent =
        db.prepare_cached("SELECT parent FROM baseline_layers WHERE id = ? AND parent < id")?;
    let mut layers = vec![layer];
    while layer != IMPORT_LAYER {
        layer = parent.query_row([layer], |row| row.get(0))?;
        layers.push(layer);
    }
    Ok(layers)
}
