/// Why a table cannot be read, as a clause to follow the file's name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
