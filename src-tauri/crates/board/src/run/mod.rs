//! Scoring cards: one call to Jev for each, several at a time.

mod pace;

use std::{collections::VecDeque, time::Duration};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use pace::Pace;
use pidesk_jev::{JevClient, JevError, Outcome, Policy};
use pidesk_protocol::board::RunEstimate;
use pidesk_record::{
    board::RunEnding,
    jev::{Decision, Questions},
    ledger::CallRecord,
};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

const CONSUMER: &str = "pidesk-board";
/// Retries are the run's, so that one call's rate limit slows them all.
const ONE_ATTEMPT: Policy =
    Policy { deadline: CALL_TIMEOUT, attempt_timeout: CALL_TIMEOUT, retries: 0 };
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For one card. Rate limits are not counted.
const MAX_ATTEMPTS: u32 = 3;
/// When this many cards in a row are rejected, the fault is not in the cards.
const MAX_REJECTIONS: u32 = 25;
/// Calls that are out at a stop are paid for, so their answers are worth a short wait.
const STOP_GRACE: Duration = Duration::from_secs(1);

pub struct Unscored {
    pub(crate) content: String,
    pub(crate) state: Value,
}

/// What came back since the last batch.
#[derive(Default)]
pub struct Batch {
    pub(crate) scores: Vec<(String, Result<Decision, String>)>,
    pub(crate) calls: Vec<CallRecord>,
    /// The share of the run's cards that are scored or failed, from 0 to 1.
    pub progress: f64,
}

pub struct Scoring<'a> {
    pub jev: &'a JevClient,
    pub questions: &'a Questions,
    pub concurrency: usize,
    pub stop: &'a CancellationToken,
}

struct Attempt {
    card: Unscored,
    earlier: u32,
    sent: Instant,
}

/// What is left of a run.
struct Queue {
    /// Each card with its failed attempts.
    waiting: VecDeque<(Unscored, u32)>,
    pace: Pace,
    rejections: u32,
    given_up: Option<String>,
}

pub fn estimate(jev: &JevClient, questions: &Questions, cards: &[Unscored]) -> RunEstimate {
    let each = cards.iter().map(|card| jev.estimate(&card.state, questions));
    each.fold(RunEstimate::default(), |sum, call| RunEstimate {
        calls: sum.calls + 1,
        tokens: sum.tokens + call.tokens,
        cost_usd: sum.cost_usd + call.cost_usd,
    })
}

impl Scoring<'_> {
    /// Each batch is saved before another card is sent, so a crash loses only the calls that are out.
    pub async fn score<E>(
        &self,
        cards: Vec<Unscored>,
        mut save: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<RunEnding, E> {
        let (total, mut settled, mut out) = (cards.len(), 0, FuturesUnordered::new());
        let waiting = cards.into_iter().map(|card| (card, 0)).collect();
        let pace = Pace::new(self.concurrency);
        let mut queue = Queue { waiting, pace, rejections: 0, given_up: None };
        loop {
            let going = queue.given_up.is_none() && !self.stop.is_cancelled();
            let may_send = going && !queue.waiting.is_empty() && queue.pace.has_room(out.len());
            if may_send && queue.pace.resume_at <= Instant::now() {
                out.extend(queue.waiting.pop_front().map(|(card, n)| self.attempt(card, n)));
                continue;
            }
            if !may_send && out.is_empty() {
                return Ok(match queue.given_up {
                    _ if settled == total => RunEnding::Finished,
                    Some(cause) => RunEnding::Failed(cause),
                    None => RunEnding::Stopped,
                });
            }
            let mut next = tokio::select! {
                Some(ended) = out.next() => Some(ended),
                () = sleep_until(queue.pace.resume_at), if may_send => continue,
                () = self.stop.cancelled(), if going => continue,
            };
            let mut batch = Batch::default();
            while let Some((attempt, outcome)) = next {
                queue.take(attempt, outcome, &mut batch);
                next = out.next().now_or_never().flatten();
            }
            settled += batch.scores.len();
            save(Batch { progress: settled as f64 / total as f64, ..batch })?;
        }
    }

    async fn attempt(&self, card: Unscored, earlier: u32) -> (Attempt, Outcome) {
        let (sent, stop) = (Instant::now(), self.stop.cancelled().then(|()| sleep(STOP_GRACE)));
        let outcome =
            self.jev.decide_until(CONSUMER, &card.state, self.questions, ONE_ATTEMPT, stop).await;
        (Attempt { card, earlier, sent }, outcome)
    }
}

impl Queue {
    fn take(&mut self, Attempt { card, earlier, sent }: Attempt, ended: Outcome, to: &mut Batch) {
        to.calls.extend(ended.calls);
        let error = match ended.result {
            Ok(decision) => {
                self.pace.answered();
                self.rejections = 0;
                return to.scores.push((card.content, Ok(decision)));
            }
            Err(error) => error,
        };
        if error.is_transient() && !self.pace.set_back(&error, sent) {
            self.give_up(&error);
        }
        match error {
            JevError::Stopped => {}
            JevError::BadKey(_) | JevError::NoCredit(_) | JevError::Setting(_) => {
                self.give_up(&error)
            }
            JevError::RateLimited { .. } => self.waiting.push_front((card, earlier)),
            _ if error.is_transient() && earlier + 1 < MAX_ATTEMPTS => {
                self.waiting.push_back((card, earlier + 1))
            }
            _ => {
                let is_the_cards = matches!(error, JevError::Invalid(_) | JevError::TooLong);
                self.rejections += u32::from(!is_the_cards);
                if self.rejections >= MAX_REJECTIONS {
                    self.give_up(&error);
                }
                to.scores.push((card.content, Err(error.to_string())));
            }
        }
    }

    fn give_up(&mut self, error: &JevError) {
        self.given_up.get_or_insert_with(|| error.to_string());
    }
}
