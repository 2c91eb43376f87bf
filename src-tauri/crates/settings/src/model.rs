//! `[model]` and `[local]`: the chat model.

use pidesk_record::{
    model::{ModelChoice, Usage},
    provider::Provider,
};
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::provider::Specified;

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
    /// The names of extra headers. Their values are secrets, and are kept as keys are.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "header_names")]
    pub headers: Vec<String>,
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

/// Serde's own message would repeat a value that was typed in place of the list.
fn header_names<'de, D: Deserializer<'de>>(names: D) -> Result<Vec<String>, D::Error> {
    Vec::deserialize(names)
        .map_err(|_| D::Error::custom("headers is a list of names, without values"))
}

impl ModelSettings {
    /// The model to ask for: the chosen one, or else the provider's default, or else `""`.
    pub fn model_id(&self) -> &str {
        match self.model.trim() {
            "" => self.provider.and_then(|it| it.spec().default_model).unwrap_or_default(),
            model => model,
        }
    }

    /// The base URL as it was set, or else the provider's own.
    pub fn address(&self) -> Option<&str> {
        Some(self.base_url.trim()).filter(|url| !url.is_empty()).or(self.provider?.spec().address)
    }

    /// Whether `choice` is at the provider and address that these settings describe.
    pub fn reaches(&self, choice: &ModelChoice) -> bool {
        self.provider == Some(choice.provider)
            && choice.base_url.as_ref().is_none_or(|url| Some(url.as_str()) == self.address())
    }

    /// A start with another provider. The Cloudflare account stays, as Jev and sessions may use it.
    pub fn for_provider(&self, provider: Option<Provider>) -> Self {
        Self {
            provider,
            cloudflare_account_id: self.cloudflare_account_id.clone(),
            cloudflare_gateway_id: self.cloudflare_gateway_id.clone(),
            thinking: self.thinking,
            ..Self::default()
        }
    }

    /// The settings for `choice`, without what describes another model or another server.
    pub fn for_choice(&self, choice: &ModelChoice) -> Self {
        let kept = match self.reaches(choice) {
            true if self.model_id() == choice.model => self.clone(),
            true => Self {
                context_window: None,
                max_output_tokens: None,
                images: None,
                prices: None,
                ..self.clone()
            },
            false => Self {
                base_url: choice.base_url.clone().unwrap_or_default(),
                ..self.for_provider(None)
            },
        };
        Self { provider: Some(choice.provider), model: choice.model.clone(), ..kept }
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
    pub fn is_free(&self) -> bool {
        self.cost_usd(Usage { input: 1, output: 1, cache_read: 1, cache_write: 1 }) == 0.0
    }

    pub fn cost_usd(&self, usage: Usage) -> f64 {
        (usage.input as f64 * self.input
            + usage.output as f64 * self.output
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write as f64 * self.cache_write.unwrap_or(self.input))
            / 1e6
    }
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
