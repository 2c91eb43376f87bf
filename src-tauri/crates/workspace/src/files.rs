//! Opening and replacing files beneath a folder handle, without following a link or blocking.

use std::{
    ffi::OsStr,
    fs::{File, Metadata},
    io::{self, Read, Write},
    path::Path,
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, FileType, OpenOptions, Permissions};
use pidesk_protocol::workspace::FileKind;

use crate::error::{At, Result};

pub(crate) fn open_host_folder(path: &Path) -> Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority()).at(path.display())
}

pub(crate) fn kind_of(file_type: FileType) -> FileKind {
    if file_type.is_symlink() {
        FileKind::Link
    } else if file_type.is_dir() {
        FileKind::Folder
    } else if file_type.is_file() {
        FileKind::File
    } else {
        FileKind::Special
    }
}

/// The type is checked on the open handle, so a file swapped for a FIFO cannot hang the caller.
pub(crate) fn open_regular(dir: &Dir, path: impl AsRef<Path>) -> io::Result<(File, Metadata)> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = dir.open_with(path, &options)?.into_std();
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}

pub(crate) fn create_new(dir: &Dir, path: impl AsRef<Path>) -> io::Result<File> {
    Ok(dir.open_with(path, OpenOptions::new().write(true).create_new(true))?.into_std())
}

/// Reads to the end of the file, or to `limit` if it grows meanwhile.
pub(crate) fn read_up_to(file: &File, metadata: &Metadata, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// An optional file: absent, unreadable, oversized and special ones all give `None`.
pub(crate) fn read_optional(dir: &Dir, path: impl AsRef<Path>, limit: u64) -> Option<Vec<u8>> {
    let (file, metadata) = open_regular(dir, path).ok()?;
    (metadata.len() <= limit).then(|| read_up_to(&file, &metadata, limit).ok())?
}

/// Replaces `name` in one step: a reader or a crash sees the old content or the new, never a mix.
/// A link at `name` is replaced, not followed.
pub fn write_atomically(
    dir: &Dir,
    name: &OsStr,
    bytes: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<()> {
    StagedFile::with_content(dir, bytes, permissions)?.commit(name)
}

/// A temporary file that is either renamed into place or removed.
pub(crate) struct StagedFile<'a> {
    dir: &'a Dir,
    name: String,
    pub file: File,
}

impl<'a> StagedFile<'a> {
    pub fn create(dir: &'a Dir) -> io::Result<Self> {
        let name = format!(".pidesk-{}.tmp", uuid::Uuid::new_v4().simple());
        Ok(Self { file: create_new(dir, &name)?, dir, name })
    }

    /// Only while nothing is being staged in `dir`. One that stays shows among the changes.
    pub fn remove_abandoned(dir: &Dir) {
        for name in dir.entries().into_iter().flatten().flatten().map(|entry| entry.file_name()) {
            let id =
                name.to_str().and_then(|name| name.strip_prefix(".pidesk-")?.strip_suffix(".tmp"));
            if id.is_some_and(|id| uuid::Uuid::try_parse(id).is_ok()) {
                let _ = dir.remove_file(&name);
            }
        }
    }

    pub fn with_content(
        dir: &'a Dir,
        bytes: &[u8],
        permissions: Option<Permissions>,
    ) -> io::Result<Self> {
        let mut staged = Self::create(dir)?;
        if let Some(permissions) = permissions {
            staged.file.set_permissions(permissions.into_std(&staged.file)?)?;
        }
        staged.file.write_all(bytes)?;
        staged.file.sync_all()?;
        Ok(staged)
    }

    pub fn commit(mut self, path: impl AsRef<Path>) -> io::Result<()> {
        self.dir.rename(&self.name, self.dir, path)?;
        self.name.clear();
        Ok(())
    }
}

impl Drop for StagedFile<'_> {
    fn drop(&mut self) {
        if !self.name.is_empty() {
            // The error that led here is the one worth reporting.
            let _ = self.dir.remove_file(&self.name);
        }
    }
}
