//! The session's copy of the files, and how a caller names one of them.

use std::path::{Path, PathBuf};

use pidesk_confined::{RelPath, Tree, reopen_to_owner};
use pidesk_record::workspace::WORKSPACE_ROOT;

use crate::error::{Attempt, HistoryError, Result};

pub(crate) struct WorkspaceFolder(PathBuf);

impl WorkspaceFolder {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// The sandbox can `chmod 0 /workspace`, and the root's own mode is in no checkpoint.
    pub fn open(&self) -> Result<Tree> {
        reopen_to_owner(&self.0)
            .and_then(|()| Tree::open(&self.0))
            .attempting(format_args!("open the workspace {}", self.0.display()))
    }

    pub fn has_link_on_the_way_to(&self, path: &RelPath) -> bool {
        path.ancestors().chain([path.clone()]).any(|part| self.0.join(part.to_path()).is_symlink())
    }
}

/// Takes a path relative to the workspace, or as the sandbox sees it.
pub(crate) fn parse_path(text: &str) -> Result<RelPath> {
    let relative = match text.strip_prefix(WORKSPACE_ROOT) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest.trim_start_matches('/'),
        _ => text,
    };
    RelPath::parse(relative).ok_or_else(|| HistoryError::BadPath(text.to_owned()))
}
