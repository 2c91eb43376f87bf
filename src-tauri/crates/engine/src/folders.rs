//! Folders on the host, outside the workspace.

use std::{fs, io, path::Path};

use crate::{Error, Result};

/// The bytes under a folder. Links are not followed, and what cannot be read counts as nothing.
pub(crate) fn folder_size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// Removes a folder that may be absent, or hold folders that the sandbox made read-only.
pub(crate) fn remove_folder(folder: &Path) -> Result<()> {
    if !folder.exists() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mut locked = vec![folder.to_owned()];
        while let Some(next) = locked.pop() {
            // Whatever stays locked makes the removal below fail with its cause.
            let _ = fs::set_permissions(&next, fs::Permissions::from_mode(0o700));
            let inside = fs::read_dir(&next).into_iter().flatten().flatten();
            locked.extend(
                inside
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|entry| entry.path()),
            );
        }
    }
    fs::remove_dir_all(folder).map_err(Error::io(format!("remove {}", folder.display())))
}

/// Creates a folder and its parents, for this user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
