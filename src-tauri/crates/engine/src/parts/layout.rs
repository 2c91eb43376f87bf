//! Where a session's files are on the host.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use pidesk_record::session::SessionId;

use crate::{
    Config, Error, Result,
    folders::{create_private_folder, folder_size, remove_folder},
};

/// Memory-backed on Linux. Elsewhere the session's folder serves.
const RAM_FOLDER: &str = "/dev/shm";
const SCRATCH_PREFIX: &str = "pidesk-ephemeral-";
const FILE_FOLDERS: [&str; 2] = ["workspace", "pidesk"];

pub(crate) struct Layout {
    pub folder: PathBuf,
    /// For an ephemeral session, a file that names its scratch folder and is as old as its last use.
    scratch_note: Option<PathBuf>,
}

impl Layout {
    pub fn new(config: &Config, id: &SessionId, ephemeral: bool) -> Self {
        let scratch_note = ephemeral.then(|| notes_folder(config).join(id.as_str()));
        Self { folder: config.sessions_folder().join(id.as_str()), scratch_note }
    }

    pub fn is_ephemeral(&self) -> bool {
        self.scratch_note.is_some()
    }

    pub fn create(&self) -> Result<()> {
        if self.is_ephemeral() { Ok(()) } else { create_file_folders(&self.folder) }
    }

    /// What the sandbox sees as `/workspace`.
    pub fn workspace(&self) -> Result<PathBuf> {
        let workspace = self.files()?.join("workspace");
        if !workspace.is_dir() {
            return Err(Error::refused(format!(
                "this session's workspace folder is missing: {}",
                workspace.display()
            )));
        }
        Ok(workspace)
    }

    /// What the sandbox sees as `/mnt/pidesk`.
    pub fn own_mount(&self) -> Result<PathBuf> {
        Ok(self.files()?.join("pidesk"))
    }

    /// The versions that answers show or offer. No budget evicts them.
    pub fn kept(&self) -> Result<PathBuf> {
        Ok(self.files()?.join("kept"))
    }

    pub fn disk_use(&self) -> u64 {
        let scratch = self.scratch_note.as_deref().and_then(scratch_named_in);
        let elsewhere = scratch.filter(|scratch| !scratch.starts_with(&self.folder));
        folder_size(&self.folder) + elsewhere.map_or(0, |scratch| folder_size(&scratch))
    }

    /// Where formats up to 4 kept saved content.
    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    pub fn s3(&self) -> PathBuf {
        self.folder.join("s3")
    }

    pub fn runtime(&self) -> PathBuf {
        self.folder.join("runtime")
    }

    /// Where files are copied before they move into the workspace, and so on its file system.
    pub fn staging(&self) -> PathBuf {
        let scratch = self.scratch_note.as_deref().and_then(scratch_named_in);
        scratch.as_ref().unwrap_or(&self.folder).join("staging")
    }

    /// Where synced files wait before they move into the workspace.
    pub fn waiting_room(&self) -> Result<PathBuf> {
        Ok(self.files()?.join("arriving"))
    }

    /// The folder that holds the files. An ephemeral session gets a new one after a wipe.
    fn files(&self) -> Result<PathBuf> {
        let Some(note) = &self.scratch_note else { return Ok(self.folder.clone()) };
        if let Some(scratch) = scratch_named_in(note) {
            return Ok(scratch);
        }
        let failed = || Error::io("create an ephemeral workspace");
        let parent = Some(PathBuf::from(RAM_FOLDER))
            .filter(|ram| ram.is_dir())
            .unwrap_or_else(|| self.folder.clone());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = builder.prefix(SCRATCH_PREFIX).tempdir_in(parent).map_err(failed())?.keep();
        create_file_folders(&scratch)?;
        note.parent().map_or(Ok(()), create_private_folder).map_err(failed())?;
        fs::write(note, scratch.to_string_lossy().as_bytes()).map_err(failed())?;
        Ok(scratch)
    }

    /// Restarts an ephemeral session's idle time.
    pub fn touch(&self) {
        if let Some(Ok(note)) =
            self.scratch_note.as_ref().map(|note| fs::File::options().write(true).open(note))
        {
            // At worst the files are wiped early, which an ephemeral session allows.
            let _ = note.set_modified(std::time::SystemTime::now());
        }
    }

    /// Removes an ephemeral session's files, and says whether there were any.
    pub fn wipe(&self) -> Result<bool> {
        let Some(note) = self.scratch_note.as_ref().filter(|note| note.exists()) else {
            return Ok(false);
        };
        let scratch = scratch_named_in(note);
        // A look at the files makes the folders again. If they are gone, the system wiped them.
        let is_empty =
            |folder: PathBuf| fs::read_dir(folder).is_ok_and(|mut it| it.next().is_none());
        let was_empty = scratch
            .as_ref()
            .is_some_and(|it| FILE_FOLDERS.iter().all(|name| is_empty(it.join(name))));
        scratch.map_or(Ok(()), |scratch| remove_folder(&scratch))?;
        fs::remove_file(note).map_err(Error::io("wipe an ephemeral workspace"))?;
        Ok(!was_empty)
    }
}

/// The ephemeral sessions that still have files and were last used longer than `idle` ago.
pub(crate) fn idle_ephemeral_sessions(config: &Config, idle: Duration) -> Vec<SessionId> {
    let notes = fs::read_dir(notes_folder(config)).into_iter().flatten().flatten();
    let age = |note: &fs::DirEntry| note.metadata().ok()?.modified().ok()?.elapsed().ok();
    notes
        .filter(|note| age(note) >= Some(idle))
        .filter_map(|note| note.file_name().to_str()?.parse().ok())
        .collect()
}

fn notes_folder(config: &Config) -> PathBuf {
    config.home.join("ephemeral")
}

/// The name is checked because this folder gets wiped, and a note can be cut short by a crash.
fn scratch_named_in(note: &Path) -> Option<PathBuf> {
    let scratch = PathBuf::from(fs::read_to_string(note).ok()?);
    (scratch.file_name()?.to_str()?.starts_with(SCRATCH_PREFIX) && scratch.is_dir())
        .then_some(scratch)
}

fn create_file_folders(parent: &Path) -> Result<()> {
    FILE_FOLDERS
        .iter()
        .try_for_each(|name| fs::create_dir_all(parent.join(name)))
        .map_err(Error::io("create the session's folders"))
}
