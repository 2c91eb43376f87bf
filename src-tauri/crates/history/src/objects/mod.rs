//! The file content that one session holds in the [pool](pool).

mod migration;
mod pool;
mod shelf;
mod staged;

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Seek, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;
use pidesk_confined::{Place, if_present};
use rusqlite::Connection;

use self::pool::{Form, Pool, SAVING, drafts_of, file_of};
pub(crate) use self::staged::Staged;
pub use self::{pool::release, shelf::Shelf};
use crate::{
    error::{Attempt, Result},
    node::{Hash, Node},
};

pub(crate) const INLINE_LIMIT: u64 = 1 << 20;

pub(crate) struct Objects {
    shelf: Shelf,
    pool: Mutex<Option<Pool>>,
    has_tidied: AtomicBool,
    draft_name: String,
}

impl Objects {
    pub fn new(shelf: Shelf) -> Self {
        let session = Hash::of(shelf.own.as_os_str().as_encoded_bytes()).to_string();
        let draft_name = format!(".pidesk-{}.tmp", &session[..12]);
        Self { shelf, pool: Mutex::new(None), has_tidied: false.into(), draft_name }
    }

    /// Of content that is being written out. It is the same after a crash, and differs between
    /// sessions that share a project.
    pub fn draft_name(&self) -> &OsStr {
        self.draft_name.as_ref()
    }

    /// Called by the session's owner before it stores anything. Removes what a crash left.
    pub fn open_for_writing(&self) -> Result<()> {
        if !self.has_tidied.load(Relaxed) {
            self.with_pool(Pool::remove_unindexed_files)?;
            if_present(fs::remove_dir_all(drafts_of(&self.shelf.pool, &self.shelf.session)))
                .attempting(SAVING)?;
            self.has_tidied.store(true, Relaxed);
        }
        Ok(())
    }

    fn with_pool<T>(&self, work: impl FnOnce(&mut Pool) -> Result<T>) -> Result<T> {
        match &mut *self.pool.lock() {
            Some(pool) => work(pool),
            closed => {
                let mut pool = Pool::open(&self.shelf.pool)?;
                migration::migrate(&self.shelf, &mut pool)?;
                work(closed.insert(pool))
            }
        }
    }

    /// `query` also gets the session's name.
    fn ask<T>(&self, query: impl FnOnce(&Connection, &str) -> rusqlite::Result<T>) -> Result<T> {
        self.with_pool(|pool| Ok(query(&pool.index, &self.shelf.session)?))
    }

    /// Reads at most `size` bytes, so that a file that keeps growing cannot hold it up.
    /// `None` if the file cannot be read.
    pub fn stage(&self, mut file: File, size: u64) -> Result<Option<Staged>> {
        if size <= INLINE_LIMIT {
            let mut bytes = Vec::with_capacity(size as usize);
            return file
                .take(size)
                .read_to_end(&mut bytes)
                .ok()
                .map(|_| Staged::inline(&bytes))
                .transpose();
        }
        if let Some(known) = self.recognise(&file, size)? {
            return Ok(Some(known));
        }
        let drafts = drafts_of(&self.shelf.pool, &self.shelf.session);
        file.rewind()
            .and_then(|()| Staged::large(&file, size, &drafts))
            .map(Some)
            .attempting(SAVING)
    }

    /// Finds a file's content among what the session holds, without storing anything.
    pub fn recognise(&self, file: &File, size: u64) -> Result<Option<Staged>> {
        let query = "SELECT 1 FROM holds WHERE session = ? AND protected IN (0, 1) AND size = ?";
        if !self.ask(|index, session| index.prepare_cached(query)?.exists((session, size)))? {
            return Ok(None);
        }
        let Ok((hash, size)) = Hash::of_copy(file.take(size), io::sink()) else { return Ok(None) };
        Ok(self.contains(hash)?.then(|| Staged::stored(hash, size)))
    }

    /// When this returns, the content survives a power cut.
    pub fn commit<'a>(
        &self,
        staged: impl IntoIterator<Item = &'a Staged>,
        protected: bool,
    ) -> Result<()> {
        let (Shelf { pool: folder, session, .. }, staged) =
            (&self.shelf, staged.into_iter().map(|it| (it, protected)));
        self.with_pool(|pool| pool.write(|index| staged::store(index, folder, session, staged)))
    }

    /// Holds content that another session holds, as protected.
    pub fn adopt<'a>(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Result<()> {
        let stored = |node: &Node| Some(Staged::stored(node.object()?, node.size()));
        self.commit(&Vec::from_iter(nodes.into_iter().filter_map(stored)), true)
    }

    /// Takes content out of the budget's reach for good.
    pub fn protect<'a>(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Result<()> {
        let update = "UPDATE holds SET protected = 1
            WHERE content = (SELECT id FROM content WHERE hash = ?) AND session = ? AND +protected = 0";
        self.with_pool(|pool| {
            pool.write(|index| {
                for hash in nodes.into_iter().filter_map(Node::object) {
                    index.prepare_cached(update)?.execute((hash.0, &self.shelf.session))?;
                }
                Ok(())
            })
        })
    }

    pub fn contains(&self, hash: Hash) -> Result<bool> {
        let query =
            "SELECT 1 FROM content CROSS JOIN holds ON content = id WHERE hash = ? AND session = ?";
        self.ask(|index, session| index.prepare_cached(query)?.exists((hash.0, session)))
    }

    pub fn is_evicted(&self, node: &Node) -> Result<bool> {
        node.object().map_or(Ok(false), |hash| self.contains(hash).map(|found| !found))
    }

    fn read(&self, hash: Hash) -> io::Result<Option<Box<dyn Read>>> {
        self.with_pool(|pool| Ok(pool.read(hash))).map_err(io::Error::other)?
    }

    pub fn copy_to(&self, hash: Hash, to: &mut dyn Write) -> io::Result<()> {
        let content = Intact(self.read(hash)?.ok_or_else(damaged)?);
        let (copied, _) = Hash::of_copy(content, to)?;
        if copied == hash { Ok(()) } else { Err(damaged()) }
    }

    /// Makes a file of it at `place`, which is free: a clone, if it is stored as one.
    pub fn create_file(&self, hash: Hash, size: u64, place: &Place) -> io::Result<File> {
        let (folder, name) = place.parts();
        let plain = || File::open(file_of(&self.shelf.pool, hash, Form::Plain));
        if size > INLINE_LIMIT
            && plain().and_then(|it| reflink_copy::reflink_file_to_dir(&it, folder, name)).is_ok()
        {
            let clone = place.open_to_change()?;
            let (cloned, _) = Hash::of_copy(&clone, io::sink())?;
            return if cloned == hash { Ok(clone) } else { Err(damaged()) };
        }
        let mut file = place.create_file()?;
        self.copy_to(hash, &mut file).map(|()| file)
    }

    /// At most `length` bytes, and none of content that is not stored.
    pub fn start(&self, hash: Hash, length: usize) -> Result<Vec<u8>> {
        let (mut found, content) = (Vec::new(), self.with_pool(|pool| Ok(pool.read(hash)))?);
        let read = content
            .ok()
            .flatten()
            .and_then(|it| it.take(length as u64).read_to_end(&mut found).ok());
        Ok(read.map(|_| found).unwrap_or_default())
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

    /// On disk, with what other sessions hold too.
    pub fn stored_bytes(&self) -> Result<u64> {
        let query = "SELECT coalesce(sum(stored), 0) FROM holds CROSS JOIN content ON content = id WHERE session = ?";
        self.ask(|index, session| index.query_row(query, [session], |row| row.get(0)))
    }

    pub fn unprotected_bytes(&self) -> Result<u64> {
        let query = "SELECT coalesce(sum(size), 0) FROM holds WHERE session = ? AND protected = 0";
        self.ask(|index, session| {
            index.prepare_cached(query)?.query_row([session], |row| row.get(0))
        })
    }

    /// What the budget counts, with sizes.
    pub fn unprotected(&self) -> Result<Vec<(Hash, u64)>> {
        let query = "SELECT hash, size FROM holds CROSS JOIN content ON content = id WHERE session = ? AND protected = 0";
        self.ask(|index, session| {
            index
                .prepare_cached(query)?
                .query_map([session], |row| Ok((Hash(row.get(0)?), row.get(1)?)))?
                .collect()
        })
    }

    pub fn evict(&self, hashes: &HashSet<Hash>) -> Result<()> {
        let ids: Vec<i64> = self.ask(|index, _| {
            let mut id = index.prepare_cached("SELECT id FROM content WHERE hash = ?")?;
            hashes.iter().map(|hash| id.query_row([hash.0], |row| row.get(0))).collect()
        })?;
        self.with_pool(|pool| pool.release(&self.shelf.session, &ids))
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "its saved content is damaged")
}

/// Tells a failure to read from a failure to write.
struct Intact(Box<dyn Read>);

impl Read for Intact {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|_| damaged())
    }
}
