//! Knowing a folder by more than its path.

use std::{io, time::SystemTime};

use cap_fs_ext::MetadataExt;
use cap_std::fs::{Dir, Metadata};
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
    pub fn of(folder: &Dir) -> io::Result<Self> {
        let found = Metadata::from_file(&folder.try_clone()?.into_std_file())?;
        let created = found.created().ok().map(|time| time.into_std());
        // Windows gives a new folder the creation time of one that has just had its name, and its
        // number tells them apart by itself.
        let created = created.filter(|time| cfg!(unix) && *time > SystemTime::UNIX_EPOCH);
        Ok(Self { inode: Some(MetadataExt::ino(&found)), created })
    }
}
