//! Small values that a session keeps by name and replaces as they change.

use pidesk_record::{
    pending::{Clips, Draft, Pending},
    review::Marks,
    session::{SessionInfo, Spend},
};
use rusqlite::{Connection, OptionalExtension};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, json};

/// A value of which each session has one. Until it is first set it is the default.
pub trait Slot: Default + Serialize + DeserializeOwned {
    const NAME: &str;
}

impl Slot for SessionInfo {
    const NAME: &str = "info";
}

impl Slot for Spend {
    const NAME: &str = "spend";
}

impl Slot for Pending {
    const NAME: &str = "pending";
}

impl Slot for Draft {
    const NAME: &str = "draft";
}

impl Slot for Clips {
    const NAME: &str = "clips";
}

impl Slot for Marks {
    const NAME: &str = "review";
}

pub(crate) fn get<T: Slot>(db: &Connection) -> Result<T> {
    let stored: Option<String> = db
        .prepare_cached("SELECT value FROM slots WHERE name = ?1")?
        .query_row([T::NAME], |row| row.get(0))
        .optional()?;
    Ok(stored.map(|stored| json::read(&stored)).transpose()?.unwrap_or_default())
}

pub(crate) fn set<T: Slot>(db: &Connection, value: &T) -> Result<()> {
    let sql =
        "INSERT INTO slots (name, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2";
    db.prepare_cached(sql)?.execute([T::NAME, &json::write(value)?])?;
    Ok(())
}

pub(crate) fn update<T: Slot, R>(db: &Connection, change: impl FnOnce(&mut T) -> R) -> Result<R> {
    let mut value = get(db)?;
    let returned = change(&mut value);
    set(db, &value)?;
    Ok(returned)
}
