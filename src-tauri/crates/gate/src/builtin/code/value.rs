//! What an expression stands for.

use crate::builtin::text::{derived, unknown};

/// Alternatives that would take more room than this are taken together as unknown.
const MAX_ALTERNATIVE_BYTES: usize = 1 << 18;

#[derive(Clone, Debug, Default)]
pub struct Value {
    /// The items of a list, or else each text that the value may be.
    pub texts: Vec<String>,
    pub is_list: bool,
    /// The dotted name that led to it, such as `os.path`.
    pub name: String,
    /// For a file that is open for writing, its path.
    pub file: Option<String>,
}

/// An argument or an entry, with its keyword if it has one.
pub type Item = (Option<String>, Value);

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { texts: vec![text], ..Self::default() }
    }
}

impl Value {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..unknown().into() }
    }

    pub fn list(texts: Vec<String>) -> Self {
        Self { texts, is_list: true, ..Self::default() }
    }

    /// Something unknown that was made from all of `values`.
    pub fn made_from<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        let texts = values.into_iter().flat_map(|value| &value.texts);
        derived(&texts.map(|text| derived(text)).collect::<String>()).into()
    }

    /// Each alternative on a line of its own.
    pub fn text(&self) -> String {
        self.texts.join("\n")
    }

    pub fn size(&self) -> usize {
        self.texts.iter().map(|text| text.len() + 8).sum::<usize>() + self.name.len()
    }

    /// Whether its name ends in a capitalised part, as `Net.HTTP` does.
    pub fn is_module(&self) -> bool {
        self.name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
    }

    /// Any one of its items.
    pub fn element(self) -> Self {
        Self { is_list: false, ..self }
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self { texts: self.texts.iter().map(|text| change(text)).collect(), ..Self::default() }
    }

    /// Combines each alternative with each of `other`'s.
    pub fn combine(&self, other: &Self, join: impl Fn(&str, &str) -> String) -> Self {
        let count = self.texts.len() * other.texts.len();
        if count > 1 && count.saturating_mul(self.size() + other.size()) > MAX_ALTERNATIVE_BYTES {
            return Self::made_from([self, other]);
        }
        let pairs = self.texts.iter().flat_map(|a| other.texts.iter().map(move |b| (a, b)));
        Self { texts: pairs.map(|(a, b)| join(a, b)).collect(), ..Self::default() }
    }

    pub fn plus(&self, other: &Self) -> Self {
        match self.is_list || other.is_list {
            true => Self::list([&self.texts[..], &other.texts].concat()),
            false => self.combine(other, |a, b| format!("{a}{b}")),
        }
    }

    pub fn join_path(&self, other: &Self) -> Self {
        self.combine(other, |a, b| if b.starts_with('/') { b.into() } else { format!("{a}/{b}") })
    }

    /// Fills the next `placeholder` with each of `values` in turn.
    pub fn fill(&self, placeholder: &str, values: &[String]) -> Self {
        let fill_in = |text: &str| {
            let mut parts = text.split(placeholder);
            let first = parts.next().unwrap_or_default().to_owned();
            let mut values = values.iter().cloned();
            parts.fold(first, |text, part| text + &values.next().unwrap_or_else(unknown) + part)
        };
        match self.texts.len() == 1 && self.texts[0].contains(placeholder) {
            true => self.map(fill_in),
            false => Self::made_from([self, &Self::list(values.to_vec())]),
        }
    }
}
