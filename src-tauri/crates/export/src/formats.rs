//! Chooses the writer of a format.

use std::io::Write;

use pidesk_protocol::api::ExportFormat;

use crate::{Record, Result, bundle, jsonl, logs, pi, report};

/// Holds the open steps or one batch of rows at a time, however long the record is.
pub fn write(record: &Record, format: ExportFormat, out: &mut dyn Write) -> Result<()> {
    match format {
        ExportFormat::Jsonl => jsonl::write(record, out),
        ExportFormat::Markdown => report::write_markdown(record, out),
        ExportFormat::Html => report::write_html(record, out),
        ExportFormat::Pi => pi::write(record, out),
        ExportFormat::GateLogCsv => logs::write_gate_csv(&record.store, out),
        ExportFormat::GateLogJsonl => logs::write_gate_jsonl(&record.store, out),
        ExportFormat::LedgerCsv => logs::write_ledger_csv(&record.store, out),
        ExportFormat::LedgerJsonl => logs::write_ledger_jsonl(&record.store, out),
        ExportFormat::Bundle => bundle::write(record, out),
    }
}
