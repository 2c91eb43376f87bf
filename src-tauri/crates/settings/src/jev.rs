//! `[jev]`: where Jev is reached.

use std::{fmt, str::FromStr};

use pidesk_record::named;
use serde::{Deserialize, Serialize};

/// A host that serves Jev's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JevRoute {
    Typesafe,
    Cloudflare,
    Openrouter,
    Vercel,
    JevGateway,
    /// Any server with `/v1/systemone`, such as Ollama or llama.cpp.
    Local,
}

impl JevRoute {
    pub const ALL: [Self; 6] = [
        Self::Typesafe,
        Self::Cloudflare,
        Self::Openrouter,
        Self::Vercel,
        Self::JevGateway,
        Self::Local,
    ];

    /// The name used in settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Typesafe => "typesafe",
            Self::Cloudflare => "cloudflare",
            Self::Openrouter => "openrouter",
            Self::Vercel => "vercel",
            Self::JevGateway => "jev-gateway",
            Self::Local => "local",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Typesafe => "TypeSafe",
            Self::Cloudflare => "Cloudflare",
            Self::Openrouter => "OpenRouter",
            Self::Vercel => "Vercel AI Gateway",
            Self::JevGateway => "jev-gateway",
            Self::Local => "Local server",
        }
    }

    /// A pinned version, never an alias that moves: thresholds belong to one version.
    pub fn default_model(self) -> &'static str {
        match self {
            Self::Typesafe | Self::JevGateway => "jev-1.14.0",
            Self::Cloudflare => "typesafe/jev-1.14.0",
            Self::Openrouter => "typesafe/jev-1.14",
            Self::Vercel => "typesafe-ai/jev-1.14.0",
            Self::Local => "nimble",
        }
    }

    /// The address without `/v1`. A `jev-gateway` is private, so it has none.
    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Typesafe => Some("https://api.typesafe.ai"),
            Self::Cloudflare => Some("https://api.cloudflare.com"),
            Self::Openrouter => Some("https://openrouter.ai/api"),
            Self::Vercel => Some("https://ai-gateway.vercel.sh/typesafe"),
            Self::JevGateway => None,
            Self::Local => Some("http://localhost:11434"),
        }
    }

    pub fn needs_key(self) -> bool {
        self != Self::Local
    }
}

impl fmt::Display for JevRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for JevRoute {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        named::find("Jev route", &Self::ALL, Self::as_str, name)
    }
}

/// An empty string stands for the route's default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JevSettings {
    /// `None` leaves the gate to its built-in rules.
    pub route: Option<JevRoute>,
    pub base_url: String,
    pub model: String,
    pub cloudflare_account_id: String,
    pub cloudflare_gateway_id: String,
}

impl JevSettings {
    /// One Cloudflare account serves chat and Jev, unless Jev is given another.
    pub fn inherit_account(&mut self, model: &crate::model::ModelSettings) {
        for (own, models) in [
            (&mut self.cloudflare_account_id, &model.cloudflare_account_id),
            (&mut self.cloudflare_gateway_id, &model.cloudflare_gateway_id),
        ] {
            if self.route == Some(JevRoute::Cloudflare) && own.trim().is_empty() {
                own.clone_from(models);
            }
        }
    }

    /// The base URL as it was set, or else the route's own.
    pub fn address(&self) -> Option<&str> {
        Some(self.base_url.trim()).filter(|url| !url.is_empty()).or(self.route?.default_base_url())
    }

    /// The model to ask for: the pinned one, or else the route's default.
    pub fn model_id(&self) -> &str {
        match self.model.trim() {
            "" => self.route.map_or("", JevRoute::default_model),
            model => model,
        }
    }
}
