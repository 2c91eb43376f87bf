//! How fast to send. Jev publishes no rate limit, so the pace follows its answers.

use std::time::Duration;

use pidesk_http::backoff;
use pidesk_jev::JevError;
use tokio::time::Instant;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A run that has been, or would be, rate limited for this long without an answer is given up.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(180);
/// Rounds of failures, without an answer between them, after which Jev counts as down.
const MAX_FAILED_ROUNDS: u32 = 6;

pub(super) struct Pace {
    most: f64,
    /// How many calls may be out: halved at a rate limit, and one more after each round of answers.
    window: f64,
    /// Nothing is sent before this.
    pub resume_at: Instant,
    last_setback: Instant,
    last_answer: Instant,
    setbacks: u32,
    failed_rounds: u32,
}

impl Pace {
    pub fn new(concurrency: usize) -> Self {
        let (most, now) = (concurrency.max(1) as f64, Instant::now());
        Self {
            most,
            window: most,
            resume_at: now,
            last_setback: now,
            last_answer: now,
            setbacks: 0,
            failed_rounds: 0,
        }
    }

    pub fn has_room(&self, in_flight: usize) -> bool {
        in_flight < self.window as usize
    }

    pub fn answered(&mut self) {
        self.window = self.most.min(self.window + 1.0 / self.window);
        (self.last_answer, self.setbacks, self.failed_rounds) = (Instant::now(), 0, 0);
    }

    /// After a passing failure of a call made at `sent`. Returns whether to go on trying.
    pub fn set_back(&mut self, error: &JevError, sent: Instant) -> bool {
        let now = Instant::now();
        let wait =
            error.retry_after().unwrap_or_else(|| backoff(self.setbacks, FIRST_WAIT, LONGEST_WAIT));
        if (now - self.last_answer).saturating_add(wait) > RATE_LIMIT_PATIENCE {
            return false;
        }
        // Calls that were already out when one failed tell nothing new.
        let is_news = sent >= self.last_setback;
        if is_news || error.retry_after().is_some() {
            self.resume_at = self.resume_at.max(now + wait);
        }
        if is_news {
            (self.last_setback, self.setbacks) = (now, self.setbacks + 1);
            match error {
                JevError::RateLimited { .. } => self.window = (self.window / 2.0).max(1.0),
                _ => self.failed_rounds += 1,
            }
        }
        self.failed_rounds < MAX_FAILED_ROUNDS
    }
}
