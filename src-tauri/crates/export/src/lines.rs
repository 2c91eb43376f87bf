//! The lines of a file that anyone may have written.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{ExportError, Result};

/// Several times the largest entry, which is a result with an image.
const MAX_LINE_MIB: u64 = 32;
pub(crate) const MAX_FILE_MIB: u64 = 4096;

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
    let (mut number, mut total) = (0, 0);
    let mut next = move || loop {
        number += 1;
        let mut bytes = Vec::new();
        let read = text.by_ref().take((MAX_LINE_MIB << 20) + 1).read_until(b'\n', &mut bytes);
        let fault = |problem: String| Line { number, text: String::new() }.fault(problem);
        let length = read.map_err(|error| fault(error.to_string()))? as u64;
        total += length;
        if length == 0 {
            return Ok(None);
        } else if length > MAX_LINE_MIB << 20 {
            return Err(fault(format!("it is longer than the limit of {MAX_LINE_MIB} MiB")));
        } else if total > MAX_FILE_MIB << 20 {
            return Err(too_large(MAX_FILE_MIB));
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
        let bytes = file.get_ref().metadata()?.len();
        Ok((bytes, if is_zip { Input::Zip(file) } else { Input::Text(file) }))
    };
    let (bytes, input) = opened().map_err(ExportError::invalid)?;
    if bytes > MAX_FILE_MIB << 20 { Err(too_large(MAX_FILE_MIB)) } else { Ok(input) }
}
