//! What can go wrong with a server. Each cause reads as a sentence whose subject is the server.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// Why a server cannot be used now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    #[error("it needs a sign-in, in Settings or with `pidesk-cli connectors login`, or a token")]
    NeedsSignIn,
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    pub(crate) fn of(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    pub(crate) fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed(cause) => Self::Failed(reword(cause)),
            Self::NeedsSignIn => self,
        }
    }
}

/// Why a request has no result, by what the server may have done with it.
#[derive(Debug)]
pub enum CallError {
    /// It never got as far as the tool.
    NotTaken(Fault),
    /// The server answered with an error of the protocol.
    Rejected(String),
    /// It may have happened.
    Unanswered(String),
}

impl CallError {
    pub(crate) fn fault(&self) -> Fault {
        match self {
            Self::NotTaken(fault) => fault.clone(),
            Self::Rejected(cause) | Self::Unanswered(cause) => Fault::of(cause),
        }
    }

    pub(crate) fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::NotTaken(fault) => Self::NotTaken(fault.reworded(reword)),
            Self::Rejected(cause) => Self::Rejected(reword(cause)),
            Self::Unanswered(cause) => Self::Unanswered(reword(cause)),
        }
    }
}
