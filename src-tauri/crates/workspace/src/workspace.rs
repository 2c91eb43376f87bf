use std::{collections::BTreeMap, path::Path, sync::Arc};

use cap_std::fs::Dir;
use pidesk_protocol::workspace::FileKind;
use pidesk_record::workspace::WORKSPACE_ROOT;
use pidesk_settings::WorkspaceSettings;

use crate::{
    HostMount,
    error::{At, Error, Result},
    files::{open_host_folder, read_up_to},
    resolve::Spelling,
};

const MIN_OUTPUT_BYTES: usize = 4 * 1024;
pub(crate) const MAX_OUTPUT_BYTES: usize = 50 * 1024;

/// `/workspace` and the mounts under `/mnt`, as the sandbox's shell sees them.
#[derive(Debug)]
pub struct Workspace {
    pub(crate) root: Arc<Dir>,
    pub(crate) root_path: Box<Path>,
    pub(crate) mounts: BTreeMap<String, HostMount>,
    pub(crate) settings: WorkspaceSettings,
    working_directory: String,
    /// Where a file tool's text stops.
    pub(crate) output_bytes: usize,
}

impl Workspace {
    /// `root` is the host folder that appears as `/workspace`.
    ///
    /// Mounts are opened on use, so an unplugged disk does not keep a session from opening.
    pub fn open(root: &Path, mounts: &[HostMount], settings: &WorkspaceSettings) -> Result<Self> {
        let mut table = BTreeMap::new();
        for mount in mounts {
            if table.insert(mount.name.clone(), mount.clone()).is_some() {
                return Err(Error::Invalid(format!("{} is mounted twice", mount.path())));
            }
        }
        let mut workspace = Self {
            root: Arc::new(open_host_folder(root)?),
            root_path: root.into(),
            mounts: table,
            settings: settings.clone(),
            working_directory: WORKSPACE_ROOT.to_owned(),
            output_bytes: MAX_OUTPUT_BYTES,
        };
        let steps = workspace.steps(&settings.working_directory)?;
        workspace.working_directory = format!("/{}", steps.join("/"));
        Ok(workspace)
    }

    /// Shortens the file tools' text for a reader that has room for only about `bytes` at a time.
    pub fn with_output_for(self, bytes: usize) -> Self {
        Self { output_bytes: bytes.clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES), ..self }
    }

    /// An absolute sandbox path. It may not exist: see [`Self::check_working_directory`].
    pub fn working_directory(&self) -> &str {
        &self.working_directory
    }

    pub fn check_working_directory(&self) -> Result<()> {
        self.resolve(&self.working_directory, Spelling::Exact)?.folder().map(drop)
    }

    /// A whole regular file, or [`Error::TooLarge`] if it is longer than `limit`.
    pub fn read_bytes(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        self.resolve(path, Spelling::Exact)?.read(limit)
    }

    /// The first `limit` bytes of a regular file.
    pub fn read_start(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let (file, metadata) = self.resolve(path, Spelling::Exact)?.open()?;
        read_up_to(&file, &metadata, limit).at(path)
    }

    /// Where `path` leads once links are followed, and what is there, if anything.
    pub fn locate(&self, path: &str) -> Result<(String, Option<FileKind>)> {
        let found = self.resolve(path, Spelling::Exact)?;
        let kind = found.kind();
        Ok((found.path, kind))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.resolve(path, Spelling::Exact).is_ok_and(|found| found.kind().is_some())
    }
}
