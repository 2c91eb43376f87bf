//! Small values that a session keeps by name and replaces as they change.

use pidesk_protocol::session::{SessionInfo, Spend};
use rusqlite::{Connection, OptionalExtension};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Commit, Result, Store, json};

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

fn get<T: Slot>(db: &Connection) -> Result<T> {
    let stored: Option<String> = db
        .prepare_cached("SELECT value FROM slots WHERE name = ?1")?
        .query_row([T::NAME], |row| row.get(0))
        .optional()?;
    Ok(stored.map(|stored| json::read(&stored)).transpose()?.unwrap_or_default())
}

impl Store {
    pub fn get<T: Slot>(&self) -> Result<T> {
        self.db.read(get)
    }
}

impl Commit<'_> {
    pub fn set<T: Slot>(&mut self, value: &T) -> Result<()> {
        self.db
            .prepare_cached("INSERT INTO slots (name, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2")?
            .execute([T::NAME, &json::write(value)?])?;
        Ok(())
    }

    pub fn update<T: Slot, R>(&mut self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut value = get(self.db)?;
        let returned = change(&mut value);
        self.set(&value)?;
        Ok(returned)
    }
}
