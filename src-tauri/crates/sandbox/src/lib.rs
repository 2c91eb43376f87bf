//! The Docker sandbox and its images.
//!
//! [`Sandbox`] runs one session's commands. [`Sandboxes`] builds images, prepares a project's
//! dependencies and cleans up.

mod binds;
mod build_log;
mod bytecode;
mod command;
mod container;
mod control;
mod discovery;
mod disk;
mod docker;
mod error;
mod folder_watch;
mod frames;
mod mounts;
mod output;
mod patience;
mod plan;
mod platform;
mod prepare;
mod prepare_inputs;
mod recipe;
mod sandbox;
mod sandboxes;
mod selection;
mod settings;
mod shell;
mod shells;
mod sighting;
mod spec;
mod upload;

pub use control::{Deadline, Log, RunControl, Spill};
pub use discovery::Search;
pub use error::SandboxError;
pub use output::CommandOutput;
pub use plan::plan_prepare;
pub use platform::KnownSocket;
pub use prepare::Prepare;
pub use recipe::describe;
pub use sandbox::Sandbox;
pub use sandboxes::Sandboxes;
pub use settings::apply_env_overrides;
pub use spec::{ReadOnlyFolder, SandboxSpec};
pub use tokio_util::sync::CancellationToken;
