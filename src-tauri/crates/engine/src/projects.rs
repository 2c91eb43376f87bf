//! What is remembered about a project folder from one session to the next.

use std::{collections::BTreeMap, path::PathBuf};

use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_sandbox::Prepared;
use serde::{Deserialize, Serialize};

use crate::{Result, json_file};

/// Stands for the path of the project in sessions that have none.
pub(crate) const NO_PROJECT: &str = "";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectMemory {
    pub environment: Environment,
    /// What `environment` was built into, unless that is the default one.
    pub image: Option<SandboxImage>,
    /// What the person runs in place of the suggested steps.
    pub prepare_command: Option<String>,
    pub kept: Option<Kept>,
}

/// The result of the project's last Prepare.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// A hash of the files that decided it.
    pub inputs: String,
    /// The digest of the image that it lies on.
    pub base: String,
    pub prepared: Prepared,
}

pub(crate) struct Projects {
    pub file: PathBuf,
}

impl Projects {
    fn all(&self) -> Result<BTreeMap<String, ProjectMemory>> {
        json_file::read(&self.file)
    }

    pub fn recall(&self, project: &str) -> Result<ProjectMemory> {
        Ok(self.all()?.remove(project).unwrap_or_default())
    }

    pub fn remember(&self, project: &str, memory: &ProjectMemory) -> Result<()> {
        let mut projects = self.all()?;
        projects.insert(project.to_owned(), memory.clone());
        json_file::write(&self.file, &projects, "remember the project")
    }
}
