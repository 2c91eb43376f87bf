//! The host side of read-only mounts.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use cap_fs_ext::FileTypeExt;
use cap_std::fs::Dir;
use pidesk_confined::{Entry, Kind, Visitor};
use pidesk_record::workspace::{MOUNTS_ROOT, Mount, MountSource, OWN_MOUNT};

use crate::{
    Cancel,
    error::{At, Error, Result},
    files::{open_host_folder, walk_until_cancelled},
};

/// A host folder that appears read-only at `/mnt/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostMount {
    pub(crate) name: String,
    folder: PathBuf,
    /// For the model, so it holds no host path.
    pub(crate) description: String,
    is_private: bool,
}

impl HostMount {
    /// A folder is used where it is; an S3 prefix is expected in `s3_root/NAME`.
    pub fn new(mount: &Mount, s3_root: &Path) -> Self {
        let (folder, description) = match &mount.source {
            MountSource::Folder { path } => (path.clone(), "a folder of the user's".to_owned()),
            source @ MountSource::S3 { .. } => {
                (s3_root.join(&mount.name), format!("a synced copy of {source}"))
            }
        };
        let is_private = !matches!(mount.source, MountSource::Folder { .. });
        Self { name: mount.name.clone(), folder, description, is_private }
    }

    /// `/mnt/pidesk`.
    pub fn own(folder: impl Into<PathBuf>) -> Self {
        let description = "PiDesk's own files, such as the full output of long commands".into();
        Self { name: OWN_MOUNT.into(), folder: folder.into(), description, is_private: true }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it appears in the sandbox.
    pub fn path(&self) -> String {
        format!("{MOUNTS_ROOT}/{}", self.name)
    }

    /// Where it is on the host.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether PiDesk alone writes to the folder.
    pub fn is_private(&self) -> bool {
        self.is_private
    }
}

/// Returns the folder's real path if it is safe to show to the sandbox.
///
/// The home and data folders hold keys and other sessions, and a socket can keep every command
/// from running, where the sandbox has no way to put it out of reach.
pub fn check_folder_mount(folder: &Path, data_folder: &Path, cancel: &Cancel) -> Result<PathBuf> {
    let real = dunce::canonicalize(folder).at(folder.display())?;
    let refuse = |why: &str| Error::Invalid(format!("{} cannot be mounted: {why}", real.display()));
    if !real.is_dir() {
        return Err(Error::NotFolder(real.display().to_string()));
    }
    let resolved = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if std::env::home_dir().is_some_and(|home| resolved(&home).starts_with(&real)) {
        return Err(refuse("it is or holds your home folder. Choose a folder inside it"));
    }
    let data_folder = resolved(data_folder);
    if data_folder.starts_with(&real) || real.starts_with(&data_folder) {
        return Err(refuse("it overlaps PiDesk's data folder"));
    }
    let search = SocketSearch::default();
    walk_until_cancelled(&open_host_folder(&real)?, Path::new(""), (), &search, cancel)?;
    match search.found.get() {
        Some(socket) => Err(refuse(&format!("it holds the socket {}", socket.display()))),
        None => Ok(real),
    }
}

#[derive(Default)]
struct SocketSearch {
    found: OnceLock<PathBuf>,
}

impl Visitor for SocketSearch {
    type Scope = ();

    fn visit(&self, (): &(), dir: &Dir, path: &Path, entry: &Entry) -> Option<()> {
        if entry.kind == Kind::Special
            && dir.symlink_metadata(&entry.name).is_ok_and(|found| found.file_type().is_socket())
        {
            self.found.get_or_init(|| path.to_owned());
        }
        Some(())
    }

    fn is_done(&self) -> bool {
        self.found.get().is_some()
    }
}
