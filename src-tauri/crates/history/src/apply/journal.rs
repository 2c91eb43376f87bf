//! What each Apply wrote.

use pidesk_confined::RelPath;
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use crate::{baseline::Entry, columns::Json, node::Node};

/// One file of one Apply.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Applied {
    pub apply: u64,
    pub checkpoint: u64,
    pub path: RelPath,
    /// The baseline before it.
    pub old: Entry,
    pub new: Option<Node>,
    /// The original's.
    pub attributes: Option<Attributes>,
}

pub(super) fn next_apply(db: &Connection) -> Result<u64> {
    db.query_row("SELECT coalesce(max(apply), 0) + 1 FROM applied_files", [], |row| row.get(0))
}

/// What no undo has taken back, oldest first.
pub(crate) fn standing(db: &Connection) -> Result<Vec<Applied>> {
    select(db, "state = 'applied'", [])
}

pub(super) fn standing_of(db: &Connection, apply: u64) -> Result<Vec<Applied>> {
    select(db, "state = 'applied' AND apply = ?", [apply])
}

/// Formats 1 and 2 wrote file by file, and a crash left these rows for writes that may have happened.
pub(super) fn doubtful(db: &Connection) -> Result<Vec<Applied>> {
    select(db, "state = 'pending'", [])
}

pub(super) fn forget_doubtful(db: &Connection) -> Result<()> {
    db.execute("DELETE FROM applied_files WHERE state = 'pending'", []).map(drop)
}

fn select(db: &Connection, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Applied>> {
    let query = format!(
        "SELECT apply, checkpoint, path, layer, old, attached, new, attributes FROM applied_files WHERE {condition} ORDER BY id"
    );
    db.prepare_cached(&query)?
        .query_map(values, |row| {
            let (apply, checkpoint, path, layer, node, attached, new, attributes) =
                row.try_into()?;
            let attributes = Option::map(attributes, |Json(attributes)| attributes);
            Ok(Applied {
                apply,
                checkpoint,
                path: RelPath::from_bytes(path),
                old: Entry { layer, node, attached },
                new,
                attributes,
            })
        })?
        .collect()
}

impl Applied {
    pub fn save(&self, db: &Connection) -> Result<()> {
        let Self { apply, checkpoint, path, old, new, attributes } = self;
        let attributes = attributes.as_ref().map(Json);
        db.prepare_cached(
            "INSERT INTO applied_files VALUES (NULL, ?, ?, ?, ?, ?, ?, 'applied', ?, ?)",
        )?
        .execute(params![
            apply,
            old.layer,
            path.bytes(),
            old.node,
            new,
            old.attached,
            checkpoint,
            attributes
        ])
        .map(drop)
    }

    /// Also advances the baseline.
    pub(super) fn mark_applied(&self, db: &Connection) -> Result<()> {
        Entry { layer: self.old.layer, node: self.new.clone(), attached: false }
            .save(db, &self.path)?;
        self.save(db)
    }

    /// Also puts the baseline back.
    pub(super) fn mark_undone(&self, db: &Connection) -> Result<()> {
        self.old.save(db, &self.path)?;
        db.prepare_cached("UPDATE applied_files SET state = 'undone' WHERE apply = ? AND path = ?")?
            .execute(params![self.apply, self.path.bytes()])
            .map(drop)
    }
}
