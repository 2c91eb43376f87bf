//! Synced files: `/workspace` is a volume, and only what has changed crosses to it and back.
//!
//! The host's folder is the truth. A second container, the courier, has the same volumes as the
//! sandbox and no command in it. Both ends remember how each path looked when they last agreed, so
//! each can tell what it has changed since. Where both have, the host wins.

mod cargo;
mod courier;
mod exchange;
mod incoming;
mod manifest;
mod message;
mod outgoing;
mod placing;
mod remarks;
mod traces;
mod wire;

pub(crate) use cargo::{Mounted, VOLUME_PREFIX};
pub(crate) use courier::Courier;
pub(crate) use exchange::DROPPED;
pub use traces::Traces;
