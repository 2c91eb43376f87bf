//! Chat models: which one is used, and what it replied.

use std::{fmt, ops::AddAssign, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Cloudflare,
    Openrouter,
    Moonshot,
    Openai,
    Anthropic,
    Ollama,
    #[default]
    OpenaiCompatible,
}

impl Provider {
    pub const ALL: [Self; 7] = [
        Self::Cloudflare,
        Self::Openrouter,
        Self::Moonshot,
        Self::Openai,
        Self::Anthropic,
        Self::Ollama,
        Self::OpenaiCompatible,
    ];

    /// The name used in settings and in `PI_PROVIDER`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cloudflare => "cloudflare",
            Self::Openrouter => "openrouter",
            Self::Moonshot => "moonshot",
            Self::Openai => "openai",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
            Self::OpenaiCompatible => "openai-compatible",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Cloudflare => "Cloudflare AI Gateway",
            Self::Openrouter => "OpenRouter",
            Self::Moonshot => "Moonshot",
            Self::Openai => "OpenAI",
            Self::Anthropic => "Anthropic",
            Self::Ollama => "Ollama",
            Self::OpenaiCompatible => "OpenAI-compatible server",
        }
    }

    /// `None` where only the person knows what their server holds.
    pub fn default_model(self) -> Option<&'static str> {
        match self {
            // Workers AI retired Kimi K2.7 Code and names this as a successor.
            Self::Cloudflare => Some("@cf/zai-org/glm-5.3"),
            Self::Openrouter => Some("moonshotai/kimi-k2.7-code"),
            Self::Moonshot => Some("kimi-k2.7-code"),
            Self::Openai => Some("gpt-5"),
            Self::Anthropic => Some("claude-sonnet-4-6"),
            Self::Ollama | Self::OpenaiCompatible => None,
        }
    }

    /// The address up to and including `/v1`. `{account}` stands for the Cloudflare account id.
    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Cloudflare => {
                Some("https://api.cloudflare.com/client/v4/accounts/{account}/ai/v1")
            }
            Self::Openrouter => Some("https://openrouter.ai/api/v1"),
            Self::Moonshot => Some("https://api.moonshot.ai/v1"),
            Self::Openai => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com/v1"),
            Self::Ollama => Some("http://localhost:11434/v1"),
            Self::OpenaiCompatible => None,
        }
    }

    pub fn needs_key(self) -> bool {
        !matches!(self, Self::Ollama | Self::OpenaiCompatible)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let known = Self::ALL.map(Self::as_str).join(", ");
                format!("unknown provider `{name}`; use one of {known}")
            },
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThinkingLevel {
    Off,
    #[default]
    Low,
    Medium,
    High,
}

impl ThinkingLevel {
    pub const ALL: [Self; 4] = [Self::Off, Self::Low, Self::Medium, Self::High];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

/// An empty string or `None` stands for the default of the provider or model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelSettings {
    /// `None` until a model has been set up.
    pub provider: Option<Provider>,
    pub model: String,
    /// Up to and including `/v1`.
    pub base_url: String,
    pub cloudflare_account_id: String,
    pub cloudflare_gateway_id: String,
    pub thinking: ThinkingLevel,
    /// In tokens.
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// Whether the model can see images.
    pub images: Option<bool>,
    pub prices: Option<Prices>,
    /// The longest silence before or inside a reply.
    pub stall_timeout_seconds: Option<u32>,
}

impl ModelSettings {
    /// The model to ask for: the chosen one, or else the provider's default, or else `""`.
    pub fn model_id(&self) -> &str {
        match self.model.trim() {
            "" => self.provider.and_then(Provider::default_model).unwrap_or_default(),
            model => model,
        }
    }
}

/// US dollars per million tokens. Cached tokens cost as much as input unless priced here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    pub fn cost_usd(&self, usage: Usage) -> f64 {
        (usage.input as f64 * self.input
            + usage.output as f64 * self.output
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write as f64 * self.cache_write.unwrap_or(self.input))
            / 1e6
    }
}

/// Token counts that do not overlap: `input` leaves out what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    /// The size of the request, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// How much of the context window the request and its reply fill.
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model sent them, so not always valid JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    /// Base64.
    pub data: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The model finished its answer.
    #[default]
    End,
    /// The model waits for the results of its calls.
    ToolCalls,
    /// The reply hit the token limit. Its tool calls were dropped, since one may be cut short.
    Length,
    /// The model or a content filter declined. Its tool calls were dropped.
    Refusal,
}

/// One finished reply of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub provider: Provider,
    /// The model that answered.
    pub model: String,
    /// The model that was asked for, when the provider reports another name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_model: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    /// What the provider wants back with later requests, such as signed thinking. Opaque.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    /// Absent when the model's price is unknown.
    pub cost_usd: Option<f64>,
    pub stop: StopReason,
}

/// A model server found on this computer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalServer {
    /// Such as `Ollama` or `LM Studio`.
    pub name: String,
    pub provider: Provider,
    pub base_url: String,
    pub models: Vec<ModelInfo>,
}

/// A model that a provider lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub id: String,
    pub context_window: Option<u64>,
}
