//! What is known about a model without asking its provider.

use pidesk_protocol::model::{ModelSettings, Prices, Provider};

const UNKNOWN_WINDOW: u64 = 128_000;
/// Ollama may cut a long prompt without saying so, so assume little.
const UNKNOWN_OLLAMA_WINDOW: u64 = 32_768;
const USUAL_MAX_OUTPUT: u64 = 16_384;

/// Context window and sight, by a part of the model's name. The first match counts.
const FAMILIES: &[(&str, u64, bool)] = &[
    ("kimi-k2.7", 262_144, true),
    ("kimi-k2", 262_144, false),
    ("kimi-k3", 1_048_576, true),
    ("glm-5.3", 1_048_576, false),
    ("deepseek-v4", 1_048_576, false),
    ("claude", 200_000, true),
    ("gpt-5", 272_000, true),
    ("gpt-4.1", 1_000_000, true),
    ("gpt-4o", 128_000, true),
    ("gemini", 1_000_000, true),
];

/// List prices of December 2026. OpenRouter is absent because it reports each reply's cost.
const PRICES: &[(Provider, &str, Prices)] = &[
    (Provider::Cloudflare, "@cf/zai-org/glm-5.3", priced(1.40, 0.26, 4.40)),
    (Provider::Cloudflare, "@cf/deepseek-ai/deepseek-v4.1-flash-1017", priced(0.30, 0.006, 1.20)),
    (Provider::Moonshot, "kimi-k2.7-code", priced(0.95, 0.19, 4.00)),
    (Provider::Openai, "gpt-5", priced(1.25, 0.125, 10.00)),
    (
        Provider::Anthropic,
        "claude-sonnet-4-6",
        Prices { cache_write: Some(3.75), ..priced(3.00, 0.30, 15.00) },
    ),
];

const fn priced(input: f64, cache_read: f64, output: f64) -> Prices {
    Prices { input, output, cache_read: Some(cache_read), cache_write: None }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// In tokens. Providers count `max_output_tokens` against it, so compact before that is gone.
    pub context_window: u64,
    pub max_output_tokens: u64,
    pub images: bool,
    pub prices: Option<Prices>,
}

impl Facts {
    /// Settings win over what is built in.
    pub fn of(settings: &ModelSettings) -> Self {
        let model = settings.model_id();
        let name = model.to_lowercase();
        let family = FAMILIES.iter().find(|(part, ..)| name.contains(part));
        let is_ollama = settings.provider == Some(Provider::Ollama);
        let known_window = match family {
            _ if is_ollama => UNKNOWN_OLLAMA_WINDOW,
            Some(&(_, window, _)) => window,
            None => UNKNOWN_WINDOW,
        };
        let listed =
            PRICES.iter().find(|(by, id, _)| Some(*by) == settings.provider && *id == model);
        let positive = |tokens: Option<u64>| tokens.filter(|&tokens| tokens > 0);
        let context_window = positive(settings.context_window).unwrap_or(known_window);
        Self {
            context_window,
            max_output_tokens: positive(settings.max_output_tokens)
                .unwrap_or(USUAL_MAX_OUTPUT.min(context_window.div_ceil(4))),
            images: settings.images.unwrap_or(family.is_some_and(|&(.., images)| images)),
            prices: settings
                .prices
                .or(listed.map(|&(.., prices)| prices))
                .or(is_ollama.then(Prices::default)),
        }
    }
}
