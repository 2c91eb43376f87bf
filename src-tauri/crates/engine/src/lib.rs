//! Sessions, the agent loop, tools, settings and secrets.
//!
//! A [`Desk`] is one process's view of a data folder, and hands out [`Session`]s. Anything may read
//! a session; changing one takes its runner, of which there is one at a time across all processes.

mod config;
mod creation;
mod desk;
mod diagnose;
mod dispatch;
mod error;
mod files;
mod import;
mod key_variables;
mod keys;
mod models;
mod open_sessions;
mod projects;
mod prompt;
mod runner;
mod services;
mod session;
mod settings;
mod settings_file;
mod tools;
mod unfinished;
mod upkeep;

pub use config::{Client, Config};
pub use creation::UnfinishedSession;
pub use desk::Desk;
pub use error::Error;
pub use pidesk_local::keeper::take_over_if_asked as keep_model_server_if_asked;
pub use session::{Guest, Seen, Session, TurnLimits};
pub use tools::Tool;

pub type Result<T> = std::result::Result<T, Error>;

/// Runs file or keyring work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs work that changes nothing on a thread of its own, which neither a caller that is stopped
/// nor the end of the program has to wait for.
async fn abandonable<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (send, done) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(send.send(work())));
    thread.map_err(Error::io("start a thread"))?;
    done.await.map_err(|_| Error::refused("a background task failed"))
}

/// The moment `wait` from now, in Unix milliseconds.
fn unix_ms_after(wait: std::time::Duration) -> u64 {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_add(wait).as_millis() as u64
}
