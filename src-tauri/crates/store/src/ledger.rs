//! The call ledger, and the running total of what the calls cost.

use pidesk_protocol::{
    ledger::{CallRecord, LedgerRow},
    session::Spend,
};
use rusqlite::params;

use crate::{Commit, Result, Store, json, now};

impl Commit<'_> {
    pub fn record_calls(&mut self, calls: &[CallRecord]) -> Result<()> {
        for call in calls {
            let after_seq = self.head()?.seq;
            self.db
                .prepare_cached("INSERT INTO ledger (time, after_seq, call) VALUES (?1, ?2, ?3)")?
                .execute(params![now(), after_seq, json::write(call)?])?;
            self.update(|spend: &mut Spend| {
                spend.cost_usd += call.cost_usd.unwrap_or_default();
                spend.unpriced_calls += u32::from(call.is_unpriced());
            })?;
        }
        Ok(())
    }
}

impl Store {
    /// Newest first.
    pub fn ledger_before(&self, before: Option<u64>, limit: u32) -> Result<Vec<LedgerRow>> {
        self.ledger_rows(
            "WHERE id < coalesce(?1, 1 << 62) ORDER BY id DESC LIMIT ?2",
            before,
            limit,
        )
    }

    /// Oldest first.
    pub fn ledger_after(&self, after: u64, limit: u32) -> Result<Vec<LedgerRow>> {
        self.ledger_rows("WHERE id > ?1 ORDER BY id LIMIT ?2", Some(after), limit)
    }

    fn ledger_rows(&self, clauses: &str, id: Option<u64>, limit: u32) -> Result<Vec<LedgerRow>> {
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
