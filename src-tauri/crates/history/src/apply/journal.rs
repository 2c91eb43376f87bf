//! What each Apply wrote, and the transfer that is under way.

use rusqlite::{
    Connection, OptionalExtension, Result, params,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{attributes::Attributes, transfer::Phase, underway::Underway};
use crate::{baseline::Entry, node::Node, path::RelPath};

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
                path,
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
            path,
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
            .execute(params![self.apply, self.path])
            .map(drop)
    }
}

pub(super) fn begin(db: &Connection, underway: &Underway) -> Result<()> {
    let values = params![Json(Phase::Staging), Json(underway)];
    db.execute("INSERT INTO transfer VALUES (1, ?, ?)", values).map(drop)
}

pub(super) fn advance(db: &Connection, phase: &Phase) -> Result<()> {
    db.execute("UPDATE transfer SET phase = ?", [Json(phase)]).map(drop)
}

pub(super) fn end(db: &Connection) -> Result<()> {
    db.execute("DELETE FROM transfer", []).map(drop)
}

pub(super) fn underway(db: &Connection) -> Result<Option<(Underway, Phase)>> {
    let read = |row: &rusqlite::Row| row.try_into().map(|(Json(plan), Json(phase))| (plan, phase));
    db.prepare_cached("SELECT plan, phase FROM transfer")?.query_row([], read).optional()
}

pub(super) fn is_unfinished(db: &Connection) -> Result<bool> {
    let query =
        "SELECT 1 FROM transfer UNION ALL SELECT 1 FROM applied_files WHERE state = 'pending'";
    db.prepare_cached(query)?.exists([])
}

struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, assign: Assign) -> Result<()> {
        let json = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        json.to_sql(assign)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let parsed = serde_json::from_str(value.as_str()?);
        parsed.map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}
