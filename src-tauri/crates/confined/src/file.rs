//! Opening and reading files without blocking on what is none.

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    path::Path,
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

/// Opens no link. One on the way to the file is followed only while it stays beneath `dir`.
/// The type is checked on the open handle, so a file swapped for a FIFO cannot hang the caller.
pub fn open_regular(dir: &Dir, path: impl AsRef<Path>) -> io::Result<(File, Metadata)> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = dir.open_with(path, &options)?.into_std();
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

pub fn create_new(dir: &Dir, path: impl AsRef<Path>) -> io::Result<File> {
    Ok(dir.open_with(path, OpenOptions::new().write(true).create_new(true))?.into_std())
}

/// Reads to the end of the file, or to `limit` if it grows meanwhile.
pub fn read_up_to(file: &File, metadata: &Metadata, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// An optional file: absent, unreadable, oversized and special ones all give `None`.
pub fn read_optional(dir: &Dir, path: impl AsRef<Path>, limit: u64) -> Option<Vec<u8>> {
    let (file, metadata) = open_regular(dir, path).ok()?;
    (metadata.len() <= limit).then(|| read_up_to(&file, &metadata, limit).ok())?
}

/// Makes a change of names in the folder survive a power cut.
pub fn sync_folder(folder: &Dir) -> io::Result<()> {
    // Windows cannot sync a folder; NTFS journals its names.
    if cfg!(windows) { Ok(()) } else { folder.open(".")?.sync_all() }
}
