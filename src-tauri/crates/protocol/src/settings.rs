//! Settings and keys as a form sees them, and the state of the set-up.

use pidesk_record::provider::Provider;
use pidesk_settings::{JevRoute, Settings};
use serde::{Deserialize, Serialize};

use crate::connectors::ConnectorStatus;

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

/// What the window needs of the settings outside their own dialog.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Readiness {
    pub has_provider: bool,
    pub model_configured: bool,
    pub jev_configured: bool,
    pub prompt_chars: usize,
}

impl From<SettingsView> for Readiness {
    fn from(
        SettingsView { effective, model_configured, jev_configured, .. }: SettingsView,
    ) -> Self {
        let (has_provider, prompt_chars) =
            (effective.model.provider.is_some(), effective.limits.prompt_chars);
        Self { has_provider, model_configured, jev_configured, prompt_chars }
    }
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
    pub log_folder: String,
    pub checks: Vec<Check>,
    /// Those that are on were started to find out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connectors: Vec<ConnectorStatus>,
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
