//! File content, stored once by SHA-256.
//!
//! Small content lives in a SQLite file of its own, so that thousands of files cost one sync on
//! every OS and the session's connection stays free. Large content is a file named by its hash.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use pidesk_confined::{if_present, open_root, sync_folder};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Transaction, params};

use crate::{
    error::{Attempt, Result},
    node::{Hash, Node},
};

pub(crate) const INLINE_LIMIT: u64 = 1 << 20;
const INDEX_FILE: &str = "index.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const SAVING: &str = "save a file's content";

const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304;
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    CREATE TABLE IF NOT EXISTS objects (
        id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, protected INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS objects_by_size ON objects (protected, size);
    CREATE TABLE IF NOT EXISTS inline (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);";

pub(crate) struct Objects {
    folder: PathBuf,
    index: Mutex<Option<Index>>,
    drafts: AtomicU64,
    draft_name: String,
}

struct Index {
    connection: Connection,
    writable: bool,
}

/// Content that has been read but is not yet in the index.
pub(crate) struct Staged {
    pub hash: Hash,
    pub size: u64,
    inline: Option<Vec<u8>>,
}

impl Objects {
    pub fn new(folder: PathBuf) -> Self {
        let session = Hash::of(folder.as_os_str().as_encoded_bytes()).to_string();
        let draft_name = format!(".pidesk-{}.tmp", &session[..12]);
        Self { folder, index: Mutex::new(None), drafts: AtomicU64::new(0), draft_name }
    }

    /// Of content that is being written out. It is the same after a crash, and differs between
    /// sessions that share a project.
    pub fn draft_name(&self) -> &OsStr {
        self.draft_name.as_ref()
    }

    /// Called by the session's owner before it stores anything. Until then nothing is written.
    pub fn open_for_writing(&self) -> Result<()> {
        let mut index = self.index.lock();
        if index.as_ref().is_some_and(|index| index.writable) {
            return Ok(());
        }
        fs::create_dir_all(&self.folder).attempting(SAVING)?;
        let connection = Connection::open(self.folder.join(INDEX_FILE))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(SCHEMA)?;
        *index = Some(Index { connection, writable: true });
        drop(index);
        self.remove_unindexed_files()
    }

    fn with_index<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut index = self.index.lock();
        let index = match &mut *index {
            Some(index) => index,
            closed => {
                let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
                let connection = Connection::open_with_flags(self.folder.join(INDEX_FILE), flags)?;
                connection.busy_timeout(BUSY_TIMEOUT)?;
                connection.pragma_update(None, "query_only", true)?;
                closed.insert(Index { connection, writable: false })
            }
        };
        Ok(work(&mut index.connection)?)
    }

    fn write(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<()> {
        self.open_for_writing()?;
        self.with_index(|connection| {
            let transaction = connection.transaction()?;
            change(&transaction)?;
            transaction.commit()
        })
    }

    /// Reads at most `size` bytes, so that a file that keeps growing cannot hold it up.
    /// `None` if the file cannot be read.
    pub fn stage(&self, mut file: File, size: u64) -> Result<Option<Staged>> {
        if size <= INLINE_LIMIT {
            let mut bytes = Vec::with_capacity(size as usize);
            return Ok(file.take(size).read_to_end(&mut bytes).ok().map(|_| Staged::inline(bytes)));
        }
        if let Some(known) = self.recognise(&file, size)? {
            return Ok(Some(known));
        }
        file.rewind().attempting(SAVING)?;
        self.stage_large(|draft| {
            let cloned = reflink_copy::reflink_file(&file, draft).is_ok();
            if cloned { Ok(()) } else { io::copy(&mut (&file).take(size), draft).map(drop) }
        })
        .map(Some)
    }

    /// Finds a file's content among what is already stored, without storing anything.
    pub fn recognise(&self, file: &File, size: u64) -> Result<Option<Staged>> {
        let query = "SELECT 1 FROM objects WHERE protected IN (0, 1) AND size = ?";
        if !self.with_index(|index| index.prepare_cached(query)?.exists([size as i64]))? {
            return Ok(None);
        }
        let Ok((hash, size)) = Hash::of_copy(file.take(size), io::sink()) else { return Ok(None) };
        Ok(self.contains(hash)?.then_some(Staged { hash, size, inline: None }))
    }

    /// Hashes the copy, not its source, which may be changing.
    fn stage_large(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Staged> {
        let path =
            self.folder.join(format!("draft-{}", self.drafts.fetch_add(1, Ordering::Relaxed)));
        let saved = (|| {
            let mut draft = File::options().read(true).write(true).create_new(true).open(&path)?;
            fill(&mut draft)?;
            draft.rewind()?;
            let (hash, size) = Hash::of_copy(&draft, io::sink())?;
            draft.sync_all()?;
            drop(draft);
            fs::rename(&path, self.folder.join(hash.to_string()))?;
            Ok(Staged { hash, size, inline: None })
        })();
        if saved.is_err() {
            // Gives the space back at once on a full disk; otherwise the next sweep would.
            let _ = fs::remove_file(&path);
        }
        saved.attempting(SAVING)
    }

    /// When this returns, the content survives a power cut.
    pub fn commit<'a>(
        &self,
        staged: impl IntoIterator<Item = &'a Staged>,
        protected: bool,
    ) -> Result<()> {
        let staged: Vec<_> = staged.into_iter().collect();
        if staged.iter().any(|content| content.inline.is_none()) {
            open_root(&self.folder).and_then(|folder| sync_folder(&folder)).attempting(SAVING)?;
        }
        self.write(|index| {
            let mut add =
                index.prepare_cached("INSERT OR IGNORE INTO objects VALUES (NULL, ?, ?, ?)")?;
            let mut fill = index.prepare_cached("INSERT INTO inline VALUES (?, ?)")?;
            for content in staged {
                if add.execute(params![content.hash.0, content.size as i64, protected])? == 0 {
                    if protected {
                        protect(index, content.hash)?;
                    }
                } else if let Some(bytes) = &content.inline {
                    fill.execute(params![index.last_insert_rowid(), bytes])?;
                }
            }
            Ok(())
        })
    }

    /// Copies content from another session, as protected.
    pub fn adopt<'a>(
        &self,
        source: &Self,
        nodes: impl IntoIterator<Item = &'a Node>,
    ) -> Result<()> {
        let mut staged = Vec::new();
        for node in nodes {
            match node.object() {
                Some(hash) if self.contains(hash)? => {}
                Some(_) if node.size() <= INLINE_LIMIT => {
                    staged.push(Staged::inline(source.content(node)?))
                }
                Some(hash) => staged.push(self.stage_large(|draft| source.copy_to(hash, draft))?),
                None => {}
            }
        }
        self.commit(&staged, true)
    }

    /// Takes content out of the budget's reach for good.
    pub fn protect<'a>(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Result<()> {
        self.write(|index| {
            nodes.into_iter().filter_map(Node::object).try_for_each(|hash| protect(index, hash))
        })
    }

    pub fn contains(&self, hash: Hash) -> Result<bool> {
        self.with_index(|index| {
            index.prepare_cached("SELECT 1 FROM objects WHERE hash = ?")?.exists([hash.0])
        })
    }

    pub fn is_evicted(&self, node: &Node) -> Result<bool> {
        node.object().map_or(Ok(false), |hash| self.contains(hash).map(|found| !found))
    }

    pub fn copy_to(&self, hash: Hash, to: &mut dyn Write) -> io::Result<()> {
        let query = "SELECT bytes FROM objects JOIN inline USING (id) WHERE hash = ?";
        let inline: Option<Vec<u8>> = self
            .with_index(|index| {
                index.prepare_cached(query)?.query_row([hash.0], |row| row.get(0)).optional()
            })
            .map_err(io::Error::other)?;
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, "its saved content is damaged");
        let (copied, _) = match inline {
            Some(bytes) => Hash::of_copy(&bytes[..], to)?,
            None => {
                let file = if_present(File::open(self.folder.join(hash.to_string())))?;
                Hash::of_copy(file.ok_or_else(damaged)?, to)?
            }
        };
        if copied == hash { Ok(()) } else { Err(damaged()) }
    }

    /// At most `length` bytes, and none of content that is not stored.
    pub fn start(&self, hash: Hash, length: usize) -> Result<Vec<u8>> {
        let query = "SELECT substr(bytes, 1, ?) FROM objects JOIN inline USING (id) WHERE hash = ?";
        let inline: Option<Option<Vec<u8>>> = self.with_index(|index| {
            index
                .prepare_cached(query)?
                .query_row(params![length, hash.0], |row| row.get(0))
                .optional()
        })?;
        let of_file = || {
            let (mut found, file) = (Vec::new(), File::open(self.folder.join(hash.to_string())));
            file.and_then(|file| file.take(length as u64).read_to_end(&mut found))
                .ok()
                .map(|_| found)
        };
        Ok(inline.unwrap_or_else(of_file).unwrap_or_default())
    }

    /// A file's bytes or a link's target.
    pub fn content(&self, node: &Node) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_content(node, &mut bytes)?;
        Ok(bytes)
    }

    pub fn copy_content(&self, node: &Node, to: &mut dyn Write) -> Result<()> {
        match node {
            Node::File { hash, .. } => self.copy_to(*hash, to),
            Node::Link { target } => to.write_all(target),
            Node::Folder { .. } | Node::Uncovered { .. } => Ok(()),
        }
        .attempting("read saved content")
    }

    pub fn unprotected_bytes(&self) -> Result<u64> {
        let query = "SELECT coalesce(sum(size), 0) FROM objects WHERE protected = 0";
        self.with_index(|index| {
            index.prepare_cached(query)?.query_row([], |row| row.get::<_, i64>(0))
        })
        .map(|bytes| bytes as u64)
    }

    /// What the budget counts, with sizes.
    pub fn unprotected(&self) -> Result<Vec<(Hash, u64)>> {
        self.with_index(|index| {
            let mut query =
                index.prepare_cached("SELECT hash, size FROM objects WHERE protected = 0")?;
            query
                .query_map([], |row| Ok((Hash(row.get(0)?), row.get::<_, i64>(1)? as u64)))?
                .collect()
        })
    }

    pub fn evict(&self, hashes: &HashSet<Hash>) -> Result<()> {
        self.write(|index| {
            for hash in hashes {
                index.execute(
                    "DELETE FROM inline WHERE id = (SELECT id FROM objects WHERE hash = ?)",
                    [hash.0],
                )?;
                index.execute("DELETE FROM objects WHERE hash = ?", [hash.0])?;
            }
            Ok(())
        })?;
        self.remove_unindexed_files()
    }

    /// Evicted content, and drafts that a crash left.
    fn remove_unindexed_files(&self) -> Result<()> {
        const TIDYING: &str = "remove unused content";
        for entry in fs::read_dir(&self.folder).attempting(TIDYING)? {
            let entry = entry.attempting(TIDYING)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_draft = name.starts_with("draft-");
            if Hash::try_from(name)
                .map_or(Ok(is_draft), |hash| self.contains(hash).map(|found| !found))?
            {
                fs::remove_file(entry.path()).attempting(TIDYING)?;
            }
        }
        Ok(())
    }
}

fn protect(index: &Connection, hash: Hash) -> rusqlite::Result<()> {
    let update = "UPDATE objects SET protected = 1 WHERE hash = ? AND protected = 0";
    index.prepare_cached(update)?.execute([hash.0]).map(drop)
}

impl Staged {
    pub fn inline(bytes: Vec<u8>) -> Self {
        Self { hash: Hash::of(&bytes), size: bytes.len() as u64, inline: Some(bytes) }
    }

    pub fn node(&self, mode: u32) -> Node {
        Node::File { mode, size: self.size, hash: self.hash }
    }
}
