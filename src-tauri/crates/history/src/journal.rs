//! What each Apply set out to write, and how far it got.

use rusqlite::{Connection, Result, params};

use crate::{baseline::Entry, node::Node, path::RelPath};

/// One file of one Apply.
pub(crate) struct Write {
    row: i64,
    pub apply: i64,
    pub path: RelPath,
    /// The baseline before it.
    pub old: Entry,
    pub new: Option<Node>,
}

pub(crate) fn next_apply(db: &Connection) -> Result<i64> {
    db.query_row("SELECT coalesce(max(apply), 0) + 1 FROM applied_files", [], |row| row.get(0))
}

/// Writes that may or may not have happened, as their Apply was cut short.
pub(crate) fn pending(db: &Connection) -> Result<Vec<Write>> {
    select(db, "state = 'pending'", [])
}

pub(crate) fn applied(db: &Connection, apply: i64) -> Result<Vec<Write>> {
    select(db, "state = 'applied' AND apply = ?", [apply])
}

fn select(db: &Connection, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Write>> {
    let query = format!(
        "SELECT id, apply, path, layer, old, attached, new FROM applied_files WHERE {condition} ORDER BY id"
    );
    db.prepare(&query)?
        .query_map(values, |found| {
            let (row, apply, path, layer, node, attached, new) = found.try_into()?;
            Ok(Write { row, apply, path, old: Entry { layer, node, attached }, new })
        })?
        .collect()
}

impl Write {
    pub fn intend(
        db: &Connection,
        apply: i64,
        path: RelPath,
        old: Entry,
        new: Option<Node>,
    ) -> Result<Self> {
        db.prepare_cached("INSERT INTO applied_files VALUES (NULL, ?, ?, ?, ?, ?, ?, 'pending')")?
            .execute(params![apply, old.layer, path, old.node, new, old.attached])?;
        Ok(Self { row: db.last_insert_rowid(), apply, path, old, new })
    }

    /// Also advances the baseline.
    pub fn mark_applied(&self, db: &Connection) -> Result<()> {
        Entry { layer: self.old.layer, node: self.new.clone(), attached: false }
            .save(db, &self.path)?;
        self.set_state(db, "applied")
    }

    /// Also puts the baseline back.
    pub fn mark_undone(&self, db: &Connection) -> Result<()> {
        self.old.save(db, &self.path)?;
        self.set_state(db, "undone")
    }

    pub fn abandon(&self, db: &Connection) -> Result<()> {
        db.prepare_cached("DELETE FROM applied_files WHERE id = ?")?.execute([self.row]).map(drop)
    }

    fn set_state(&self, db: &Connection, state: &str) -> Result<()> {
        db.prepare_cached("UPDATE applied_files SET state = ? WHERE id = ?")?
            .execute(params![state, self.row])
            .map(drop)
    }
}
