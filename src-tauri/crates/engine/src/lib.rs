//! Sessions, tools, settings and secrets, wired to the loop.
//!
//! A [`Desk`] is one process's view of a data folder, and answers its clients' requests. A
//! [`Session`] is made of `parts`, each with a state of its own. What is done to a session is a
//! function of the parts that it needs, and whatever changes files or entries holds its lock.

mod answers;
mod asking;
mod board;
mod calls;
mod config;
mod connectors;
mod control;
mod creation;
mod desk;
mod diagnose;
mod dispatch;
mod drafts;
mod environment;
mod error;
mod export;
mod folders;
mod guest;
mod inbox;
mod json_file;
mod key_variables;
mod keys;
mod log;
mod losses;
mod marks;
mod models;
mod open_sessions;
mod parts;
mod project;
mod projects;
mod prompt;
mod recovery;
mod remembered;
mod review;
mod rewind;
mod samples;
mod search;
mod services;
mod session;
mod sessions;
mod settings;
mod step_end;
mod storage;
mod tasks;
mod tools;
mod turn;
mod upkeep;
mod vault;
mod view;

pub use config::{Client, Config};
pub use desk::Desk;
pub use dispatch::Answered;
pub use error::{Error, Result};
pub use guest::{Guest, GuestTool};
pub use log::start_log;
pub use pidesk_gate::StatedSession;

pub use session::Session;

/// As many as macOS allows.
const OPEN_FILES: u64 = 10_240;

/// Call this first in `main`. PiDesk starts its own program again to keep a model server or to read a
/// document, and in such a process it does not return.
pub fn take_over_if_asked() {
    pidesk_local::keeper::take_over_if_asked();
    pidesk_document::take_over_if_asked();
    // A macOS app starts with 256, which a walk of a large project exceeds. With fewer, it says so.
    let _ = rlimit::increase_nofile_limit(OPEN_FILES);
}
