use pidesk_conversation::ModelError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("stopped")]
    Stopped,
    /// The turn ends with this cause.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Nothing more can be recorded now. The turn stays as it is, to be resumed.
    #[error("{0}")]
    Halted(String),
}
