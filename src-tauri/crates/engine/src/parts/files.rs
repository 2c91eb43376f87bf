//! A session's files: where they are, how the tools see them, and their history.

use std::sync::Arc;

use pidesk_history::{History, Shelf};
use pidesk_record::workspace::{Mount, WORKSPACE_ROOT};
use pidesk_sandbox::{Sandboxes, Traces};
use pidesk_settings::{Settings, WorkspaceSettings};
use pidesk_workspace::{HostMount, Workspace};

use super::{journal::Journal, layout::Layout};
use crate::{Config, Error, Result};

#[derive(Clone)]
pub(crate) struct Files {
    pub config: Arc<Config>,
    pub layout: Arc<Layout>,
    /// `None` for an ephemeral session.
    pub history: Option<Arc<History>>,
    journal: Journal,
}

impl Files {
    pub fn new(config: Arc<Config>, journal: Journal) -> Result<Self> {
        let layout = Arc::new(Layout::new(&config, journal.id(), journal.info()?.ephemeral));
        let history = (!layout.is_ephemeral()).then(|| {
            let settings = config.settings().unwrap_or_default().history;
            let workspace = layout.folder.join("workspace");
            let shelf = Shelf {
                pool: config.content_folder(),
                session: journal.id().to_string(),
                own: layout.objects(),
            };
            Arc::new(History::open(journal.store().db(), shelf, &workspace, settings))
        });
        Ok(Self { config, layout, history, journal })
    }

    /// With this session's own choices applied.
    pub fn settings(&self) -> Result<Settings> {
        self.config.settings_for(self.journal.info()?)
    }

    /// On this session's engine.
    pub fn sandboxes(&self) -> Result<Sandboxes> {
        Ok(Sandboxes::new(self.settings()?.sandbox, &self.config.home))
    }

    pub fn traces(&self) -> Traces {
        Traces::in_runtime(&self.layout.runtime())
    }

    /// With the saved content that it shares with other sessions.
    pub fn disk_use(&self) -> Result<u64> {
        let saved = self.history.as_ref().map(|history| history.stored_bytes()).transpose()?;
        Ok(self.layout.disk_use() + saved.unwrap_or_default())
    }

    /// The file tools' view of `/workspace` and the mounts.
    pub fn workspace(&self) -> Result<Workspace> {
        let (info, mut settings) =
            (self.journal.info()?, self.config.settings_file.read()?.workspace);
        settings.apply(info.options);
        Ok(self.open_workspace(&info.mounts, &settings)?.with_encodings(info.encodings))
    }

    pub fn workspace_under(&self, settings: &WorkspaceSettings) -> Result<Workspace> {
        self.open_workspace(&self.journal.info()?.mounts, settings)
    }

    fn open_workspace(&self, mounts: &[Mount], settings: &WorkspaceSettings) -> Result<Workspace> {
        let root = self.layout.workspace()?;
        let mut mounts: Vec<_> = mounts.iter().map(|it| self.host_mount(it)).collect();
        mounts.push(HostMount::own(self.layout.own_mount()?));
        Ok(Workspace::open(&root, &mounts, settings)?)
    }

    pub fn host_mount(&self, mount: &Mount) -> HostMount {
        HostMount::new(mount, &self.layout.s3())
    }

    pub fn required_history(&self) -> Result<Arc<History>> {
        self.history.clone().ok_or_else(|| {
            Error::refused("a temporary session has no project and keeps no checkpoints")
        })
    }

    /// The project's folder, provided that it is still the one that was copied.
    pub fn project(&self) -> Result<String> {
        let project = self.journal.info()?.project;
        let project = project.ok_or_else(|| Error::refused("this session has no project"))?;
        self.required_history()?.check_project()?;
        Ok(project)
    }
}

/// A sandbox path as checkpoints name it; `None` outside `/workspace`.
pub(crate) fn relative(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(WORKSPACE_ROOT)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}
