//! Reading a JSONL file of commands.

use std::{fs, path::Path};

use anyhow::{Result, anyhow};
use serde_json::Value;

/// Reads a whole JSONL file first, so that a bad line costs no call to Jev.
pub(super) fn read_rows<T>(
    path: &Path,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Result<Vec<T>> {
    let in_file = |problem: String| anyhow!("{}: {problem}", path.display());
    let bytes = fs::read(path).map_err(|error| in_file(error.to_string()))?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(in_file(format!("it is not valid {}; save it as UTF-8", encoding.name())));
    }
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            let row = serde_json::from_str(line).map_err(|error| format!("is not JSON: {error}"));
            row.and_then(|row| read(&row)).map_err(|why| in_file(format!("line {number} {why}")))
        })
        .collect()
}

pub(super) fn text_field(row: &Value, name: &str) -> Result<String, String> {
    row[name].as_str().map(str::to_owned).ok_or_else(|| format!("has no \"{name}\""))
}
