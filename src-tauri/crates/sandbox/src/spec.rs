//! What a session's sandbox is made from.

use std::path::PathBuf;

use pidesk_record::sandbox::SandboxImage;
use pidesk_record::stack::Stack;
use pidesk_registries::Registries;
use pidesk_settings::SandboxSettings;

use crate::control::Log;
use crate::error::{Result, SandboxError};

#[derive(Clone)]
pub struct SandboxSpec {
    pub session: String,
    /// Labels the containers, so that two data folders on one engine leave each other's alone.
    pub data_folder: PathBuf,
    /// Appears at `/workspace`. Commands run as its owner.
    pub workspace: PathBuf,
    /// A folder outside the workspace for the container's `passwd` and `group`. Made if missing.
    pub runtime_dir: PathBuf,
    /// A free path on the workspace's disk, where synced files wait until all have come.
    pub waiting_room: PathBuf,
    pub folders: Vec<ReadOnlyFolder>,
    /// The most that one of them may hold if it has to be copied to the engine.
    pub copy_limit_bytes: u64,
    /// Where commands start, as the container sees it.
    pub working_dir: String,
    /// `None` is the default environment, the only one that is built without being asked for.
    pub image: Option<SandboxImage>,
    /// What lies on top of the image. Its own image, if it has one, is given as `image`.
    pub stack: Stack,
    /// Nothing that a command writes may reach the engine's disk.
    pub is_ephemeral: bool,
    pub registries: Registries,
    pub settings: SandboxSettings,
    /// Gets the progress of that first build, and word of an engine that is slow to answer.
    pub build_log: Option<Log>,
}

/// A host folder that appears at `/mnt/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadOnlyFolder {
    pub host: PathBuf,
    pub name: String,
    /// Only PiDesk writes to it, so no socket or pipe will appear.
    pub is_private: bool,
}

impl ReadOnlyFolder {
    pub(crate) fn target(&self) -> Result<String> {
        let name = self.name.as_str();
        if matches!(name, "" | "." | "..") || name.contains('/') {
            return Err(SandboxError::Invalid(format!("{name:?} cannot be the name of a mount.")));
        }
        Ok(format!("/mnt/{name}"))
    }
}
