//! Writing values as JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use crate::Result;

pub(crate) fn write_json_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

/// A plain enum's name in JSON, and nothing for `None`.
pub(crate) fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}
