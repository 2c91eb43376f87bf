//! The Docker sandbox and its images.
//!
//! [`Sandbox`] runs one session's commands. [`Sandboxes`] builds images, prepares a project's
//! dependencies and cleans up.

mod abilities;
mod base_config;
mod binds;
mod build_log;
mod bytecode;
mod command;
mod container;
mod control;
mod data_recipe;
mod discovery;
mod disk;
mod docker;
mod download;
mod error;
mod files;
mod folder_watch;
mod frames;
mod layers;
mod mounts;
mod output;
mod patience;
mod platform;
mod probe;
mod provenance;
mod reach;
mod recipe;
mod relay;
mod route;
mod sandbox;
mod sandboxes;
mod selection;
mod settings;
mod setup;
mod shell;
mod shells;
mod sighting;
mod spec;
mod storage;
mod synced;
mod unstarted;
mod upload;
mod volumes;

pub use control::{Deadline, Log, RunControl, Spill};
pub use discovery::Search;
pub use error::SandboxError;
pub use layers::is_occupied;
pub use output::CommandOutput;
pub use platform::KnownSocket;
pub use recipe::{describe, is_built_on_default, python_packages};
pub use sandbox::Sandbox;
pub use sandboxes::Sandboxes;
pub use selection::project_files;
pub use settings::apply_env_overrides;
pub use setup::{Added, Ledger, Plan, Prepared, Site};
pub use spec::{ReadOnlyFolder, SandboxSpec};
pub use storage::Needs;
pub use synced::Traces;
pub use tokio_util::sync::CancellationToken;
