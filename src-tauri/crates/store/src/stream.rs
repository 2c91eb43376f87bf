//! Text that is still being written, committed in batches outside the chain.

use pidesk_record::session::Stream;
use rusqlite::Connection;

use crate::Result;

/// A command can print without end, so only its latest batches are kept.
const OUTPUT_BATCHES: u32 = 50;

pub(crate) fn push(db: &Connection, batch: &Stream) -> Result<()> {
    let channels =
        [("thinking", &batch.thinking), ("text", &batch.text), ("output", &batch.output)];
    for (channel, text) in channels.into_iter().filter(|(_, text)| !text.is_empty()) {
        db.prepare_cached("INSERT INTO stream (channel, text) VALUES (?1, ?2)")?
            .execute([channel, text])?;
    }
    if !batch.output.is_empty() {
        db.prepare_cached("DELETE FROM stream WHERE id <= last_insert_rowid() - ?1")?
            .execute([OUTPUT_BATCHES])?;
    }
    Ok(())
}

pub(crate) fn clear(db: &Connection) -> Result<()> {
    // With a condition SQLite leaves an empty table's page alone instead of rewriting it.
    db.prepare_cached("DELETE FROM stream WHERE id > 0")?.execute([])?;
    Ok(())
}

pub(crate) fn read(db: &Connection) -> Result<Stream> {
    let sql =
        "SELECT coalesce(group_concat(text, '' ORDER BY id), '') FROM stream WHERE channel = ?1";
    let mut query = db.prepare_cached(sql)?;
    let mut joined = |channel: &str| query.query_row([channel], |row| row.get(0));
    Ok(Stream { text: joined("text")?, thinking: joined("thinking")?, output: joined("output")? })
}
