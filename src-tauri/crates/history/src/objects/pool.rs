//! The content of all sessions' checkpoints, each stored once by its SHA-256.
//!
//! Small content lives in a SQLite file, so that thousands of files cost one sync on every OS. Large
//! content is a file named by its hash. Content goes when no session holds it. Files come and go only
//! under the database's write lock, so that no process removes what another has just stored.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use pidesk_confined::if_present;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use crate::{
    error::{Attempt, Result},
    node::Hash,
};

const INDEX_FILE: &str = "index.db";
const DRAFTS: &str = "drafts";
/// Another session may be saving a whole project.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const SAVING: &str = "save a file's content";

const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS content (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, stored INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS inline (id INTEGER PRIMARY KEY, compressed BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS holds (
        content INTEGER NOT NULL, session TEXT NOT NULL, size INTEGER NOT NULL, protected INTEGER NOT NULL,
        PRIMARY KEY (content, session)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS holds_by_size ON holds (session, protected, size);
    PRAGMA user_version = 1;";

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A clone of a workspace's file, which takes no room while that stays the same.
    Plain,
    Compressed,
}

pub(super) struct Pool {
    folder: PathBuf,
    pub index: Connection,
}

impl Pool {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).attempting(SAVING)?;
        // SQLite does not wait for another process that is making the same file.
        let turn = File::create(folder.join("lock")).attempting(SAVING)?;
        turn.lock().attempting(SAVING)?;
        let index = Connection::open(folder.join(INDEX_FILE))?;
        index.busy_timeout(BUSY_TIMEOUT)?;
        index.execute_batch(
            "PRAGMA journal_size_limit = 4194304; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        if index.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
            index.execute_batch(SCHEMA)?;
        }
        Ok(Self { folder: folder.to_owned(), index })
    }

    pub fn write<T>(&mut self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let transaction = self.index.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let changed = change(&transaction)?;
        Ok(transaction.commit().map(|()| changed)?)
    }

    /// `None` if it is not stored.
    pub fn read(&self, hash: Hash) -> io::Result<Option<Box<dyn Read>>> {
        let query = "SELECT compressed FROM content JOIN inline USING (id) WHERE hash = ?";
        let inline = self
            .index
            .prepare_cached(query)
            .and_then(|mut it| it.query_row([hash.0], |row| row.get(0)));
        let inline: Option<Vec<u8>> = inline.optional().map_err(io::Error::other)?;
        let open = |form| if_present(File::open(file_of(&self.folder, hash, form)));
        Ok(Some(match inline {
            Some(bytes) => Box::new(zstd::Decoder::with_buffer(io::Cursor::new(bytes))?),
            None => match (open(Form::Plain)?, open(Form::Compressed)?) {
                (_, Some(file)) => Box::new(zstd::Decoder::new(file)?),
                (Some(file), None) => Box::new(file),
                (None, None) => return Ok(None),
            },
        }))
    }

    /// Lets go of these contents for `session`, and removes those that nobody else holds.
    pub fn release(&mut self, session: &str, contents: &[i64]) -> Result<()> {
        self.write(|index| {
            for id in contents {
                index
                    .prepare_cached("DELETE FROM holds WHERE content = ? AND session = ?")?
                    .execute((id, session))?;
                if !index.prepare_cached("SELECT 1 FROM holds WHERE content = ?")?.exists([id])? {
                    index.prepare_cached("DELETE FROM inline WHERE id = ?")?.execute([id])?;
                    index.prepare_cached("DELETE FROM content WHERE id = ?")?.execute([id])?;
                }
            }
            Ok(())
        })?;
        self.remove_unindexed_files()
    }

    /// Content that was released, or that a crash left.
    pub fn remove_unindexed_files(&mut self) -> Result<()> {
        const TIDYING: &str = "remove unused content";
        let folder = self.folder.clone();
        self.write(|index| {
            for entry in fs::read_dir(folder).attempting(TIDYING)? {
                let path = entry.attempting(TIDYING)?.path();
                let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                if let Ok(hash) = Hash::try_from(stem)
                    && !index
                        .prepare_cached("SELECT 1 FROM content WHERE hash = ?")?
                        .exists([hash.0])?
                {
                    fs::remove_file(path).attempting(TIDYING)?;
                }
            }
            Ok(())
        })
    }
}

pub(super) fn file_of(folder: &Path, hash: Hash, form: Form) -> PathBuf {
    folder.join(match form {
        Form::Plain => hash.to_string(),
        Form::Compressed => format!("{hash}.zst"),
    })
}

/// Where a session writes large content before it is stored.
pub(super) fn drafts_of(folder: &Path, session: &str) -> PathBuf {
    folder.join(DRAFTS).join(session)
}

/// Lets go of all that the sessions which are `gone` held in the pool at `folder`.
pub fn release(folder: &Path, gone: impl Fn(&str) -> bool) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let mut pool = Pool::open(folder)?;
    let drafts = fs::read_dir(folder.join(DRAFTS)).into_iter().flatten().flatten();
    for left in drafts.filter(|it| it.file_name().to_str().is_some_and(&gone)) {
        fs::remove_dir_all(left.path()).attempting("remove unused content")?;
    }
    let sessions: Vec<String> = (pool.index.prepare("SELECT DISTINCT session FROM holds")?)
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    for session in sessions.iter().filter(|session| gone(session)) {
        let held: Vec<i64> = (pool.index.prepare("SELECT content FROM holds WHERE session = ?")?)
            .query_map([session], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        pool.release(session, &held)?;
    }
    Ok(())
}
