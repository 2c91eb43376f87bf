//! The parts of a session. Each owns its state, and knows only the parts that it is handed.

mod checkpointer;
mod files;
mod journal;
mod layout;
mod lease;
mod live;
mod s3;

use std::sync::Arc;

pub(crate) use checkpointer::{Checkpointer, Early};
pub(crate) use files::{Files, relative};
pub(crate) use journal::{Claim, Journal};
pub(crate) use layout::{Layout, idle_ephemeral_sessions};
pub(crate) use lease::Lease;
pub(crate) use live::{Live, push_keeping_end};
pub(crate) use s3::S3Copies;

use crate::services::Services;

/// The first four are shared, and can be read at any time. The rest come only with the session's lock.
pub(crate) struct Parts {
    pub services: Arc<Services>,
    pub journal: Journal,
    pub files: Files,
    pub live: Live,
    pub checkpointer: Checkpointer,
    pub lease: Lease,
    pub s3: S3Copies,
}
