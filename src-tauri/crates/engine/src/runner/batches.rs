//! Committing streamed text in batches, so that it is saved before it is shown.

use std::time::Duration;

use parking_lot::Mutex;
use pidesk_protocol::session::Stream;
use pidesk_store::Channel;
use tokio::time::{Instant, interval_at};

use crate::{Result, session::Session};

const BATCH_TIME: Duration = Duration::from_millis(100);
/// Of a command that prints faster than anyone reads, only the end of each batch is shown live.
const OUTPUT_BATCH_BYTES: usize = 4 * 1024;

/// Text that has arrived and is not yet committed.
#[derive(Default)]
pub(crate) struct Batch(Mutex<Stream>);

impl Batch {
    pub fn push(&self, channel: Channel, text: &str) {
        let mut batch = self.0.lock();
        match channel {
            Channel::Text => batch.text.push_str(text),
            Channel::Thinking => batch.thinking.push_str(text),
            Channel::Output => {
                super::activity::push_keeping_end(&mut batch.output, text, OUTPUT_BATCH_BYTES)
            }
        }
    }

    pub fn commit(&self, session: &Session) -> Result<()> {
        let batch = std::mem::take(&mut *self.0.lock());
        if batch == Stream::default() {
            return Ok(());
        }
        session.commit(|commit| {
            commit.push_stream(Channel::Thinking, &batch.thinking)?;
            commit.push_stream(Channel::Text, &batch.text)?;
            commit.push_stream(Channel::Output, &batch.output)
        })
    }

    /// Commits a batch at a time while `work` runs. Its last words are left for its own entry.
    pub async fn commit_during<T>(
        &self,
        session: &Session,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let mut ticks = interval_at(Instant::now() + BATCH_TIME, BATCH_TIME);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => self.commit(session)?,
                done = &mut work => return Ok(done),
            }
        }
    }
}
