//! Content that has been read and compressed, and is about to be stored.

use std::{
    cell::RefCell,
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use pidesk_confined::{if_present, open_root, sync_folder};
use rusqlite::{OptionalExtension, Transaction, params};
use tempfile::TempPath;

use super::pool::{Form, SAVING, file_of};
use crate::{
    error::{Attempt, Result},
    node::{Hash, Node},
};

/// About as fast as content is hashed.
const LEVEL: i32 = 1;

pub(crate) struct Staged {
    pub hash: Hash,
    pub size: u64,
    body: Body,
}

enum Body {
    /// The pool has it, or all there is to know of it.
    Stored,
    Inline(Vec<u8>),
    Draft(TempPath, Form),
}

impl Staged {
    pub(super) fn stored(hash: Hash, size: u64) -> Self {
        Self { hash, size, body: Body::Stored }
    }

    pub fn inline(bytes: &[u8]) -> Result<Self> {
        thread_local! {
            // Making one takes longer than compressing a small file.
            static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
        }
        let compressed = COMPRESSOR
            .with_borrow_mut(|it| it.set_compression_level(LEVEL).and(it.compress(bytes)));
        let body = Body::Inline(compressed.attempting(SAVING)?);
        Ok(Self { hash: Hash::of(bytes), size: bytes.len() as u64, body })
    }

    /// Clones it where the disk can. Either way it hashes what is kept, as `file` may be changing.
    pub(super) fn large(file: &File, size: u64, drafts: &Path) -> io::Result<Self> {
        fs::create_dir_all(drafts)?;
        let path = TempPath::try_from_path(drafts.join(uuid::Uuid::new_v4().simple().to_string()))?;
        let (draft, (hash, size), form) = if reflink_copy::reflink_file_to_path(file, &path).is_ok()
        {
            let clone = File::open(&path)?;
            pidesk_confined::set_mode(&clone, 0o600).ok();
            let hashed = Hash::of_copy(&clone, io::sink())?;
            (File::options().write(true).open(&path)?, hashed, Form::Plain)
        } else {
            let mut compressing = zstd::Encoder::new(File::create_new(&path)?, LEVEL)?;
            let hashed = Hash::of_copy(
                io::BufReader::with_capacity(1 << 17, file.take(size)),
                &mut compressing,
            )?;
            (compressing.finish()?, hashed, Form::Compressed)
        };
        draft.sync_all()?;
        Ok(Self { hash, size, body: Body::Draft(path, form) })
    }

    pub fn node(&self, mode: u32) -> Node {
        Node::File { mode, size: self.size, hash: self.hash }
    }
}

/// What the pool has already is replaced, so that damage to it never reaches another session.
pub(super) fn store<'a>(
    index: &Transaction,
    pool: &Path,
    session: &str,
    staged: impl IntoIterator<Item = (&'a Staged, bool)>,
) -> Result<()> {
    let mut has_moved_files = false;
    for (Staged { hash, size, body }, protected) in staged {
        let stored = match body {
            Body::Stored => 0,
            Body::Inline(compressed) => compressed.len() as u64,
            Body::Draft(draft, form) => {
                has_moved_files = true;
                move_in(draft, pool, *hash, *form).attempting(SAVING)?
            }
        };
        let known = index
            .prepare_cached("SELECT id FROM content WHERE hash = ?")?
            .query_row([hash.0], |row| row.get(0));
        let id: i64 = match known.optional()? {
            Some(id) => id,
            None => index
                .prepare_cached("INSERT INTO content VALUES (NULL, ?, ?)")?
                .insert((hash.0, stored))?,
        };
        if let Body::Inline(compressed) = body {
            let fill = "INSERT INTO inline VALUES (?1, ?2) ON CONFLICT DO UPDATE SET compressed = ?2 WHERE compressed != ?2";
            index.prepare_cached(fill)?.execute((id, compressed))?;
        }
        let hold = "INSERT INTO holds VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET protected = 1 WHERE ?4 > protected";
        index.prepare_cached(hold)?.execute(params![id, session, size, protected])?;
    }
    if has_moved_files {
        open_root(pool).and_then(|folder| sync_folder(&folder)).attempting(SAVING)?;
    }
    Ok(())
}

/// Gives its size on disk. A reader always finds one form or the other.
fn move_in(draft: &Path, pool: &Path, hash: Hash, form: Form) -> io::Result<u64> {
    let (size, other) = (
        fs::metadata(draft)?.len(),
        match form {
            Form::Plain => Form::Compressed,
            Form::Compressed => Form::Plain,
        },
    );
    fs::rename(draft, file_of(pool, hash, form))?;
    if_present(fs::remove_file(file_of(pool, hash, other))).map(|_| size)
}
