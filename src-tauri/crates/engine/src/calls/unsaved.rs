//! A reply waits a moment for the intents of its calls, which saves a sync at every step.

use std::{pin::pin, time::Duration};

use parking_lot::Mutex;
use pidesk_agent::Answer;
use pidesk_store::Commit;
use tokio::time::timeout;

use crate::{Result, parts::Journal};

/// Several times what the built-in rules take, and far less than Jev, a scan or a container's start.
const LONGEST_WAIT: Duration = Duration::from_millis(5);

pub(super) struct Unsaved<'a> {
    journal: &'a Journal,
    answer: Mutex<Option<Answer>>,
}

impl<'a> Unsaved<'a> {
    pub fn new(journal: &'a Journal, answer: Option<Answer>) -> Self {
        Self { journal, answer: Mutex::new(answer) }
    }

    pub fn has_reply(&self) -> bool {
        self.answer.lock().is_some()
    }

    /// Commits `change`, after the reply if that is still waiting.
    pub fn commit<T>(
        &self,
        change: impl FnOnce(&mut Commit) -> pidesk_store::Result<T>,
    ) -> Result<T> {
        let answer = self.answer.lock().take();
        match answer {
            Some(answer) => self.journal.commit_answer(answer, change),
            None => self.journal.commit(change),
        }
    }

    /// The reply is also saved if `work` fails.
    pub async fn saving_if_slow<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        match timeout(LONGEST_WAIT, &mut work).await {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(error)) => self.save().and(Err(error)),
            Err(_slow) => {
                self.save()?;
                work.await
            }
        }
    }

    fn save(&self) -> Result<()> {
        let answer = self.answer.lock().take();
        answer.map_or(Ok(()), |answer| self.journal.commit_answer(answer, |_| Ok(())))
    }
}
