//! What `settings.toml` can say. It holds no secret. No I/O; builds for wasm32.

mod gate;
mod history;
mod jev;
mod limits;
mod model;
pub mod provider;
mod sandbox;
mod workspace;

use serde::{Deserialize, Serialize};

pub use crate::{
    gate::{GateSettings, RuleAction, UserRule},
    history::HistorySettings,
    jev::{JevRoute, JevSettings},
    limits::Limits,
    model::{LocalSettings, ModelSettings, Prices, ThinkingLevel},
    sandbox::{FilesMode, SandboxSettings},
    workspace::WorkspaceSettings,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub model: ModelSettings,
    pub local: LocalSettings,
    pub jev: JevSettings,
    pub gate: GateSettings,
    pub sandbox: SandboxSettings,
    pub workspace: WorkspaceSettings,
    pub history: HistorySettings,
    pub limits: Limits,
}
