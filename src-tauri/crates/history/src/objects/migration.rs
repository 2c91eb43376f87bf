//! Moving what a session of format 4 or earlier saved in a folder of its own into the pool.

use std::{
    fs::{self, File},
    path::Path,
};

use pidesk_confined::if_present;
use rusqlite::Connection;

use super::{
    pool::{Pool, SAVING, drafts_of},
    shelf::Shelf,
    staged::{Staged, store},
};
use crate::{
    error::{Attempt, Result},
    node::Hash,
};

const BATCH_BYTES: u64 = 32 << 20;

/// The old folder goes only once the pool has all of it, so one that is cut short is done again.
pub(super) fn migrate(shelf: &Shelf, pool: &mut Pool) -> Result<()> {
    let index = shelf.own.join("index.db");
    if !shelf.own.exists() {
        return Ok(());
    }
    // Also a process that only reads the session may be the first.
    let turn = File::create(shelf.pool.join("migration-lock")).attempting(SAVING)?;
    turn.lock().attempting(SAVING)?;
    if index.exists() {
        copy_all(&index, shelf, pool)?;
        fs::remove_file(index).attempting(SAVING)?;
    }
    if_present(fs::remove_dir_all(&shelf.own)).map(drop).attempting(SAVING)
}

fn copy_all(index: &Path, shelf: &Shelf, pool: &mut Pool) -> Result<()> {
    let old = Connection::open(index)?;
    if !old.table_exists(None::<&str>, "inline")? {
        return Ok(());
    }
    let mut query = old
        .prepare("SELECT hash, size, protected, bytes FROM objects LEFT JOIN inline USING (id)")?;
    let (mut rows, mut batch, mut held) = (query.query([])?, Vec::new(), 0);
    let mut save = |batch: &mut Vec<(Staged, bool)>| {
        let all = std::mem::take(batch);
        pool.write(|index| {
            store(
                index,
                &shelf.pool,
                &shelf.session,
                all.iter().map(|(it, protected)| (it, *protected)),
            )
        })
    };
    while let Some(row) = rows.next()? {
        let (hash, size) = (Hash(row.get(0)?), row.get(1)?);
        let staged = match row.get::<_, Option<Vec<u8>>>(3)? {
            Some(bytes) => Some(Staged::inline(&bytes)?),
            None => if_present(File::open(shelf.own.join(hash.to_string())))
                .and_then(|file| {
                    file.map(|it| Staged::large(&it, size, &drafts_of(&shelf.pool, &shelf.session)))
                        .transpose()
                })
                .attempting(SAVING)?,
        };
        // What was damaged is still known, and is reported as damaged when it is needed.
        batch.push((
            staged.filter(|it| it.hash == hash).unwrap_or(Staged::stored(hash, size)),
            row.get(2)?,
        ));
        held += size;
        if held > BATCH_BYTES {
            held = save(&mut batch).map(|()| 0)?;
        }
    }
    save(&mut batch)
}
