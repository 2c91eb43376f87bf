use std::{fmt::Display, io, path::PathBuf};

use pidesk_record::changes::Refusal;
use pidesk_store::StoreError;

pub(crate) type Result<T> = std::result::Result<T, HistoryError>;

const RELOCATE: &str = "point to it: with Locate in Changes, or `pidesk-cli relocate ID FOLDER`";

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("could not {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("this session has no project folder, so there is nothing to apply to or refresh from")]
    NoProject,
    #[error("the project folder {} cannot be read: {cause}", path.display())]
    ProjectUnreadable { path: PathBuf, cause: String },
    #[error("the project is no longer at {}. If you moved it, {RELOCATE}", .0.display())]
    ProjectGone(PathBuf),
    #[error("the folder at {} is not the one that this session copied. If the project has moved, or this is it all the same, {RELOCATE}", .0.display())]
    ProjectReplaced(PathBuf),
    #[error("{} lacks most of this session's files, so it is not the project", .0.display())]
    NotTheProject(PathBuf),
    #[error("this session has no checkpoints")]
    NoBaseline,
    #[error("this session has no checkpoint {0}")]
    NoSuchCheckpoint(u64),
    #[error("checkpoint {seq} cannot be taken after checkpoint {newest}")]
    OutOfOrder { seq: u64, newest: u64 },
    #[error(
        "{0} changed after the last checkpoint and would be lost, so nothing was touched. Try again"
    )]
    Unsaved(String),
    #[error(
        "{0} is not among the changes. Name a path as `changes` lists it, and an ignored file by itself"
    )]
    NotChanged(String),
    #[error(
        "there is no hunk {0}: it is from an outdated diff, or was already applied or discarded. List the changes again"
    )]
    OutdatedHunk(String),
    #[error(
        "{0} is not the id of a hunk. Give it whole, as `changes --json` has it, and name any path before --hunk"
    )]
    NoHunkId(String),
    #[error("that conflict in {0} is no longer as it was shown. Look at it again")]
    OutdatedConflict(String),
    #[error("{0}, so nothing was touched")]
    Untouched(Refusal),
    #[error("name the files or hunks to discard")]
    NothingNamed,
    #[error("there is nothing to commit")]
    NothingToCommit,
    #[error(transparent)]
    Git(#[from] pidesk_workspace::Error),
    #[error("{0} is not a path inside the workspace")]
    BadPath(String),
    #[error("there is no Apply {0} to undo, or it was already undone")]
    NothingToUndo(u64),
}

impl From<rusqlite::Error> for HistoryError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<serde_json::Error> for HistoryError {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

pub(crate) trait Attempt<T> {
    /// Completes "could not …".
    fn attempting(self, action: impl Display) -> Result<T>;
}

impl<T> Attempt<T> for io::Result<T> {
    fn attempting(self, action: impl Display) -> Result<T> {
        self.map_err(|source| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                StoreError::DiskFull.into()
            }
            _ => HistoryError::Io { action: action.to_string(), source },
        })
    }
}
