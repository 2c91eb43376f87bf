//! `[sandbox]`: the engine and the container.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    /// The engine's address, such as `ssh://big`, or a Docker context's name. Unset, it is searched for.
    pub docker_host: Option<String>,
    /// The addresses of other computers' engines to which the person has agreed that files go.
    pub agreed_engines: Vec<String>,
    pub files: FilesMode,
    /// An image to use in place of the default one.
    pub image: Option<String>,
    /// This and the next are never more than the engine has.
    pub memory_mb: u64,
    pub cpus: f64,
    /// Processes and threads together.
    pub pids: u32,
    pub idle_seconds: u64,
    /// A command that grows the workspace past this is stopped.
    pub workspace_limit_mb: u64,
    /// The Docker network of image builds and Prepare. The agent's container never has one.
    pub build_network: Option<String>,
    /// PEM certificates that package builds and Prepare trust besides the image's own.
    pub build_ca_file: Option<PathBuf>,
}

/// How the workspace gets into the container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilesMode {
    /// Shared where the engine has this kernel's files, and otherwise synced.
    Auto,
    Shared,
    Synced,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            docker_host: None,
            agreed_engines: Vec::new(),
            files: FilesMode::Auto,
            image: None,
            memory_mb: 4096,
            cpus: 4.0,
            pids: 1024,
            idle_seconds: 600,
            workspace_limit_mb: 20_480,
            build_network: None,
            build_ca_file: None,
        }
    }
}
