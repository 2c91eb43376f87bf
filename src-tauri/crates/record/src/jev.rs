//! What Jev is asked and what it answers.

use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

pub type Questions = Named<Question>;

/// One question, in its wire shape. Instructions and descriptions are a string, object or array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Question {
    /// Yes or no.
    Noul {
        instructions: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        criteria: Option<NoulCriteria>,
    },
    /// One of several options, each with a description or `null`.
    Choice { instructions: Value, criteria: Named<Value> },
    /// A level on a scale, described from lowest to highest.
    Score { instructions: Value, criteria: Vec<Value> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoulCriteria {
    #[serde(rename = "true")]
    pub yes: Value,
    #[serde(rename = "false")]
    pub no: Value,
}

impl Question {
    pub fn noul(instructions: &str) -> Self {
        Self::Noul { instructions: instructions.into(), criteria: None }
    }

    /// A yes-or-no question that says what counts as each.
    pub fn noul_with(instructions: &str, yes: &str, no: &str) -> Self {
        let criteria = Some(NoulCriteria { yes: yes.into(), no: no.into() });
        Self::Noul { instructions: instructions.into(), criteria }
    }

    pub fn choice(instructions: &str, options: &[(&str, &str)]) -> Self {
        let criteria = options.iter().map(|&(name, text)| (name, Value::from(text))).collect();
        Self::Choice { instructions: instructions.into(), criteria }
    }

    pub fn score(instructions: &str, levels: &[&str]) -> Self {
        let criteria = levels.iter().map(|&level| level.into()).collect();
        Self::Score { instructions: instructions.into(), criteria }
    }

    /// What a score's levels are called, lowest first.
    pub fn levels(&self) -> Vec<String> {
        let Self::Score { criteria, .. } = self else { return Vec::new() };
        criteria
            .iter()
            .map(|level| level.as_str().map_or_else(|| level.to_string(), str::to_owned))
            .collect()
    }

    pub fn instructions(&self) -> &Value {
        match self {
            Self::Noul { instructions, .. }
            | Self::Choice { instructions, .. }
            | Self::Score { instructions, .. } => instructions,
        }
    }
}

/// One answer, in its wire shape. `probabilities` follow the order of the question's options,
/// and are empty when the host sent none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    /// The probability of yes.
    Noul { noul: f64 },
    Choice {
        choice: String,
        /// Not the winner's probability; its formula differs between hosts.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confidence: Option<f64>,
        #[serde(default)]
        probabilities: Named<f64>,
    },
    Score {
        /// The expected level, counted from 0.
        score: f64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confidence: Option<f64>,
        /// Each level's description, keyed `"0"`, `"1"`, ... as `probabilities` is.
        #[serde(default)]
        legend: Named<Value>,
        #[serde(default)]
        probabilities: Named<f64>,
    },
}

impl Answer {
    /// A score's likeliest level, counted from 0.
    pub fn level(&self) -> Option<usize> {
        let Self::Score { score, probabilities, .. } = self else { return None };
        let likeliest = probabilities.iter().max_by(|a, b| a.1.total_cmp(b.1));
        likeliest.and_then(|(level, _)| level.parse().ok()).or(Some(score.round() as usize))
    }
}

/// A checked answer to every question that was asked, in the order asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The model that answered.
    pub model: String,
    pub answers: Named<Answer>,
}

impl Decision {
    /// The probability of yes for the `noul` question of this name.
    pub fn noul(&self, name: &str) -> Option<f64> {
        match self.answers.get(name)? {
            Answer::Noul { noul } => Some(*noul),
            Answer::Choice { .. } | Answer::Score { .. } => None,
        }
    }
}

/// A JSON object that keeps its order. Jev favours the first option, so order is part of a question.
#[derive(Clone, Debug, PartialEq)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> Named<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.iter().find_map(|(key, value)| (key == name).then_some(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Into<String>, T> FromIterator<(K, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl<K: Into<String>, T, const N: usize> From<[(K, T); N]> for Named<T> {
    fn from(pairs: [(K, T); N]) -> Self {
        pairs.into_iter().collect()
    }
}

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for InOrder<T> {
            type Value = Named<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object keyed by name")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Named<T>, A::Error> {
                let pairs = std::iter::from_fn(|| map.next_entry().transpose());
                pairs.collect::<Result<_, _>>().map(Named)
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}
