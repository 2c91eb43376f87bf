//! Getting one reply from the model.

use std::{mem, time::Instant};

use pidesk_conversation::{Event, Request};
use pidesk_record::{ledger::CallRecord, model::Usage};
use pidesk_settings::Prices;
use tokio_util::sync::CancellationToken;

use crate::{Answer, Briefing, Error, Journal, Models, Result, Retry};

pub(crate) struct Asker<'a, J, M> {
    pub journal: &'a J,
    pub models: &'a M,
    pub briefing: &'a Briefing,
    pub stop: &'a CancellationToken,
}

impl<J: Journal, M: Models> Asker<'_, J, M> {
    /// After a failure, its attempts and whatever `is_shown` of the reply are in the record.
    pub async fn ask(&self, request: Request<'_>, is_shown: bool) -> Result<Answer> {
        let (model, started) = (&self.briefing.model, Instant::now());
        let (mut attempts, mut saved) = (Vec::new(), Ok(()));
        let (mut is_answering, mut is_retrying) = (false, false);
        let mut on_event = |event| {
            is_answering = matches!(event, Event::Text(_) | Event::Thinking(_));
            if mem::take(&mut is_retrying) {
                self.models.show_retry(None);
            }
            match event {
                Event::Text(text) if is_shown => self.journal.draft(&text, ""),
                Event::Thinking(text) if is_shown => self.journal.draft("", &text),
                Event::Text(_) | Event::Thinking(_) => {}
                Event::Attempt(attempt) => attempts.push(attempt),
                Event::Retrying { attempt, wait, cause } => {
                    if saved.is_ok() {
                        saved = self.give_up(&mem::take(&mut attempts), &cause);
                    }
                    is_retrying = true;
                    self.models.show_retry(Some(Retry { attempt, wait, cause }));
                }
            }
        };
        let reply = self.stop.run_until_cancelled(model.reply(request, &mut on_event));
        let reply = self.journal.saving_drafts(reply).await;
        if is_retrying {
            self.models.show_retry(None);
        }
        saved?;
        let error = match reply? {
            Some(Ok(reply)) => return Ok(Answer { reply, attempts }),
            Some(Err(error)) => error.into(),
            None => {
                attempts.push(CallRecord {
                    consumer: request.consumer.to_owned(),
                    model: model.name().to_owned(),
                    // What had begun to arrive is billed, at a price that was never told.
                    status: is_answering.then_some(200),
                    cost_usd: model.facts().prices.filter(Prices::is_free).map(|_| 0.0),
                    error: Some(Error::Stopped.to_string()),
                    latency_ms: started.elapsed().as_millis() as u64,
                    ..CallRecord::default()
                });
                Error::Stopped
            }
        };
        self.give_up(&attempts, &error.to_string())?;
        Err(error)
    }

    fn give_up(&self, attempts: &[CallRecord], cause: &str) -> Result<()> {
        self.journal.save_attempts(attempts, Usage::default())?;
        self.journal.keep_cut_reply(cause)
    }
}
