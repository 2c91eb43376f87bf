use serde::{Deserialize, Serialize};

/// Why a document cannot be read, as a clause to follow its name.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self(format!("it is damaged ({cause})"))
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::new(cause)
    }
}

impl From<pidesk_table::Error> for Error {
    fn from(cause: pidesk_table::Error) -> Self {
        Self::new(cause)
    }
}
