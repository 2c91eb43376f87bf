//! Work that was acknowledged and waits its turn.

use pidesk_record::{entry::Seq, pending::Job};
use rusqlite::{Connection, OptionalExtension};

use crate::{Db, Result, json};

/// Never reused within a session.
pub type JobId = u64;

pub struct Inbox<'a> {
    pub(crate) db: &'a Db,
}

impl Inbox<'_> {
    /// The entry after which the ask with this request id began, if there was such an ask.
    pub fn request_start(&self, id: &str) -> Result<Option<Seq>> {
        Ok(self.db.read(|db| {
            db.prepare_cached("SELECT after_seq FROM request_ids WHERE id = ?1")?
                .query_row([id], |row| row.get(0))
                .optional()
        })?)
    }

    /// Oldest first.
    pub fn jobs(&self) -> Result<Vec<(JobId, Job)>> {
        self.db.read(|db| {
            db.prepare_cached("SELECT id, job FROM inbox ORDER BY id")?
                .query_and_then([], |row| {
                    Ok((row.get(0)?, json::read(&row.get::<_, String>(1)?)?))
                })?
                .collect()
        })
    }
}

pub(crate) fn claim_request_id(db: &Connection, id: &str) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO request_ids SELECT ?1, coalesce(max(seq), 0) FROM entries";
    Ok(db.prepare_cached(sql)?.execute([id])? == 1)
}

pub(crate) fn enqueue(db: &Connection, job: &Job) -> Result<()> {
    db.prepare_cached("INSERT INTO inbox (job) VALUES (?1)")?.execute([json::write(job)?])?;
    Ok(())
}

pub(crate) fn dequeue(db: &Connection, id: JobId) -> Result<bool> {
    Ok(db.prepare_cached("DELETE FROM inbox WHERE id = ?1")?.execute([id])? == 1)
}
