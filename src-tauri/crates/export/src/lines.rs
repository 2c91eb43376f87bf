//! The lines of a file that anyone may have written.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{ExportError, Result};

/// Any entry that a store takes, with room for what a row of a log adds to it.
const MAX_OBJECT_MIB: u64 = (pidesk_store::MAX_ENTRY_BYTES as u64 >> 20) + 8;
/// A line that is no JSON object is of no use, so a wrong file is refused early.
const MAX_OTHER_MIB: u64 = 32;

pub(crate) struct Line {
    /// From 1, blank lines included.
    pub number: u64,
    pub text: String,
}

impl Line {
    pub fn fault(&self, problem: impl Display) -> ExportError {
        ExportError::Invalid(format!("line {}: {problem}", self.number))
    }
}

/// The lines that are not blank, without their ends.
pub(crate) fn lines(input: impl Read) -> impl Iterator<Item = Result<Line>> {
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(input));
    let mut number = 0;
    let mut next = move || loop {
        number += 1;
        let mut bytes = Vec::new();
        let fault = |problem: String| Line { number, text: String::new() }.fault(problem);
        let start = text.fill_buf().map_err(|error| fault(error.to_string()))?;
        let limit_mib = if start.starts_with(b"{") { MAX_OBJECT_MIB } else { MAX_OTHER_MIB };
        let read = text.by_ref().take((limit_mib << 20) + 1).read_until(b'\n', &mut bytes);
        let length = read.map_err(|error| fault(error.to_string()))? as u64;
        if length == 0 {
            return Ok(None);
        } else if length > limit_mib << 20 {
            return Err(fault(format!("it is longer than the limit of {limit_mib} MiB")));
        }
        let line = bytes.trim_ascii_end();
        if !line.is_empty() {
            // A replaced byte breaks an export's hash, and costs a Pi session one character.
            return Ok(Some(Line { number, text: String::from_utf8_lossy(line).into_owned() }));
        }
    };
    std::iter::from_fn(move || next().transpose())
}

pub(crate) fn too_large(limit_mib: u64) -> ExportError {
    ExportError::Invalid(format!("it is larger than the limit of {limit_mib} MiB"))
}

pub(crate) enum Input {
    Text(BufReader<File>),
    Zip(BufReader<File>),
}

pub(crate) fn open(path: &Path) -> Result<Input> {
    let opened = || -> io::Result<_> {
        let mut file = BufReader::new(File::open(path)?);
        let is_zip = file.fill_buf()?.starts_with(b"PK\x03\x04");
        Ok(if is_zip { Input::Zip(file) } else { Input::Text(file) })
    };
    opened().map_err(ExportError::invalid)
}
