//! Reading a whole record as it was at one moment, while its session goes on.

use std::ops::Range;

use pidesk_protocol::entry::{Entry, Seq};
use rusqlite::params;

use crate::{Result, Store};

impl Store {
    /// A connection of its own that cannot write and never sees a later commit.
    pub fn snapshot(&self) -> Result<Self> {
        let snapshot = Self::open(&self.folder)?;
        snapshot.db.read(|db| db.execute_batch("PRAGMA query_only = ON; BEGIN"))?;
        // SQLite fixes what a transaction sees at its first read.
        snapshot.head()?;
        Ok(snapshot)
    }

    pub fn next_of_kind(&self, kind: &str, after: Seq) -> Result<Option<Entry>> {
        let sql = "SELECT line FROM entries WHERE kind = ?1 AND seq > ?2 ORDER BY seq LIMIT 1";
        Ok(self.entries(sql, params![kind, after])?.pop())
    }

    /// The stretches of entries that are not on the current branch, newest first.
    pub fn left_behind(&self) -> Result<Vec<Range<Seq>>> {
        let mut on_branch = self.head()?.seq;
        self.db.read(|db| {
            let mut jumps = db.prepare(
                "SELECT seq, coalesce(parent, 0) AS after FROM entries WHERE after != seq - 1 ORDER BY seq DESC",
            )?;
            let mut stretches = Vec::new();
            for jump in jumps.query_map([], |row| <(Seq, Seq)>::try_from(row))? {
                let (seq, parent) = jump?;
                if seq <= on_branch {
                    stretches.push(parent + 1..seq);
                    on_branch = parent;
                }
            }
            Ok(stretches)
        })
    }
}
