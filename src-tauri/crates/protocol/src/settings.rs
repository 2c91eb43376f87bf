//! `settings.toml`, and the names of the secrets that are kept out of it.

use serde::{Deserialize, Serialize};

use crate::{
    changes::HistorySettings,
    gate::GateSettings,
    jev::{JevRoute, JevSettings},
    model::ModelSettings,
    provider::Provider,
    sandbox::SandboxSettings,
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

/// For the built-in model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalSettings {
    /// How long its server keeps the model in memory after the last reply.
    pub idle_seconds: u64,
}

impl Default for LocalSettings {
    fn default() -> Self {
        Self { idle_seconds: 600 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub prompt_chars: usize,
    pub command_seconds: u64,
    /// The most that the model may ask for.
    pub command_max_seconds: u64,
    pub project_command_seconds: u64,
    pub project_command_max_seconds: u64,
    /// How much of a command's output the model is given.
    pub output_chars: usize,
    /// Model replies in one turn; 0 for no limit.
    pub max_steps: u32,
    /// Asks in one session; a failed ask does not count.
    pub session_asks: Option<u32>,
    pub session_cost_usd: Option<f64>,
    /// The most cards that are with Jev at once.
    pub board_concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            prompt_chars: 2_000,
            command_seconds: 30,
            command_max_seconds: 120,
            project_command_seconds: 120,
            project_command_max_seconds: 600,
            output_chars: 6_000,
            max_steps: 500,
            session_asks: None,
            session_cost_usd: None,
            board_concurrency: 8,
        }
    }
}

/// Which service a key is for. One key serves both chat and Jev on Cloudflare and on OpenRouter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyName {
    Model(Provider),
    Jev(JevRoute),
    /// The value of an extra header, for the server at `address` alone.
    Header {
        address: String,
        name: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeySource {
    Environment,
    /// Held in memory until PiDesk exits.
    ThisRun,
    Keyring,
}

/// A key on its way to the backend. No reply ever holds one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TypedKey(pub String);

impl std::fmt::Debug for TypedKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[key]")
    }
}

/// What a form holds and has not saved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypedSecrets {
    pub key: Option<TypedKey>,
    /// The values of extra headers, by name.
    pub headers: Vec<(String, TypedKey)>,
}

/// The variable that can hold the value of an extra header.
pub fn header_variable(name: &str) -> String {
    format!("PI_HEADER_{}", name.to_uppercase().replace('-', "_"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingsView {
    /// As in `settings.toml`: edit and save these.
    pub saved: Settings,
    /// With the environment applied.
    pub effective: Settings,
    /// The environment variables that are set and win over the saved settings.
    pub overridden_by: Vec<String>,
    pub model_configured: bool,
    pub jev_configured: bool,
    pub data_folder: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyStatus {
    pub source: Option<KeySource>,
    /// Why the OS keyring cannot be used, and what to do instead.
    pub keyring_problem: Option<String>,
}

/// What `doctor` and the first-run screen show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub model_configured: bool,
    pub jev_configured: bool,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub part: Part,
    pub health: Health,
    pub detail: String,
    pub next_step: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Docker,
    Image,
    Model,
    Jev,
    Keyring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ready,
    /// Not there, and PiDesk works without it or gets it on first need.
    Optional,
    Missing,
}
