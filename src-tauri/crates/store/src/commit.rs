//! One transaction on the record.

use pidesk_record::{
    entry::{Body, Entry, Seq},
    ledger::CallRecord,
    model::Usage,
    pending::Job,
    session::Head,
    session::Stream,
};
use rusqlite::{Connection, OptionalExtension, params};

use crate::{
    JobId, Result, Slot, StoreError,
    chain::{self, Link},
    entries, gates, inbox, json, ledger, now, slots, stream,
};

pub struct Commit<'a> {
    db: &'a Connection,
    head: Option<Head>,
}

impl<'a> Commit<'a> {
    pub(crate) fn new(db: &'a Connection) -> Self {
        Self { db, head: None }
    }

    /// The transaction, for crates that keep tables of their own in this store.
    pub fn db(&self) -> &'a Connection {
        self.db
    }

    pub fn head(&mut self) -> Result<Head> {
        self.head.clone().map_or_else(|| entries::head(self.db), Ok)
    }

    pub fn first_prompt(&self) -> Result<Option<String>> {
        let sql = "SELECT line ->> 'text' FROM entries WHERE kind = 'user' ORDER BY seq LIMIT 1";
        Ok(self.db.query_row(sql, [], |row| row.get(0)).optional()?)
    }

    /// Appends an entry that continues the newest one.
    pub fn append(&mut self, body: Body) -> Result<Entry> {
        let head = self.head()?;
        self.append_to(head.clone(), (head.seq > 0).then_some(head.seq), now(), body)
    }

    /// Appends an entry that continues `parent`, leaving what followed it off the branch.
    /// `time` is for entries that were made elsewhere.
    pub fn append_under(&mut self, parent: Seq, time: Option<String>, body: Body) -> Result<Entry> {
        let head = self.head()?;
        self.append_to(head, Some(parent), time.unwrap_or_else(now), body)
    }

    /// Appends a line of an export unchanged, so that its hash stays what it was.
    pub fn append_line(&mut self, line: &str) -> Result<Entry> {
        self.append_read(json::read(line)?, line)
    }

    /// Like [`Self::append_line`], for a copy of a record, which may hold an unreadable entry.
    pub fn copy_line(&mut self, line: &str) -> Result<Entry> {
        let entry = json::read(line).or_else(|cause| {
            serde_json::from_str(line).map(|link: Link| link.unreadable(&cause))
        })?;
        self.append_read(entry, line)
    }

    pub fn set<T: Slot>(&mut self, value: &T) -> Result<()> {
        slots::set(self.db, value)
    }

    pub fn update<T: Slot, R>(&mut self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        slots::update(self.db, change)
    }

    /// Adds to the ledger, and to what the session has spent.
    pub fn record_calls(&mut self, calls: &[CallRecord]) -> Result<()> {
        self.record_usage(calls, Usage::default())
    }

    /// The same, for calls that also used tokens of a chat model.
    pub fn record_usage(&mut self, calls: &[CallRecord], usage: Usage) -> Result<()> {
        let head = self.head()?;
        ledger::add(self.db, self.head.insert(head).seq, calls, usage)
    }

    /// Notes a request id, and says whether it is new.
    pub fn claim_request_id(&mut self, id: &str) -> Result<bool> {
        inbox::claim_request_id(self.db, id)
    }

    pub fn enqueue(&mut self, job: &Job) -> Result<()> {
        inbox::enqueue(self.db, job)
    }

    /// Takes a job out, and says whether it was still there.
    pub fn dequeue(&mut self, id: JobId) -> Result<bool> {
        inbox::dequeue(self.db, id)
    }

    pub fn push_stream(&mut self, batch: &Stream) -> Result<()> {
        stream::push(self.db, batch)
    }

    pub fn clear_stream(&mut self) -> Result<()> {
        stream::clear(self.db)
    }

    fn append_read(&mut self, entry: Entry, line: &str) -> Result<Entry> {
        let head = self.head()?;
        if entry.seq != head.seq + 1 || entry.prev != head.hash || !chain::is_intact(line) {
            return Err(StoreError::Damaged(format!(
                "entry {} does not continue the chain",
                entry.seq
            )));
        }
        self.insert(&entry, line)?;
        Ok(entry)
    }

    fn append_to(
        &mut self,
        head: Head,
        parent: Option<Seq>,
        time: String,
        body: Body,
    ) -> Result<Entry> {
        let mut entry =
            Entry { seq: head.seq + 1, parent, prev: head.hash, time, body, hash: String::new() };
        let line = chain::seal(&mut entry).map_err(StoreError::unstorable)?;
        json::check::<Entry>(&line)?;
        self.insert(&entry, &line)?;
        Ok(entry)
    }

    fn insert(&mut self, entry: &Entry, line: &str) -> Result<()> {
        // A parent at or after its child would send a walk along the branch round in circles.
        if entry.parent.is_some_and(|parent| parent == 0 || parent >= entry.seq) {
            return Err(StoreError::Damaged(format!("entry {} has no earlier parent", entry.seq)));
        }
        let step = match entry.body {
            Body::Checkpoint { step, .. } => Some(step),
            _ => None,
        };
        self.db
            .prepare_cached("INSERT INTO entries (seq, parent, kind, step, hash, time, line) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)")?
            .execute(params![entry.seq, entry.parent, entry.body.kind(), step, entry.hash, entry.time, line])?;
        gates::follow(self.db, entry)?;
        self.head = Some(Head { seq: entry.seq, hash: entry.hash.clone() });
        Ok(())
    }
}
