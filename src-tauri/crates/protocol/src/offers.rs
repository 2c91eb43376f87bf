//! The models that a person can choose from.

use std::fmt;

use pidesk_record::{model::ModelChoice, provider::Provider};
use pidesk_settings::Prices;
use serde::{Deserialize, Serialize};

use crate::sizes::gigabytes;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub id: String,
    pub context_window: Option<u64>,
    pub images: Option<bool>,
    pub prices: Option<Prices>,
    /// The day on which the provider will stop serving it.
    pub retires: Option<String>,
    pub needs_paid_plan: bool,
}

impl ModelInfo {
    /// What is known of it, on one line.
    pub fn summary(&self) -> String {
        let price = |prices: Prices| match prices.is_free() {
            true => "free".to_owned(),
            false => format!("${:.2} in, ${:.2} out per million", prices.input, prices.output),
        };
        let facts = [
            self.context_window.map(|tokens| match tokens {
                ..1_000_000 => format!("{}k window", tokens / 1_000),
                _ => format!("{}M window", tokens / 1_000_000),
            }),
            self.prices.map(price),
            (self.images == Some(true)).then(|| "images".into()),
            self.needs_paid_plan.then(|| "paid plan".into()),
            self.retires.as_ref().map(|day| format!("retires {day}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

/// A provider or a server, with the models that it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSource {
    /// Such as `Anthropic` or `LM Studio`.
    pub name: String,
    pub provider: Provider,
    /// As in [`ModelChoice`].
    pub base_url: Option<String>,
    pub models: Vec<ModelInfo>,
    /// Why its own list could not be read. `models` is then the catalogue's.
    pub problem: Option<String>,
}

impl ModelSource {
    pub fn choice(&self, model: &str) -> ModelChoice {
        ModelChoice {
            provider: self.provider,
            model: model.into(),
            base_url: self.base_url.clone(),
        }
    }
}

/// The models that PiDesk can download and run itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltIn {
    pub models: Vec<BuiltInModel>,
    /// What llama.cpp adds to a first download, in bytes: 0 once it is installed.
    pub runtime_bytes: u64,
    pub download: Option<Download>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltInModel {
    pub name: String,
    pub bytes: u64,
    /// What a stopped download left, to go on from.
    pub partial_bytes: u64,
    pub is_downloaded: bool,
    /// The strongest that leaves this computer's other programs room.
    pub is_recommended: bool,
    /// Why this computer cannot run it.
    pub obstacle: Option<String>,
}

impl BuiltIn {
    pub const CAVEAT: &str = "A small local model is weaker and slower than a hosted one, and without a GPU a step can take minutes. Give it short, concrete tasks, and check its work.";

    /// What is left to download before `model` can run.
    pub fn bytes_to_get(&self, model: &BuiltInModel) -> u64 {
        let own =
            if model.is_downloaded { 0 } else { model.bytes.saturating_sub(model.partial_bytes) };
        own + self.runtime_bytes
    }
}

impl BuiltInModel {
    pub fn summary(&self) -> String {
        let remark = match (&self.obstacle, self.is_recommended) {
            (Some(_), _) => " · too large for this computer's memory",
            (None, true) => " · recommended for this computer",
            (None, false) => "",
        };
        format!("{}{remark}", gigabytes(self.bytes))
    }
}

/// How far the preparation of a built-in model is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Download {
    /// Such as `Downloading qwen3.5-4b`.
    pub label: String,
    pub done_bytes: u64,
    /// 0 while it is not known.
    pub total_bytes: u64,
}

impl Download {
    pub fn fraction(&self) -> Option<f64> {
        (self.total_bytes > 0).then(|| self.done_bytes as f64 / self.total_bytes as f64)
    }
}

impl fmt::Display for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}…", self.label)?;
        let Some(done) = self.fraction() else { return Ok(()) };
        write!(f, " {:.0}% of {}", done * 100.0, gigabytes(self.total_bytes))
    }
}
