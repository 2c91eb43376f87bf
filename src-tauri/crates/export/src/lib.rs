//! Transcripts, logs and audit bundles that others can read and verify, and the way back in.
//! `docs/formats.md` describes each format.

mod bundle;
mod import;
mod lines;
mod logs;
mod pi;
mod record;
mod report;
mod verify;

use std::io::{self, Write};

pub use import::{Imported, import};
use pidesk_protocol::api::ExportFormat;
use pidesk_record::session::summary_line;
use pidesk_store::StoreError;
pub use record::{Files, Record};
use serde::Serialize;
use serde_json::json;
pub use verify::verify;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the export could not be written: {0}")]
    Io(#[from] io::Error),
    /// What is wrong with a file that was given to be verified or imported, and where.
    #[error("{0}")]
    Invalid(String),
}

type Result<T> = std::result::Result<T, ExportError>;

impl ExportError {
    fn invalid(problem: impl ToString) -> Self {
        Self::Invalid(problem.to_string())
    }

    /// Says which file a problem is in.
    fn within(self, file: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("{file}: {problem}")),
            other => other,
        }
    }
}

/// Holds the open steps or one batch of rows at a time, however long the record is.
pub fn write(record: &Record, format: ExportFormat, out: &mut dyn Write) -> Result<()> {
    match format {
        ExportFormat::Jsonl => write_jsonl(record, out),
        ExportFormat::Markdown => report::write_markdown(record, out),
        ExportFormat::Html => report::write_html(record, out),
        ExportFormat::Pi => pi::write(record, out),
        ExportFormat::GateLogCsv => logs::write_gate_csv(&record.store, out),
        ExportFormat::GateLogJsonl => {
            logs::gate_rows(&record.store).try_for_each(|row| write_json_line(out, &row?))
        }
        ExportFormat::LedgerCsv => logs::write_ledger_csv(&record.store, out),
        ExportFormat::LedgerJsonl => {
            logs::ledger_rows(&record.store).try_for_each(|row| write_json_line(out, &row?))
        }
        ExportFormat::Bundle => bundle::write(record, out),
    }
}

fn write_jsonl(record: &Record, out: &mut dyn Write) -> Result<()> {
    // One at a time, because an entry can hold megabytes of images.
    for seq in 1..=record.head.seq {
        record
            .store
            .entries()
            .for_each_line(seq - 1, seq, |line| writeln!(out, "{line}").map_err(ExportError::Io))?;
    }
    write_json_line(out, &summary_line(&record.id, &record.head))
}

fn write_json_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

/// A plain enum's name in JSON, and nothing for `None`.
fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}
