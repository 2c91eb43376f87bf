//! The record's own lines, then a summary of them.

use std::io::Write;

use pidesk_record::session::summary_line;

use crate::{ExportError, Record, Result, json::write_json_line};

pub(crate) fn write(record: &Record, out: &mut dyn Write) -> Result<()> {
    // One at a time, because an entry can hold megabytes of images.
    for seq in 1..=record.head.seq {
        record
            .store
            .entries()
            .for_each_line(seq - 1, seq, |line| writeln!(out, "{line}").map_err(ExportError::Io))?;
    }
    write_json_line(out, &summary_line(&record.id, &record.head))
}
