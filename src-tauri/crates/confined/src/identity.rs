//! Knowing a folder by more than its path.

use std::{fs::Metadata, time::SystemTime};

use serde::{Deserialize, Serialize};

/// What stays with a folder when it is renamed, and differs for another made in its place.
/// A disk's own number is no part of it, as that can change at every restart. Callers store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FolderIdentity {
    inode: Option<u64>,
    /// A deleted folder's inode is soon used again.
    created: Option<SystemTime>,
}

impl FolderIdentity {
    pub fn of(folder: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = Some(std::os::unix::fs::MetadataExt::ino(folder));
        #[cfg(windows)]
        let inode = None;
        Self { inode, created: folder.created().ok().filter(|time| *time > SystemTime::UNIX_EPOCH) }
    }
}
