//! Text that is still being written, committed in batches outside the chain.

use pidesk_protocol::session::Stream;

use crate::{Commit, Result, Store};

/// A command can print without end, so only its latest batches are kept.
const OUTPUT_BATCHES: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Text,
    Thinking,
    Output,
}

impl Channel {
    fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Thinking => "thinking",
            Self::Output => "output",
        }
    }
}

impl Commit<'_> {
    pub fn push_stream(&mut self, channel: Channel, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.db
            .prepare_cached("INSERT INTO stream (channel, text) VALUES (?1, ?2)")?
            .execute([channel.name(), text])?;
        if channel == Channel::Output {
            self.db
                .prepare_cached("DELETE FROM stream WHERE id <= last_insert_rowid() - ?1")?
                .execute([OUTPUT_BATCHES])?;
        }
        Ok(())
    }

    pub fn clear_stream(&mut self) -> Result<()> {
        // With a condition SQLite leaves an empty table's page alone instead of rewriting it.
        self.db.prepare_cached("DELETE FROM stream WHERE id > 0")?.execute([])?;
        Ok(())
    }
}

impl Store {
    pub fn stream(&self) -> Result<Stream> {
        self.db.read(|db| {
            let mut query = db.prepare_cached("SELECT coalesce(group_concat(text, '' ORDER BY id), '') FROM stream WHERE channel = ?1")?;
            let mut joined = |channel: Channel| query.query_row([channel.name()], |row| row.get(0));
            Ok(Stream { text: joined(Channel::Text)?, thinking: joined(Channel::Thinking)?, output: joined(Channel::Output)? })
        })
    }
}
