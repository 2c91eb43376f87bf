//! The files that an agent works on: `/workspace`, and read-only mounts under `/mnt`.
//!
//! Everything here runs on the host, on a tree that the sandbox can change at any moment. So every
//! access goes through [`pidesk_confined`], and this crate adds what the sandbox's paths mean.
//!
//! Calls are synchronous, apart from [`s3::sync`]. `examples/library.rs` shows the tools in use.

mod browse;
pub mod database;
mod error;
mod files;
mod fingerprints;
pub mod import;
mod mounts;
mod names;
mod picture;
mod preview;
mod prompt;
mod resolve;
mod rules;
pub mod s3;
mod save;
mod text;
mod tools;
mod workspace;

/// Stops a long call from another thread or task.
pub use tokio_util::sync::CancellationToken as Cancel;

pub use self::{
    error::{Error, Result},
    fingerprints::Fingerprints,
    mounts::{HostMount, check_folder_mount},
    names::show_name,
    picture::fit_picture,
    tools::{FileCall, FileTool, ToolError, ToolOutput},
    workspace::Workspace,
};

/// Called from any thread: at the start, at the end, and a few times a second in between.
pub type OnProgress<'a> = dyn Fn(pidesk_protocol::workspace::Progress) + Sync + 'a;
