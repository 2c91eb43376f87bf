//! Waiting for an engine that is slow, as one that wakes from sleep is, without holding up Stop.

use std::pin::pin;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

/// How long work waits for an engine that is there but does not answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);
const TELL_AFTER: Duration = Duration::from_secs(5);
/// How long Stop waits for the engine to clean up.
const CLEAN_UP: Duration = Duration::from_secs(5);
const MIN_CATCH_UP: Duration = Duration::from_secs(1);

pub(crate) async fn telling_if_slow<T>(
    answer: impl Future<Output = T>,
    log: &(dyn Fn(&str) + Send + Sync),
) -> T {
    let mut answer = pin!(answer);
    if let Ok(answer) = timeout(TELL_AFTER, &mut answer).await {
        return answer;
    }
    log("Docker is not answering yet. Waiting for it.\n");
    answer.await
}

/// Waits `limit` for a container's reply, and longer if it is the engine that holds the reply up.
pub(crate) async fn reply_within<T>(
    limit: Duration,
    engine: &bollard::Docker,
    reply: impl Future<Output = T>,
) -> Option<T> {
    let silence = async {
        sleep(limit).await;
        let asked = Instant::now();
        if let Ok(Ok(_)) = timeout(PATIENCE, engine.ping()).await {
            sleep(asked.elapsed().max(MIN_CATCH_UP)).await;
        }
    };
    tokio::select! {
        biased;
        reply = reply => Some(reply),
        () = silence => None,
    }
}

/// For work that would leave a container behind if it were dropped. `None` means that it is still
/// going on, a moment after `stop`.
pub(crate) async fn unless_abandoned<T>(
    task: JoinHandle<T>,
    stop: &CancellationToken,
) -> Option<T> {
    let abandoned = async {
        stop.cancelled().await;
        sleep(CLEAN_UP).await;
    };
    tokio::select! {
        done = task => match done.map_err(|error| error.try_into_panic()) {
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            done => done.ok(),
        },
        () = abandoned => None,
    }
}
