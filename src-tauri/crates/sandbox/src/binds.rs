//! Host files that are bound into a container.

use std::path::{Path, PathBuf};

use bollard::models::{Mount, MountBindOptions, MountType};

use crate::error::{Result, SandboxError};

pub(crate) fn bind(source: String, target: &str, read_only: bool) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(source),
        target: Some(target.to_owned()),
        read_only: Some(read_only),
        // Older engines leave mounts beneath a read-only one writable.
        bind_options: Some(MountBindOptions { non_recursive: Some(true), ..Default::default() }),
        ..Default::default()
    }
}

/// A file that is right is left alone, so that a sandbox can start on a full disk to free it.
pub(crate) fn write_if_different(folder: &Path, name: &str, content: &str) -> Result<PathBuf> {
    std::fs::create_dir_all(folder).map_err(SandboxError::file(folder))?;
    let path = folder.join(name);
    if !std::fs::read_to_string(&path).is_ok_and(|present| present == content) {
        std::fs::write(&path, content).map_err(SandboxError::file(&path))?;
    }
    Ok(path)
}
