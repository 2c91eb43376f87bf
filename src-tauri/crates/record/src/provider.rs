//! The names of the chat providers.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::named;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    /// The model that PiDesk runs itself.
    Local,
    Openrouter,
    Anthropic,
    Openai,
    Azure,
    Gemini,
    Cloudflare,
    Moonshot,
    Ollama,
    #[default]
    OpenaiCompatible,
}

impl Provider {
    pub const ALL: [Self; 10] = [
        Self::Local,
        Self::Openrouter,
        Self::Anthropic,
        Self::Openai,
        Self::Azure,
        Self::Gemini,
        Self::Cloudflare,
        Self::Moonshot,
        Self::Ollama,
        Self::OpenaiCompatible,
    ];

    /// As in settings and in `PI_PROVIDER`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Openrouter => "openrouter",
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::Azure => "azure",
            Self::Gemini => "gemini",
            Self::Cloudflare => "cloudflare",
            Self::Moonshot => "moonshot",
            Self::Ollama => "ollama",
            Self::OpenaiCompatible => "openai-compatible",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        named::find("provider", &Self::ALL, Self::as_str, name)
    }
}
