//! Work that was acknowledged and waits its turn.

use pidesk_protocol::entry::Seq;
use rusqlite::OptionalExtension;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Commit, Result, Store, json};

/// Never reused within a session.
pub type JobId = u64;

impl Commit<'_> {
    /// Notes a request id, and says whether it is new.
    pub fn claim_request_id(&mut self, id: &str) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO request_ids SELECT ?1, coalesce(max(seq), 0) FROM entries";
        Ok(self.db.prepare_cached(sql)?.execute([id])? == 1)
    }

    pub fn enqueue<T: Serialize + DeserializeOwned>(&mut self, job: &T) -> Result<()> {
        self.db
            .prepare_cached("INSERT INTO inbox (job) VALUES (?1)")?
            .execute([json::write(job)?])?;
        Ok(())
    }

    /// Takes a job out, and says whether it was still there.
    pub fn dequeue(&mut self, id: JobId) -> Result<bool> {
        Ok(self.db.prepare_cached("DELETE FROM inbox WHERE id = ?1")?.execute([id])? == 1)
    }
}

impl Store {
    /// The entry after which the ask with this request id began, if there was such an ask.
    pub fn request_start(&self, id: &str) -> Result<Option<Seq>> {
        Ok(self.db.read(|db| {
            db.prepare_cached("SELECT after_seq FROM request_ids WHERE id = ?1")?
                .query_row([id], |row| row.get(0))
                .optional()
        })?)
    }

    /// Oldest first.
    pub fn inbox<T: DeserializeOwned>(&self) -> Result<Vec<(JobId, T)>> {
        self.db.read(|db| {
            db.prepare_cached("SELECT id, job FROM inbox ORDER BY id")?
                .query_and_then([], |row| {
                    Ok((row.get(0)?, json::read(&row.get::<_, String>(1)?)?))
                })?
                .collect()
        })
    }
}
