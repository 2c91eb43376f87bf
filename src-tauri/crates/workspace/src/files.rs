//! Host folders with errors that name them, and replacing a file in one step.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use cap_std::fs::{Dir, Permissions};
use pidesk_confined::{Visitor, create_new, open_root};

use crate::{
    Cancel,
    error::{At, Error, Result, check_cancel},
};

pub(crate) fn open_host_folder(path: &Path) -> Result<Dir> {
    open_root(path).at(path.display())
}

pub(crate) fn real_folder(folder: &Path) -> Result<PathBuf> {
    let real = dunce::canonicalize(folder).at(folder.display())?;
    if real.is_dir() { Ok(real) } else { Err(Error::NotFolder(folder.display().to_string())) }
}

/// A walk for which being cancelled is an error.
pub(crate) fn walk_until_cancelled<V: Visitor>(
    dir: &Dir,
    path: &Path,
    scope: V::Scope,
    visitor: &V,
    cancel: &Cancel,
) -> Result<()> {
    pidesk_confined::walk(dir, path, scope, visitor, &|| cancel.is_cancelled()).at(Path::new(
        ".",
    )
    .join(path)
    .display())?;
    check_cancel(cancel)
}

/// A temporary file that is either renamed into place or removed. A reader or a crash sees the old
/// content or the new, never a mix, and a link that has the name is replaced, not followed.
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
