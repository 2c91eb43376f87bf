//! From the person's thinking level to one that the model takes.

use pidesk_settings::ThinkingLevel;
use serde::Deserialize;

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
}

/// How a model is told its effort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Control {
    #[default]
    Level,
    /// As a number of tokens.
    Budget,
    /// It thinks unless `thinking` is disabled.
    Switch,
    /// It thinks unless its chat template is told not to.
    Template,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Thinking {
    pub control: Control,
    /// From least to most. Empty when the model has no say in it.
    pub efforts: Vec<Effort>,
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }

    /// Thinking counts against `max_output_tokens`, so half of that is kept for the answer.
    pub fn budget(self, max_output_tokens: u64) -> u64 {
        (max_output_tokens / 2).min(match self {
            Self::None => 0,
            Self::Minimal => 1_024,
            Self::Low => 2_048,
            Self::Medium => 8_192,
            Self::High => 32_768,
        })
    }
}

impl Thinking {
    pub fn levels(efforts: &[Effort]) -> Self {
        Self { control: Control::Level, efforts: efforts.into() }
    }

    pub fn by_template() -> Self {
        let efforts = vec![Effort::None, Effort::Low, Effort::Medium, Effort::High];
        Self { control: Control::Template, efforts }
    }

    /// The efforts to ask for, each if the one before it is refused. After the last, none is named.
    pub fn ladder(&self, wanted: ThinkingLevel) -> Vec<Effort> {
        let efforts = self.efforts.iter().copied();
        let nearest = |least: Effort| {
            let enough = efforts.clone().find(|effort| *effort >= least);
            Vec::from_iter(enough.or(efforts.clone().next_back()))
        };
        match wanted {
            // Naming none would leave it to the model, whose own choice is often the most.
            ThinkingLevel::Off => efforts.clone().take(3).collect(),
            ThinkingLevel::Low => nearest(Effort::Low),
            ThinkingLevel::Medium => nearest(Effort::Medium),
            ThinkingLevel::High => nearest(Effort::High),
        }
    }
}
