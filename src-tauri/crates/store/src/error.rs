use rusqlite::{ErrorCode, ffi::SQLITE_IOERR_SHMSIZE};

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "this session was saved by a newer PiDesk (format {found}; this one reads up to {newest}). It was left untouched: update PiDesk to open it"
    )]
    NewerFormat { found: u32, newest: u32 },
    #[error(
        "the disk is full, so the step could not be saved and was stopped. Free some space, then resume"
    )]
    DiskFull,
    #[error("the session's store is damaged: {0}")]
    Damaged(String),
    /// Nothing was committed, and trying again would not help.
    #[error("this cannot be saved in the session's record: {0}")]
    Unstorable(String),
    #[error(
        "this session is in use by {0}. It can be watched and exported, but not changed until that process leaves it"
    )]
    Owned(String),
    #[error("the session's store failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the session's folder could not be used: {0}")]
    Io(#[from] std::io::Error),
}

impl StoreError {
    pub(crate) fn unstorable(cause: impl ToString) -> Self {
        Self::Unstorable(cause.to_string())
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            // Opening a store makes its shared index, which is the first thing to find no room.
            _ if error
                .sqlite_error()
                .is_some_and(|e| e.extended_code.get() == SQLITE_IOERR_SHMSIZE) =>
            {
                Self::DiskFull
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Sqlite(error),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
