use std::{fmt::Display, io};

use pidesk_protocol::sizes::format_size;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages are written for the person or the model that named the path.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is outside /workspace and the mounts under /mnt")]
    Outside(String),
    #[error("{0} is refused: a path may not contain '..'. Give it from /workspace instead")]
    ParentStep(String),
    #[error("{path} is refused: it follows a link to {target}, outside /workspace and the mounts")]
    LinkLeadsOutside { path: String, target: String },
    #[error("{0} follows too many links")]
    LinkLoop(String),
    #[error("{0} is on a read-only mount. Write under /workspace instead")]
    ReadOnlyMount(String),
    #[error("{0} does not exist")]
    NotFound(String),
    #[error("{0} is a folder, not a file")]
    IsFolder(String),
    #[error("{0} is not a folder")]
    NotFolder(String),
    #[error("{0} is not a regular file (it is a FIFO, socket or device)")]
    Special(String),
    #[error("{what} is {}, over the limit of {}", format_size(*bytes), format_size(*limit))]
    TooLarge { what: String, bytes: u64, limit: u64 },
    #[error("the copy needs {}, but the disk has only {} free", format_size(*needed), format_size(*free))]
    NoRoom { needed: u64, free: u64 },
    /// The message is the whole explanation.
    #[error("{0}")]
    Invalid(String),
    #[error("{path} cannot be read: {cause}")]
    Document { path: String, cause: pidesk_document::Error },
    #[error("{location}: {cause}")]
    S3 { location: String, cause: String },
    #[error("{what} cannot be read: {cause}")]
    Git { what: String, cause: String },
    #[error("{path}: {cause}")]
    Io { path: String, cause: io::Error },
    #[error("cancelled")]
    Cancelled,
}

pub(crate) trait At<T> {
    /// Names the path that an I/O error is about.
    fn at(self, path: impl Display) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl Display) -> Result<T> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::NotFound(path.to_string()),
            _ => Error::Io { path: path.to_string(), cause },
        })
    }
}

impl<T> At<T> for pidesk_document::Result<T> {
    fn at(self, path: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Document { path: path.to_string(), cause })
    }
}

pub(crate) fn check_cancel(cancel: &crate::Cancel) -> Result<()> {
    if cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
