use pidesk_store::StoreError;

/// Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
pub enum BoardError {
    #[error("{file} was not imported: {cause}")]
    Import { file: String, cause: String },
    /// A query or a question that cannot be used.
    #[error("{0}")]
    Invalid(String),
    #[error("the board could not be written: {0}")]
    Write(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}
