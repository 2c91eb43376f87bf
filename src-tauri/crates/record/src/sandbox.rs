//! A sandbox's images, and how a command in it ends.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

/// Begins a line of a result that tells of synced files which did not come back.
pub const NOT_SYNCED: &str = "[Not synced:";

/// What a session's image is made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Environment {
    #[default]
    Default,
    /// The default image with what analysis, charts and office files need.
    Data,
    /// Any local or pullable image with a POSIX shell.
    Image { name: String },
    /// The default image with these packages.
    Packages {
        #[serde(default)]
        apt: Vec<String>,
        #[serde(default)]
        pip: Vec<String>,
        #[serde(default)]
        npm: Vec<String>,
    },
    /// Built with the file's folder as its context.
    Dockerfile { path: PathBuf },
}

/// An image that was built, pulled or prepared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxImage {
    pub name: String,
    /// The image's id, `sha256:…`. Containers start from this, whatever the name points to later.
    pub digest: String,
    /// What is installed, in sentences for the model.
    pub installed: String,
}

/// Why a command ended. It displays as a sentence for the model and the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CommandEnd {
    Exited {
        code: i32,
    },
    TimedOut {
        seconds: u64,
    },
    Stopped,
    OutOfMemory {
        limit_mb: u64,
    },
    TooManyProcesses {
        limit: u32,
    },
    TooMuchOutput {
        limit_mb: u64,
    },
    WorkspaceFull {
        limit_mb: u64,
    },
    DiskFull,
    ShellKilled,
    ContainerLost,
    EngineLost,
    /// It succeeded, but with synced files, and its changes have not come back.
    NotFetched,
}

impl CommandEnd {
    pub fn is_success(self) -> bool {
        self == Self::Exited { code: 0 }
    }
}

impl fmt::Display for CommandEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FRESH: &str = "It may have run in part. The next command starts a new sandbox, \
                             with the files in /workspace kept.";
        match self {
            Self::Exited { code } => write!(f, "The command exited with code {code}."),
            Self::TimedOut { seconds } => write!(
                f,
                "The command timed out after {seconds} s and was killed with all it had started."
            ),
            Self::Stopped => f.write_str("The command was stopped, with all it had started."),
            Self::OutOfMemory { limit_mb } => write!(
                f,
                "The command ran out of memory: the sandbox has {limit_mb} MB, files in /tmp included."
            ),
            Self::TooManyProcesses { limit } => write!(
                f,
                "The command was killed because the sandbox reached its limit of {limit} processes. {FRESH}"
            ),
            Self::TooMuchOutput { limit_mb } => {
                write!(f, "The command was killed after printing more than {limit_mb} MB.")
            }
            Self::WorkspaceFull { limit_mb } => write!(
                f,
                "The command was killed because the workspace reached its limit of {limit_mb} MB. \
                 Delete files to make room."
            ),
            Self::DiskFull => f.write_str(
                "The command ended because the disk that holds the workspace is full. \
                 Delete files to make room.",
            ),
            Self::ShellKilled => write!(f, "The command killed the shell that ran it. {FRESH}"),
            Self::ContainerLost => write!(
                f,
                "The sandbox's container ended while the command ran: Docker stopped it, or the \
                 command killed its main process. {FRESH}"
            ),
            Self::NotFetched => f.write_str(
                "The command ran to its end, but its changes have not come back from the engine. ",
            ),
            Self::EngineLost => {
                write!(
                    f,
                    "The Docker engine stopped or restarted, or the connection to it was lost, while the command ran. {FRESH}"
                )
            }
        }
    }
}
