//! Host-side file chores outside the workspace.

use std::{
    fs,
    io::{BufWriter, Write},
    path::Path,
};

use crate::{Error, Result};

/// Writes a file whole or not at all.
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&fs::File>) -> Result<()>,
) -> Result<()> {
    let failed = || Error::io(format!("write {}", path.display()));
    if fs::metadata(path).is_ok_and(|there| !there.is_file()) {
        // A pipe or a device is to be written to, and must not be replaced.
        let stream = fs::File::options().write(true).open(path).map_err(failed())?;
        let mut writer = BufWriter::new(&stream);
        return write(&mut writer).and_then(|()| writer.flush().map_err(failed()));
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed())?;
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path)).map_err(failed())?;
    let mut writer = BufWriter::new(draft.as_file());
    write(&mut writer)?;
    writer
        .into_inner()
        .map_err(|error| failed()(error.into_error()))?
        .sync_all()
        .map_err(failed())?;
    draft.persist(&path).map_err(|error| failed()(error.error))?;
    Ok(())
}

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
