//! Unix modes, and what stands for them on Windows.

use std::{ffi::OsStr, fs::File, io, path::Path};

use cap_std::fs::{Dir, Metadata};

pub const OWNER_ALL: u32 = 0o700;

pub(crate) fn set_folder_mode(parent: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let metadata = parent.symlink_metadata(name)?;
    if !metadata.is_dir() || mode_of(&metadata) == mode {
        return Ok(());
    }
    parent.set_permissions(name, permissions(&metadata, mode))
}

pub(crate) fn make_writable(parent: &Dir, name: &OsStr) -> io::Result<()> {
    match parent.symlink_metadata(name)? {
        file if file.is_file() => {
            parent.set_permissions(name, permissions(&file, mode_of(&file) | 0o200))
        }
        _ => Ok(()),
    }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(permissions(&Metadata::from_file(file)?, mode).into_std(file)?)
}

#[cfg(unix)]
pub fn mode_of(metadata: &Metadata) -> u32 {
    cap_std::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(windows)]
pub fn mode_of(metadata: &Metadata) -> u32 {
    match (metadata.is_dir(), metadata.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

#[cfg(unix)]
fn permissions(_: &Metadata, mode: u32) -> cap_std::fs::Permissions {
    cap_std::fs::PermissionsExt::from_mode(mode)
}

#[cfg(windows)]
fn permissions(metadata: &Metadata, mode: u32) -> cap_std::fs::Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

/// For a root whose own mode others can take away.
pub fn reopen_to_owner(root: &Path) -> io::Result<()> {
    let mode = mode_of(&Metadata::from_just_metadata(std::fs::metadata(root)?));
    #[cfg(unix)]
    if mode & OWNER_ALL != OWNER_ALL {
        std::fs::set_permissions(
            root,
            std::os::unix::fs::PermissionsExt::from_mode(mode | OWNER_ALL),
        )?;
    }
    #[cfg(windows)]
    let _ = mode;
    Ok(())
}
