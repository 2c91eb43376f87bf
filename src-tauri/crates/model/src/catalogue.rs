//! What is known of hosted models without asking. `scripts/catalogue` writes `catalogue.json`.

use std::{collections::HashMap, sync::LazyLock};

use jiff::civil::Date;
use pidesk_protocol::offers::ModelInfo;
use pidesk_record::provider::Provider;
use pidesk_settings::Prices;
use serde::Deserialize;

use crate::thinking::Thinking;

/// Others serve these providers' models under the same names.
const MAKERS: [Provider; 4] =
    [Provider::Openai, Provider::Anthropic, Provider::Gemini, Provider::Moonshot];

#[derive(Deserialize)]
struct Catalogue {
    models: HashMap<Provider, Vec<Entry>>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../catalogue.json")).expect("a test reads the catalogue")
});

/// One model, as the catalogue or its provider describes it. `None` is what is not known.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub id: String,
    pub window: Option<u64>,
    /// A window that no setting can exceed, since the server would refuse or cut the prompt.
    #[serde(skip)]
    pub ceiling: Option<u64>,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    pub prices: Option<Prices>,
    /// From the smallest prompt to the largest.
    pub tiers: Vec<Tier>,
    pub thinking: Option<Thinking>,
    /// Its thinking is signed together with all that came before.
    pub binds_thinking: bool,
    pub retires: Option<Date>,
    #[serde(skip)]
    pub needs_paid_plan: bool,
}

/// The prices of a request whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Tier {
    pub above: u64,
    pub prices: Prices,
}

impl Entry {
    /// This entry, and the catalogue's where it says nothing.
    pub fn completed(self, provider: Provider) -> Self {
        let Some(known) = find(provider, &self.id) else { return self };
        // A hosted provider lists all that fits, where the catalogue stops before prices double.
        let priced_window = known.window.filter(|window| {
            known.tiers.iter().any(|tier| tier.above == *window)
                && self.window.is_none_or(|listed| listed > *window)
        });
        Self {
            window: priced_window.or(self.window).or(known.window),
            max_output: self.max_output.or(known.max_output),
            images: self.images.or(known.images),
            prices: self.prices.or(known.prices),
            tiers: known.tiers,
            thinking: self.thinking.or(known.thinking),
            binds_thinking: known.binds_thinking,
            retires: self.retires.or(known.retires),
            ..self
        }
    }

    pub fn is_retired(&self) -> bool {
        self.retires.is_some_and(|day| day <= jiff::ZonedDateTime::now().date())
    }

    pub fn into_info(self) -> ModelInfo {
        ModelInfo {
            id: self.id,
            context_window: self.window,
            images: self.images,
            prices: self.prices,
            retires: self.retires.map(|day| day.to_string()),
            needs_paid_plan: self.needs_paid_plan,
        }
    }
}

/// The provider's models that are not retired, sorted by id.
pub fn models(provider: Provider) -> Vec<ModelInfo> {
    entries(provider).iter().filter(|it| !it.is_retired()).cloned().map(Entry::into_info).collect()
}

fn entries(provider: Provider) -> &'static [Entry] {
    CATALOGUE.models.get(&provider).map_or(&[], Vec::as_slice)
}

fn find(provider: Provider, id: &str) -> Option<Entry> {
    if matches!(provider, Provider::Local | Provider::Ollama) {
        return None;
    }
    // Cloudflare's older address wants this before the id.
    let id = id.trim_start_matches("workers-ai/");
    if let Some(own) = entries(provider).iter().find(|entry| entry.id == id) {
        return Some(own.clone());
    }
    // Resellers put the maker before the name, and differ on dots in versions.
    let plain = |id: &str| id.rsplit('/').next().unwrap_or(id).to_lowercase().replace('.', "-");
    let name = plain(id);
    let made = MAKERS.into_iter().flat_map(entries).find(|entry| plain(&entry.id) == name)?;
    Some(Entry { prices: None, tiers: Vec::new(), retires: None, ..made.clone() })
}

#[cfg(test)]
mod tests {
    use pidesk_settings::provider::Specified;

    use super::*;

    #[test]
    fn every_default_is_in_the_catalogue_with_a_price_and_no_retirement() {
        let defaults = Provider::ALL.map(|it| Some((it, it.spec().default_model?)));
        for (provider, id) in defaults.into_iter().flatten() {
            let entry = entries(provider).iter().find(|entry| entry.id == id);
            let entry = entry.unwrap_or_else(|| panic!("{provider} has no {id}"));
            assert_eq!((entry.retires, entry.prices.is_some()), (None, true), "{id}");
        }
    }

    #[test]
    fn a_retired_model_is_known_but_not_offered() {
        let entries = entries(Provider::Gemini);
        let retired = entries.iter().find(|entry| entry.is_retired()).expect("a retired model");
        assert!(models(Provider::Gemini).iter().all(|model| model.id != retired.id));
    }

    #[test]
    fn a_reseller_gets_the_makers_facts_but_not_its_prices() {
        let resold = find(Provider::OpenaiCompatible, "anthropic/Claude-Sonnet-5.6").unwrap();
        let made = find(Provider::Anthropic, "claude-sonnet-5-6").unwrap();
        assert_eq!((resold.window, resold.prices), (made.window, None));
    }
}
