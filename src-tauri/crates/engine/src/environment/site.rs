//! The parts of a session that a change of its environment needs.

use std::path::PathBuf;

use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_sandbox::{Sandboxes, Site};

use crate::{
    Result,
    parts::{Checkpointer, Files, Journal, Lease, Live, Parts},
};

#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub journal: &'a Journal,
    pub files: &'a Files,
    pub live: &'a Live,
    pub checkpointer: &'a Checkpointer,
    pub lease: &'a Lease,
}

impl<'a> Setting<'a> {
    pub fn of(Parts { journal, files, live, checkpointer, lease, .. }: &'a Parts) -> Self {
        Self { journal, files, live, checkpointer, lease }
    }

    /// With the live log, Stop, and the person's registries.
    pub(super) fn sandboxes(self) -> Result<Sandboxes> {
        let (config, project) = (&self.files.config, self.journal.info()?.project);
        let sandboxes = self.files.sandboxes()?.attended(self.live.log(), self.live.cancel());
        Ok(sandboxes.with_registries(config.registries(project.as_deref())?))
    }

    pub(super) fn ground(self, environment: Environment, base: SandboxImage) -> Result<Ground> {
        let (session, workspace) = (self.journal.id().to_string(), self.files.layout.workspace()?);
        Ok(Ground { session, workspace, environment, base })
    }
}

/// The image that layers are made on, and whom they are for.
pub(super) struct Ground {
    session: String,
    pub workspace: PathBuf,
    pub environment: Environment,
    pub base: SandboxImage,
}

impl Ground {
    pub fn site(&self) -> Site<'_> {
        let Self { session, workspace, environment, base } = self;
        Site { session, workspace, environment, base }
    }
}
