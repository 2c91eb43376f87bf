//! The state of Docker and of a sandbox, and what Prepare would run.

use std::fmt;

use serde::{Deserialize, Serialize};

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
        #[serde(default)]
        is_podman: bool,
        /// Whether files are copied to it and back, rather than shared.
        #[serde(default)]
        syncs: bool,
        #[serde(default)]
        remote: Option<Box<RemoteEngine>>,
        /// Where it cannot give a sandbox the limits of the settings, in sentences.
        #[serde(default)]
        shortfalls: Box<[String]>,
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

/// An engine on another computer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteEngine {
    pub endpoint: String,
    pub machine: String,
    /// Whether the person has agreed that their files go there.
    pub is_agreed: bool,
}

impl RemoteEngine {
    pub fn refusal(&self) -> String {
        let Self { endpoint, machine, .. } = self;
        format!(
            "The engine at {endpoint} is on another computer, {machine}, and you have not agreed \
             that your files go there. To agree, press the sandbox chip in the window, pass \
             --engine, or name it as docker_host in settings.toml."
        )
    }
}

/// A mounted folder, which an engine on another computer gets as a copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MountCopy {
    pub path: String,
    pub bytes: u64,
}

impl fmt::Display for MountCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, crate::sizes::format_size(self.bytes))
    }
}

impl DockerStatus {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready { .. })
    }
}

impl fmt::Display for DockerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready { endpoint, chosen_by, version, is_podman, syncs, remote, shortfalls } => {
                let product = if *is_podman { "Podman" } else { "Docker" };
                write!(f, "{product} {version} at {endpoint}, from {chosen_by}.")?;
                match remote {
                    Some(remote) if !remote.is_agreed => write!(f, " {}", remote.refusal())?,
                    _ if *syncs => f.write_str(" Files are synced to it.")?,
                    _ => {}
                }
                shortfalls.iter().try_for_each(|sentence| write!(f, " {sentence}"))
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
            Self::Setting => f.write_str("the docker_host setting or the session's choice"),
            Self::DockerHost => f.write_str("DOCKER_HOST"),
            Self::Context { name } => write!(f, "the Docker context {name}"),
            Self::KnownSocket { product } => write!(f, "the usual socket of {product}"),
        }
    }
}

/// How a project would be set up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreparePlan {
    /// What PiDesk found to set up, in plain words. Empty if it found nothing.
    pub summary: Vec<String>,
    /// The commands that install the dependencies. The person may edit them.
    pub suggested: String,
    /// What the person ran in their place last time.
    pub own: Option<String>,
}
