//! A data folder as one format version left it, with what that version printed about its session.

use std::path::PathBuf;

/// The file that keeps each command's output, and the command. The session's id comes last.
pub const PRINTED: [(&str, &[&str]); 5] = [
    ("printed/transcript.jsonl", &["export", "--format", "jsonl"]),
    ("printed/gate-log.csv", &["export", "--gate-log", "--format", "csv"]),
    ("printed/ledger.csv", &["export", "--ledger", "--format", "csv"]),
    ("printed/changes.patch", &["changes", "--patch"]),
    ("printed/board.json", &["board", "show", "--json"]),
];

pub fn archive(format_version: u32) -> PathBuf {
    crate::in_repo(&format!("tests/e2e/fixtures/format-{format_version}.tar.gz"))
}
