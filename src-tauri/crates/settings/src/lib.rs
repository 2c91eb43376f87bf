//! What `settings.toml` can say. It holds no secret. No I/O; builds for wasm32.

mod connectors;
mod gate;
mod history;
mod jev;
mod limits;
mod model;
pub mod provider;
mod sandbox;
mod workspace;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use crate::{
    connectors::{ConnectorSettings, Source},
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, ConnectorSettings>,
}

impl Settings {
    /// As a session's record keeps them: with no more of a connector than its place and its names.
    pub fn for_record(mut self) -> Self {
        for connector in self.mcp.values_mut() {
            connector.args.clear();
            if !connector.is_program() {
                connector.url = connector.place().to_owned();
            }
        }
        self
    }
}
