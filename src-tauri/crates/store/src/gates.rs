//! `desk_gates`: one row for each verdict, kept up to date from the entries that follow it.

use pidesk_record::{
    entry::Choice,
    entry::{Body, CallStatus, Details, Entry, Seq},
    gate::GateCheck,
    session::{GateFilter, GateRow},
};
use rusqlite::{Connection, Row, params};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Db, Result, json};

const COLUMNS: &str = "seq, time, origin, readings, override, ran, outcome, exit_code, files_changed,
    coalesce((SELECT line ->> '$.summary.changed.total' FROM entries WHERE step = desk_gates.call), 0),
    (SELECT line -> '$.summary.lost' FROM entries WHERE step = desk_gates.call)";

pub(crate) fn follow(db: &Connection, entry: &Entry) -> Result<()> {
    match &entry.body {
        Body::Gate { origin, check, .. } => db
            .prepare_cached("INSERT INTO desk_gates (seq, time, origin, command, verdict, readings) VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?
            .execute(params![entry.seq, entry.time, word(origin)?, check.command, check.verdict.as_str(), serde_json::to_string(check)?])?,
        Body::Override { gate, choice } => {
            db.prepare_cached("UPDATE desk_gates SET override = ?2 WHERE seq = ?1")?.execute(params![gate, word(choice)?])?
        }
        Body::ToolCall(call) if call.gate.is_some() => db
            .prepare_cached("UPDATE desk_gates SET call = ?2, ran = 1, outcome = NULL WHERE seq = ?1")?
            .execute(params![call.gate, entry.seq])?,
        Body::ToolResult(result) if !matches!(result.details, Some(Details::File(_))) => {
            let ran = matches!(result.details, Some(Details::Command { .. })) || result.status == CallStatus::Interrupted;
            db.prepare_cached("UPDATE desk_gates SET ran = ?2, outcome = ?3, exit_code = ?4 WHERE call = ?1")?
                .execute(params![result.call, ran, word(&result.status)?, result.exit_code()])?
        }
        Body::Checkpoint { step, summary: Some(summary), .. } => {
            let paths: Vec<_> = summary.changed.items.iter().map(|file| &file.path).collect();
            db.prepare_cached("UPDATE desk_gates SET files_changed = ?2 WHERE call = ?1")?
                .execute(params![step, serde_json::to_string(&paths)?])?
        }
        _ => 0,
    };
    Ok(())
}

/// Proof that the person chose to run a command that was held or blocked, and that it has not run.
/// Only the committed record gives one.
#[derive(Debug)]
pub struct Approval {
    check: GateCheck,
    choice: Choice,
}

impl Approval {
    pub fn check(&self) -> &GateCheck {
        &self.check
    }

    pub fn choice(&self) -> Choice {
        self.choice
    }
}

pub struct Gates<'a> {
    pub(crate) db: &'a Db,
}

impl Gates<'_> {
    /// Newest first.
    pub fn log(&self, filter: &GateFilter, limit: u32) -> Result<Vec<GateRow>> {
        self.rows(
            "WHERE seq < coalesce(?1, 1 << 62) AND (?2 IS NULL OR verdict = ?2)
                AND (?3 IS NULL OR instr(lower(command), lower(?3)) > 0)
             ORDER BY seq DESC LIMIT ?4",
            params![
                filter.before,
                filter.verdict.map(|verdict| verdict.as_str()),
                filter.search,
                limit
            ],
        )
    }

    /// Oldest first.
    pub fn after(&self, after: Seq, limit: u32) -> Result<Vec<GateRow>> {
        self.rows("WHERE seq > ?1 ORDER BY seq LIMIT ?2", params![after, limit])
    }

    pub fn get(&self, gate: Seq) -> Result<Option<GateRow>> {
        Ok(self.rows("WHERE seq = ?1", [gate])?.pop())
    }

    pub fn approval(&self, gate: Seq) -> Result<Option<Approval>> {
        let Some(row) = self.get(gate)?.filter(|row| !row.ran) else { return Ok(None) };
        let choice = row.choice.filter(|choice| *choice != Choice::Refuse);
        Ok(choice.map(|choice| Approval { check: row.check, choice }))
    }

    fn rows(&self, clauses: &str, params: impl rusqlite::Params) -> Result<Vec<GateRow>> {
        self.db.read(|db| {
            db.prepare_cached(&format!("SELECT {COLUMNS} FROM desk_gates {clauses}"))?
                .query_and_then(params, gate_row)?
                .collect()
        })
    }
}

fn gate_row(row: &Row) -> Result<GateRow> {
    Ok(GateRow {
        seq: row.get(0)?,
        time: row.get(1)?,
        origin: from_word(row.get(2)?)?,
        check: json::read(&row.get::<_, String>(3)?)?,
        choice: from_word(row.get(4)?)?,
        ran: row.get(5)?,
        outcome: from_word(row.get(6)?)?,
        exit_code: row.get(7)?,
        files_changed: serde_json::from_str(&row.get::<_, String>(8)?)?,
        files_changed_total: row.get(9)?,
        lost: row
            .get::<_, Option<String>>(10)?
            .map(|lost| serde_json::from_str(&lost))
            .transpose()?
            .unwrap_or_default(),
    })
}

/// A plain enum's name in JSON, which is also its name in a column.
fn word(value: &impl Serialize) -> Result<Option<String>> {
    Ok(serde_json::to_value(value)?.as_str().map(str::to_owned))
}

fn from_word<T: DeserializeOwned>(word: Option<String>) -> Result<T> {
    Ok(serde_json::from_value(Value::from(word))?)
}
