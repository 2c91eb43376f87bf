//! Transcripts, logs and audit bundles that others can read and verify.

pub mod sheet;

use std::io::{self, Write};

use pidesk_protocol::{api::ExportFormat, session::SessionId};
use pidesk_store::{Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the export could not be written: {0}")]
    Io(#[from] io::Error),
    #[error("{0:?} exports are not available")]
    Unavailable(ExportFormat),
}

pub fn write(
    store: &Store,
    id: &SessionId,
    format: ExportFormat,
    out: &mut dyn Write,
) -> Result<(), ExportError> {
    match format {
        ExportFormat::Jsonl => {
            let head = store.head()?;
            store.for_each_line(0, head.seq, |line| {
                writeln!(out, "{line}").map_err(ExportError::Io)
            })?;
            Ok(writeln!(out, "{}", summary_line(id, &head))?)
        }
        ExportFormat::GateLogJsonl => {
            let mut after = 0;
            while let rows @ [.., last] = &store.gates_after(after, 256)?[..] {
                for row in rows {
                    writeln!(out, "{}", serde_json::to_string(row).map_err(io::Error::from)?)?;
                }
                after = last.seq;
            }
            Ok(())
        }
        ExportFormat::LedgerJsonl => {
            let mut after = 0;
            while let rows @ [.., last] = &store.ledger_after(after, 256)?[..] {
                for row in rows {
                    writeln!(out, "{}", serde_json::to_string(row).map_err(io::Error::from)?)?;
                }
                after = last.id;
            }
            Ok(())
        }
        other => Err(ExportError::Unavailable(other)),
    }
}

/// The line without a `seq` that ends a JSONL export and the CLI's `--json`.
pub fn summary_line(id: &SessionId, head: &pidesk_protocol::session::Head) -> serde_json::Value {
    serde_json::json!({ "kind": "summary", "session": id, "entries": head.seq, "head": head.hash })
}
