//! The call ledger, and the running total of what the calls cost.

use pidesk_record::{
    entry::Seq,
    ledger::{CallRecord, LedgerRow},
    model::Usage,
    session::Spend,
};
use rusqlite::{Connection, params};

use crate::{Db, Result, json, now, slots};

pub(crate) fn add(
    db: &Connection,
    after_seq: Seq,
    calls: &[CallRecord],
    usage: Usage,
) -> Result<()> {
    for call in calls {
        db.prepare_cached("INSERT INTO ledger (time, after_seq, call) VALUES (?1, ?2, ?3)")?
            .execute(params![now(), after_seq, json::write(call)?])?;
    }
    slots::update(db, |spend: &mut Spend| {
        spend.usage += usage;
        for call in calls {
            spend.cost_usd += call.cost_usd.unwrap_or_default();
            spend.unpriced_calls += u32::from(call.is_unpriced());
        }
    })
}

pub struct Ledger<'a> {
    pub(crate) db: &'a Db,
}

impl Ledger<'_> {
    /// Newest first.
    pub fn before(&self, before: Option<u64>, limit: u32) -> Result<Vec<LedgerRow>> {
        self.rows("WHERE id < coalesce(?1, 1 << 62) ORDER BY id DESC LIMIT ?2", before, limit)
    }

    /// Oldest first.
    pub fn after(&self, after: u64, limit: u32) -> Result<Vec<LedgerRow>> {
        self.rows("WHERE id > ?1 ORDER BY id LIMIT ?2", Some(after), limit)
    }

    fn rows(&self, clauses: &str, id: Option<u64>, limit: u32) -> Result<Vec<LedgerRow>> {
        self.db.read(|db| {
            db.prepare_cached(&format!("SELECT id, time, after_seq, call FROM ledger {clauses}"))?
                .query_and_then(params![id, limit], |row| {
                    let call = json::read(&row.get::<_, String>(3)?).unwrap_or_else(|cause| {
                        let error = Some(format!("this row cannot be read: {cause}"));
                        CallRecord { error, ..CallRecord::default() }
                    });
                    Ok(LedgerRow {
                        id: row.get(0)?,
                        time: row.get(1)?,
                        after_seq: row.get(2)?,
                        call,
                    })
                })?
                .collect()
        })
    }
}
