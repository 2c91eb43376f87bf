//! What a caller holds while a command runs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

const DEFAULT_MAX_CHARS: usize = 6_000;

/// Receives text as it arrives, in pieces that need not be whole lines. It must not block.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

pub struct RunControl {
    pub deadline: Deadline,
    pub cancel: CancellationToken,
    /// Gets the first million characters of the output.
    pub live: Option<Log>,
    pub spill: Option<Spill>,
    /// How much of the output to return, half from its start and half from its end.
    pub max_chars: usize,
    /// Whether another command may follow at once.
    pub has_next: bool,
}

impl RunControl {
    pub fn new(timeout: Duration) -> Self {
        Self {
            deadline: Deadline::new(timeout),
            cancel: CancellationToken::new(),
            live: None,
            spill: None,
            max_chars: DEFAULT_MAX_CHARS,
            has_next: false,
        }
    }
}

/// A file for the whole output, created only when the returned text had to be cut.
#[derive(Clone, Debug)]
pub struct Spill {
    pub path: PathBuf,
    pub max_bytes: u64,
}

/// How long a command may run, counted from its own start, not the sandbox's. Clones share it.
#[derive(Clone, Debug)]
pub struct Deadline(watch::Sender<Duration>);

impl Deadline {
    pub fn new(limit: Duration) -> Self {
        Self(watch::Sender::new(limit))
    }

    pub fn extend(&self, by: Duration) {
        self.0.send_modify(|limit| *limit = limit.saturating_add(by));
    }

    pub fn limit(&self) -> Duration {
        *self.0.borrow()
    }

    pub(crate) async fn passed(&self, started: Instant) {
        while let Some(left) = self.limit().checked_sub(started.elapsed()) {
            sleep(left).await;
        }
    }
}
