//! One SQLite file per session: the hash-chained entries, and the tables kept beside them.

pub mod chain;
mod commit;
mod db;
mod entries;
mod error;
mod gates;
mod inbox;
mod json;
mod ledger;
mod owner;
mod slots;
mod snapshot;
mod stream;

use std::path::{Path, PathBuf};

pub use commit::Commit;
pub use db::{Db, FORMAT_VERSION};
pub use error::StoreError;
pub use inbox::JobId;
pub use json::{MAX_BYTES as MAX_ENTRY_BYTES, nesting};
pub use owner::OwnerLock;
pub use slots::Slot;
pub use stream::Channel;

pub type Result<T> = std::result::Result<T, StoreError>;

const FILE_NAME: &str = "session.db";

#[derive(Clone)]
pub struct Store {
    db: Db,
    folder: PathBuf,
}

impl Store {
    pub fn create(folder: &Path) -> Result<Self> {
        Ok(Self { db: Db::create(&folder.join(FILE_NAME))?, folder: folder.to_owned() })
    }

    /// One that SQLite keeps in a file without a name, and that goes with this process.
    pub fn scratch() -> Result<Self> {
        Ok(Self { db: Db::create(Path::new(""))?, folder: PathBuf::new() })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { db: Db::open(&folder.join(FILE_NAME))?, folder: folder.to_owned() })
    }

    /// The connection, for crates that keep tables of their own in this store.
    pub fn db(&self) -> Db {
        self.db.clone()
    }

    /// Everything that `change` does becomes durable together, or none of it does.
    pub fn commit<T>(&self, change: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
        self.db.write(|transaction| change(&mut Commit::new(transaction)))
    }

    /// Like [`Self::commit`], for a change that can fail in ways of its own.
    pub fn try_commit<T, E: From<StoreError>>(
        &self,
        change: impl FnOnce(&mut Commit) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        enum Failure<E> {
            Store(rusqlite::Error),
            Change(E),
        }
        impl<E> From<rusqlite::Error> for Failure<E> {
            fn from(error: rusqlite::Error) -> Self {
                Self::Store(error)
            }
        }
        let changed = self.db.write(|db| change(&mut Commit::new(db)).map_err(Failure::Change));
        changed.map_err(|failure| match failure {
            Failure::Store(error) => StoreError::from(error).into(),
            Failure::Change(error) => error,
        })
    }

    /// Changes whenever another process commits.
    pub fn data_version(&self) -> Result<i64> {
        Ok(self.db.read(|db| db.pragma_query_value(None, "data_version", |row| row.get(0)))?)
    }
}

/// The time as entries and rows hold it: RFC 3339 in UTC, to the millisecond.
fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
