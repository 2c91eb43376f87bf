use std::io;

use pidesk_protocol::api::{ApiError, ErrorCode};
use pidesk_record::session::SessionId;
use pidesk_store::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error("there is no session {0}")]
    NoSession(SessionId),
    #[error("no model is set up: {0}")]
    NoModel(String),
    #[error(
        "the OS keyring cannot be used ({0}). Keep the key for this run only, or set it as an environment variable; PiDesk never writes a key to a file"
    )]
    NoKeyring(String),
    #[error(
        "the prompt has {length} characters and the limit is {limit}. Attach the text as a file, or raise limits.prompt_chars in the settings"
    )]
    PromptTooLong { length: usize, limit: usize },
    #[error("the session is working; wait for it or stop it first")]
    Busy,
    #[error("stopped")]
    Cancelled,
    /// The window is closing while a command is held. The work stays pending for the next start.
    #[error("PiDesk is closing")]
    Closing,
    #[error("could not {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("{name}: {fault}")]
    Connector { name: String, fault: pidesk_connector::Fault },
    #[error("a background task failed: {0}")]
    Task(#[from] tokio::task::JoinError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Agent(#[from] pidesk_agent::Error),
    #[error(transparent)]
    ScriptChanged(#[from] pidesk_gate::ScriptChanged),
    #[error(transparent)]
    Board(#[from] pidesk_board::BoardError),
    #[error(transparent)]
    Export(#[from] pidesk_export::ExportError),
    #[error(transparent)]
    Model(#[from] pidesk_conversation::ModelError),
    #[error(transparent)]
    Local(#[from] pidesk_local::LocalError),
    #[error(transparent)]
    Jev(#[from] pidesk_jev::JevError),
    #[error(transparent)]
    Workspace(#[from] pidesk_workspace::Error),
    #[error(transparent)]
    History(#[from] pidesk_history::HistoryError),
    #[error(transparent)]
    Sandbox(#[from] pidesk_sandbox::SandboxError),
}

impl Error {
    pub(crate) fn refused(reason: impl Into<String>) -> Self {
        Self::Refused(reason.into())
    }

    /// `action` completes "could not …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }

    pub(crate) fn connector(name: &str) -> impl FnOnce(pidesk_connector::Fault) -> Self {
        move |fault| Self::Connector { name: name.to_owned(), fault }
    }

    /// Whether a call that meets this can be given no result now.
    pub(crate) fn halts_work(&self) -> bool {
        matches!(self, Self::Store(_) | Self::Closing)
    }

    /// Only a cause that lies with this computer. Any other can quote a prompt, a command or a file.
    pub(crate) fn for_log(&self) -> Option<String> {
        use pidesk_sandbox::SandboxError::{Docker, NoEngine};
        match self {
            Self::Store(StoreError::Damaged(_)) => Some("the store is damaged".into()),
            Self::Task(_) => Some("a background task failed".into()),
            Self::Store(StoreError::DiskFull | StoreError::Sqlite(_) | StoreError::Io(_))
            | Self::NoKeyring(_)
            | Self::Io { .. }
            | Self::Sandbox(NoEngine(_) | Docker { .. }) => Some(self.to_string()),
            _ => None,
        }
    }
}

impl From<Error> for pidesk_agent::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Cancelled => Self::Stopped,
            Error::Store(StoreError::Unstorable(_)) => Self::Failed(error.to_string()),
            Error::Closing => Self::Halted(error.to_string()),
            Error::Store(_) => {
                tracing::error!(cause = error.for_log(), "the record cannot be written");
                Self::Halted(error.to_string())
            }
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NoModel(_) => Some(ErrorCode::NoModel),
            Error::NoKeyring(_) => Some(ErrorCode::NoKeyring),
            Error::PromptTooLong { .. } => Some(ErrorCode::PromptTooLong),
            Error::Cancelled => Some(ErrorCode::Cancelled),
            _ => None,
        };
        Self { message: error.to_string(), code }
    }
}
