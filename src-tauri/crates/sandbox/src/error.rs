use std::io;
use std::path::{Path, PathBuf};

use pidesk_protocol::sandbox::{DockerStatus, RemoteEngine};

pub(crate) type Result<T, E = SandboxError> = std::result::Result<T, E>;

/// From `Sandbox::run`, any of these means that the command did not start.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("{0}")]
    NoEngine(DockerStatus),
    #[error("Docker could not {doing}: {cause}")]
    Docker { doing: &'static str, cause: String },
    #[error("{}", .0.refusal())]
    NotAgreed(RemoteEngine),
    #[error(
        "The Docker engine at {endpoint} cannot see, or may not write to, a folder of this \
         computer ({cause}). Set files = \"auto\" under [sandbox], and the files are copied to it."
    )]
    NotShared { endpoint: String, cause: String },
    #[error("The files could not be synced with the sandbox: {0}.")]
    Sync(String),
    #[error("The folder {} is missing, so the sandbox cannot start.", .0.display())]
    FolderMissing(PathBuf),
    #[error(
        "{0} is a socket or a named pipe, which would lead out of the sandbox. No command runs \
         until it has been removed from the mounted folder."
    )]
    ChannelInMount(String),
    #[error("Docker could not mount a volume: {0}")]
    NoOverlay(String),
    #[error("The image {0} is no longer in Docker. Build the environment again or choose another.")]
    ImageMissing(String),
    #[error("The sandbox did not start from {image}, which needs sh and cat: {cause}")]
    NoShell { image: String, cause: String },
    #[error("{what} failed: {cause}")]
    Build {
        what: String,
        cause: String,
        /// More of the output than `cause` repeats.
        log: String,
    },
    #[error(
        "This session's toolchains or dependencies are no longer in Docker. Run Prepare again."
    )]
    LayerMissing,
    #[error("{0}")]
    Invalid(String),
    #[error("Cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("Cancelled.")]
    Cancelled,
}

impl SandboxError {
    /// What a failed build or set-up printed.
    pub(crate) fn log(&self) -> &str {
        if let Self::Build { log, .. } = self { log } else { "" }
    }

    pub(crate) fn docker(doing: &'static str) -> impl FnOnce(bollard::errors::Error) -> Self {
        move |error| Self::Docker { doing, cause: cause_of(error) }
    }

    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// The engine's own words, without the client's wrapping.
pub(crate) fn cause_of(error: bollard::errors::Error) -> String {
    use bollard::errors::Error::{
        DockerResponseServerError, DockerStreamError, RequestTimeoutError,
    };
    match error {
        DockerResponseServerError { message, .. } | DockerStreamError { error: message } => message,
        RequestTimeoutError => "it is not answering".to_owned(),
        // The client's own words name only the stage at which it failed.
        other @ bollard::errors::Error::HyperLegacyError { .. } => {
            format!("the connection failed ({})", root_cause(&other))
        }
        other => other.to_string(),
    }
}

pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

pub(crate) fn http_status(error: &bollard::errors::Error) -> Option<u16> {
    match error {
        bollard::errors::Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}
