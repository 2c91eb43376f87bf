//! How a file in a mounted folder looks through an overlay that remembers nothing old of it.

use std::path::Path;

/// What `compare_files` in `shell.sh` should find.
pub(crate) struct Sighting {
    /// As the container sees it, and with no line break.
    pub path: String,
    /// An overlay keeps a file that it remembers alive, so no other can have taken its number.
    pub inode: Option<u64>,
    pub opens: bool,
}

impl Sighting {
    /// Of `file` on the host, by the owner of `workspace`. `None` if looking would not settle it.
    #[cfg(unix)]
    pub fn of(file: &Path, path: &Path, workspace: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;

        let path = path.to_str().filter(|path| !path.contains('\n'))?.to_owned();
        let found = match file.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Some(Self { path, inode: None, opens: false });
            }
            found => found.ok()?,
        };
        // Only running a program would show whether the overlay lets it run.
        if found.is_file() && found.mode() & 0o111 != 0 {
            return None;
        }
        let user = workspace.metadata().ok()?;
        let may_read = match (found.uid() == user.uid(), found.gid() == user.gid()) {
            (true, _) => 0o400,
            (false, true) => 0o040,
            (false, false) => 0o004,
        };
        let opens = found.is_file() && found.mode() & may_read != 0;
        Some(Self { path, inode: Some(found.ino()), opens })
    }

    #[cfg(not(unix))]
    pub fn of(_: &Path, _: &Path, _: &Path) -> Option<Self> {
        None
    }
}
