//! The connection to one `session.db`, shared by every crate that keeps tables in it.

use std::{path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::StoreError;

/// Step N takes a store from format N to N + 1. Released steps never change.
const MIGRATIONS: &[&[&str]] = &[
    &[
        include_str!("schema/record.sql"),
        include_str!("schema/history.sql"),
        include_str!("schema/board.sql"),
    ],
    &[include_str!("schema/unpriced_calls.sql")],
    &[include_str!("schema/apply.sql")],
    &[include_str!("schema/board_looks.sql")],
    // Saved content moves out of the session's folder, where an earlier version would look for it.
    &[],
];

pub const FORMAT_VERSION: u32 = MIGRATIONS.len() as u32;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Db(Arc<Mutex<Connection>>);

impl Db {
    /// Creates the file if it is missing, and brings it to the current format.
    pub fn create(path: &Path) -> Result<Self, StoreError> {
        Self::connect(path, OpenFlags::default())
    }

    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // SQLite takes an empty file for a new database, which would hide the loss.
        if path.metadata().is_ok_and(|file| file.len() == 0) || !path.try_exists()? {
            return Err(StoreError::Damaged(format!("{} is missing or empty", path.display())));
        }
        Self::connect(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self, StoreError> {
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Checked before any pragma that writes, so that a newer store stays untouched.
        let version = format_version(&connection)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;",
        )?;
        let db = Self(Arc::new(Mutex::new(connection)));
        if version < FORMAT_VERSION {
            db.write(migrate)?;
        }
        Ok(db)
    }

    pub fn read<T, E>(&self, query: impl FnOnce(&Connection) -> Result<T, E>) -> Result<T, E> {
        query(&self.0.lock())
    }

    /// One durable transaction: committed on `Ok`, rolled back on `Err`.
    pub fn write<T, E: From<rusqlite::Error>>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut connection = self.0.lock();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = change(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }
}

fn format_version(connection: &Connection) -> Result<u32, StoreError> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found if found > FORMAT_VERSION => {
            Err(StoreError::NewerFormat { found, newest: FORMAT_VERSION })
        }
        found => Ok(found),
    }
}

fn migrate(transaction: &Transaction) -> Result<(), StoreError> {
    // Read again under the write lock: another process may have migrated meanwhile.
    let version = format_version(transaction)?;
    for script in MIGRATIONS[version as usize..].iter().copied().flatten() {
        transaction.execute_batch(script)?;
    }
    Ok(transaction.pragma_update(None, "user_version", FORMAT_VERSION)?)
}
