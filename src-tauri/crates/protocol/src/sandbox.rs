//! The sandbox: its settings, its images, and how a command in it ends.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    /// The engine's address, such as `unix:///var/run/docker.sock`. Unset, it is searched for.
    pub docker_host: Option<String>,
    /// An image to use in place of the default one.
    pub image: Option<String>,
    pub memory_mb: u64,
    /// Never more than the engine has.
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

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            docker_host: None,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxState {
    #[default]
    Stopped,
    Building,
    Starting,
    Running,
}

/// Whether a Docker engine can be used and, if not, what the person should do on this system.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum DockerStatus {
    Ready {
        endpoint: String,
        chosen_by: EndpointSource,
        version: String,
    },
    Absent {
        next_step: String,
    },
    Stopped {
        endpoint: String,
        can_start: bool,
        next_step: String,
    },
    /// Something takes the connection, as an engine that is busy or waking does.
    NotAnswering {
        endpoint: String,
    },
    Forbidden {
        endpoint: String,
        next_step: String,
    },
    /// An address PiDesk cannot speak to, or an engine that runs Windows containers.
    Unsupported {
        endpoint: String,
        next_step: String,
    },
}

impl DockerStatus {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready { .. })
    }
}

impl fmt::Display for DockerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready { endpoint, chosen_by, version } => {
                write!(f, "Docker {version} at {endpoint}, from {chosen_by}.")
            }
            Self::Absent { next_step } => write!(f, "Docker is not installed. {next_step}"),
            Self::Stopped { endpoint, next_step, .. } => {
                write!(f, "Docker is not running at {endpoint}. {next_step}")
            }
            Self::NotAnswering { endpoint } => write!(
                f,
                "Docker is not answering at {endpoint}. It may be busy, paused or waking up. \
                 If it stays so, restart it."
            ),
            Self::Forbidden { endpoint, next_step } => {
                write!(f, "You do not have permission to use Docker at {endpoint}. {next_step}")
            }
            Self::Unsupported { endpoint, next_step } => {
                write!(f, "PiDesk cannot use the Docker engine at {endpoint}. {next_step}")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EndpointSource {
    Setting,
    DockerHost,
    Context { name: String },
    KnownSocket { product: String },
}

impl fmt::Display for EndpointSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting => f.write_str("the docker_host setting"),
            Self::DockerHost => f.write_str("DOCKER_HOST"),
            Self::Context { name } => write!(f, "the Docker context {name}"),
            Self::KnownSocket { product } => write!(f, "the usual socket of {product}"),
        }
    }
}

/// What a session's image is made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Environment {
    #[default]
    Default,
    /// The default image with pandas, matplotlib, openpyxl and DuckDB.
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

/// How a project's dependencies would be installed. The person may edit `command`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreparePlan {
    /// Relative to the project's root. An ignored one's manifest stands in for it.
    pub lockfiles: Vec<String>,
    pub command: String,
}

/// Why a command ended. It displays as a sentence for the model and the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CommandEnd {
    Exited { code: i32 },
    TimedOut { seconds: u64 },
    Stopped,
    OutOfMemory { limit_mb: u64 },
    TooManyProcesses { limit: u32 },
    TooMuchOutput { limit_mb: u64 },
    WorkspaceFull { limit_mb: u64 },
    DiskFull,
    ShellKilled,
    ContainerLost,
    EngineLost,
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
            Self::EngineLost => {
                write!(f, "The Docker engine stopped or restarted while the command ran. {FRESH}")
            }
        }
    }
}
