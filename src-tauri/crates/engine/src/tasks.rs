//! Work that must stay off the async threads.

use crate::{Error, Result};

/// Runs file or keyring work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs work that changes nothing on a thread of its own, which neither a caller that is stopped
/// nor the end of the program has to wait for.
pub(crate) async fn abandonable<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (send, done) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(send.send(work())));
    thread.map_err(Error::io("start a thread"))?;
    done.await.map_err(|_| Error::refused("a background task failed"))
}
