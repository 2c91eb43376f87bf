//! The model that requests are written for: the settings, over its provider's list, over the catalogue.

use pidesk_conversation::Facts;
use pidesk_record::{
    model::{Reply, Usage},
    provider::Provider,
};
use pidesk_settings::{ModelSettings, Prices, ThinkingLevel, provider::Wire};

use crate::{
    catalogue::{Entry, Tier},
    thinking::{Control, Effort, Thinking},
};

const UNKNOWN_WINDOW: u64 = 128_000;
/// Ollama's own default is too small for an agent, and a model's largest may not fit in memory.
pub(crate) const OLLAMA_WINDOW: u64 = 32_768;
const USUAL_MAX_OUTPUT: u64 = 16_384;

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub provider: Provider,
    pub wire: Wire,
    pub model: String,
    pub facts: Facts,
    pub control: Control,
    /// See [`Thinking::ladder`].
    pub ladder: Vec<Effort>,
    pub binds_thinking: bool,
    tiers: Vec<Tier>,
}

impl Target {
    pub fn new(provider: Provider, wire: Wire, settings: &ModelSettings, entry: Entry) -> Self {
        let positive = |tokens: Option<u64>| tokens.filter(|&tokens| tokens > 0);
        let unknown = if wire == Wire::Ollama { OLLAMA_WINDOW } else { UNKNOWN_WINDOW };
        let context_window = (positive(settings.context_window).or(positive(entry.window)))
            .unwrap_or(unknown)
            .min(positive(entry.ceiling).unwrap_or(u64::MAX));
        let usual_output = USUAL_MAX_OUTPUT.min(context_window.div_ceil(4));
        let is_free = matches!(provider, Provider::Local | Provider::Ollama);
        let facts = Facts {
            context_window,
            max_output_tokens: (positive(settings.max_output_tokens).unwrap_or(usual_output))
                .min(positive(entry.max_output).unwrap_or(u64::MAX)),
            images: settings.images.or(entry.images).unwrap_or(false),
            prices: settings.prices.or(entry.prices).or(is_free.then(Prices::default)),
        };
        let thinking = entry.thinking.unwrap_or_else(|| guess(provider, settings.thinking));
        Self {
            provider,
            wire,
            model: entry.id,
            facts,
            control: thinking.control,
            ladder: thinking.ladder(settings.thinking),
            binds_thinking: entry.binds_thinking,
            tiers: if settings.prices.is_some() { Vec::new() } else { entry.tiers },
        }
    }

    /// Reasoning and its signatures mean something only to the model that wrote them.
    pub fn wrote(&self, reply: &Reply) -> bool {
        reply.is_by(self.provider, &self.model)
    }

    pub fn is_named(&self, part: &str) -> bool {
        self.model.to_lowercase().contains(part)
    }

    /// At list prices. Unknown without them, and when tokens that cost money were not counted.
    pub fn cost_usd(&self, usage: Usage) -> Option<f64> {
        let tier = self.tiers.iter().rfind(|tier| usage.prompt() > tier.above);
        let prices = tier.map(|tier| tier.prices).or(self.facts.prices)?;
        (usage.total() > 0 || prices.is_free()).then(|| prices.cost_usd(usage))
    }
}

/// For a model that nothing describes.
fn guess(provider: Provider, wanted: ThinkingLevel) -> Thinking {
    use Effort::{High, Low, Medium, Minimal, None};
    match provider {
        Provider::Local => Thinking::by_template(),
        // A server of unknown make may reject the field, so only a changed level is sent.
        Provider::Ollama | Provider::OpenaiCompatible if wanted == ThinkingLevel::Low => {
            Thinking::default()
        }
        Provider::Openai | Provider::Azure | Provider::OpenaiCompatible => {
            Thinking::levels(&Effort::ALL)
        }
        Provider::Anthropic | Provider::Openrouter | Provider::Ollama => {
            Thinking::levels(&[None, Low, Medium, High])
        }
        Provider::Gemini => Thinking::levels(&[Minimal, Low, Medium, High]),
        // GLM reads `none` and `medium` as the most there is.
        Provider::Cloudflare | Provider::Moonshot => Thinking::levels(&[Low, High]),
    }
}
