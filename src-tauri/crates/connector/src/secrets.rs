//! The secrets that a server was given, so that none comes back in its words or goes to another.

use std::{cmp::Reverse, sync::Arc};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// The longest comes first, so that one within another leaves no rest behind.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<Vec<Secret>>>);

struct Secret {
    text: SecretString,
    /// What stands in its place.
    mark: String,
}

impl Secret {
    /// A password that is a word is not found within a longer one.
    fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> + 'a {
        let secret = self.text.expose_secret();
        let is_word = secret.chars().all(char::is_alphabetic);
        let is_within =
            move |at: &usize| text[at + secret.len()..].starts_with(char::is_alphabetic);
        text.match_indices(secret).map(|(at, _)| at).filter(move |at| !(is_word && is_within(at)))
    }

    fn hide(&self, text: String) -> String {
        let (mut hidden, mut done) = (String::new(), 0);
        for at in self.places(&text) {
            hidden.extend([&text[done..at], &self.mark]);
            done = at + self.text.expose_secret().len();
        }
        if done == 0 { text } else { hidden + &text[done..] }
    }
}

impl Secrets {
    /// Each of `parts` is also learnt as JSON writes it.
    pub fn learn(&self, name: &str, parts: &[&str]) {
        let mut known = self.0.lock();
        for part in parts.iter().filter(|part| !part.is_empty()) {
            let in_json = Value::from(*part).to_string();
            for form in [part, &in_json[1..in_json.len() - 1]] {
                if known.iter().all(|secret| secret.text.expose_secret() != form) {
                    known.push(Secret { text: form.into(), mark: format!("[value of {name}]") });
                }
            }
        }
        known.sort_by_key(|secret| Reverse(secret.text.expose_secret().len()));
    }

    pub fn hide(&self, text: String) -> String {
        self.0.lock().iter().fold(text, |text, secret| secret.hide(text))
    }

    pub fn hide_within(&self, data: &mut Value) {
        match data {
            Value::String(text) => *text = self.hide(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_within(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Or the mark for one, which written back would take the real value's place.
    pub fn is_any_in(&self, text: &str) -> bool {
        self.0
            .lock()
            .iter()
            .any(|secret| secret.places(text).next().is_some() || text.contains(&secret.mark))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_as_text_and_in_json_and_its_mark_is_not_sent_back() {
        let secrets = Secrets::default();
        secrets.learn("WORD", &["postgres"]);
        secrets.learn("PHRASE", &["postgres \"quoted\""]);
        let hidden = secrets.hide(r#"postgres, postgresql, "postgres \"quoted\"""#.into());
        assert_eq!(hidden, r#"[value of WORD], postgresql, "[value of PHRASE]""#);
        assert!(secrets.is_any_in(&hidden) && !secrets.is_any_in("postgresql"));
    }
}
