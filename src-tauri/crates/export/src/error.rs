//! Why an export could not be written, verified or imported.

use std::io;

use pidesk_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the export could not be written: {0}")]
    Io(#[from] io::Error),
    /// What is wrong with a file that was given to be verified or imported, and where.
    #[error("{0}")]
    Invalid(String),
}

pub(crate) type Result<T> = std::result::Result<T, ExportError>;

impl ExportError {
    pub(crate) fn invalid(problem: impl ToString) -> Self {
        Self::Invalid(problem.to_string())
    }

    /// Says which file a problem is in.
    pub(crate) fn within(self, file: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("{file}: {problem}")),
            other => other,
        }
    }
}
