//! `[workspace]`: the agent's view of the files.

use pidesk_record::{session::SessionOptions, workspace::WORKSPACE_ROOT};
use serde::{Deserialize, Serialize};

const DEFAULT_IMPORT_LIMIT_MB: u64 = 10 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceSettings {
    /// Where relative paths and commands start: absolute, or relative to `/workspace`.
    pub working_directory: String,
    /// Load the project's `AGENTS.md` or `CLAUDE.md`.
    pub context_files: bool,
    pub stale_write_protection: bool,
    pub mount_prompt_append: Option<String>,
    pub mount_prompt_replace: Option<String>,
    /// The most that one project, attachment or S3 prefix may copy, in MiB.
    pub import_limit_mb: u64,
    /// The AWS profile for S3 mounts, unless `AWS_PROFILE` names one.
    pub aws_profile: Option<String>,
}

impl WorkspaceSettings {
    /// A session's own options win over the settings.
    pub fn apply(&mut self, options: SessionOptions) {
        if let Some(folder) = options.working_directory {
            self.working_directory = folder;
        }
        self.context_files = options.context_files.unwrap_or(self.context_files);
        self.stale_write_protection =
            options.stale_write_protection.unwrap_or(self.stale_write_protection);
        self.mount_prompt_append = options.mount_prompt_append.or(self.mount_prompt_append.take());
        self.mount_prompt_replace =
            options.mount_prompt_replace.or(self.mount_prompt_replace.take());
    }

    pub fn import_limit_bytes(&self) -> u64 {
        self.import_limit_mb.saturating_mul(1024 * 1024)
    }
}

impl Default for WorkspaceSettings {
    fn default() -> Self {
        Self {
            working_directory: WORKSPACE_ROOT.to_owned(),
            context_files: true,
            stale_write_protection: true,
            mount_prompt_append: None,
            mount_prompt_replace: None,
            import_limit_mb: DEFAULT_IMPORT_LIMIT_MB,
            aws_profile: None,
        }
    }
}
