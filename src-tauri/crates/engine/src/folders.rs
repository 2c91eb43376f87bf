//! Folders on the host, outside the workspace.

use std::{fs, io, path::Path};

use pidesk_confined::{RelPath, Tree};

use crate::{Error, Result};

/// The bytes under a folder. Links are not followed, and what cannot be read counts as nothing.
pub(crate) fn folder_size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// Removes a folder that may be absent, or hold what is read-only.
pub(crate) fn remove_folder(folder: &Path) -> Result<()> {
    if !folder.exists() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    let name = RelPath::from_relative(folder.file_name().unwrap_or_default().as_ref());
    let removed = match folder.parent().filter(|_| !name.is_root()) {
        Some(parent) => Tree::open(parent).and_then(|tree| tree.place(&name)?.remove_all()),
        None => fs::remove_dir_all(folder),
    };
    removed.map_err(Error::io(format!("remove {}", folder.display())))
}

/// Creates a folder and its parents, for this user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
