//! Transcripts, logs and audit bundles that others can read and verify, and the way back in.
//! `docs/formats.md` describes each format.

mod bundle;
mod chain;
mod error;
mod formats;
mod import;
mod imported;
mod json;
mod jsonl;
mod lines;
mod logs;
mod pi;
mod record;
mod report;
mod verify;

pub use error::ExportError;
use error::Result;
pub use formats::write;
pub use import::import;
pub use imported::Imported;
pub use record::{Files, Record};
pub use verify::verify;
