//! The values that a server was given, so that none comes back in its words or goes to another.

use std::{cmp::Reverse, sync::Arc};

use parking_lot::Mutex;
use pidesk_gate::{carries_secret, names_secret};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// A shorter value, such as `true`, turns up by chance.
const SHORTEST_VALUE: usize = 8;
const SHORTEST_PASSWORD: usize = 4;
/// What a name ends in when its value says where or who, and belongs in results.
const PLAIN_ENDS: [&str; 18] = [
    "URL", "HOST", "DOMAIN", "PORT", "PATH", "DIR", "FILE", "HOME", "REGION", "USER", "NAME",
    "EMAIL", "PROFILE", "PROJECT", "DATABASE", "VERSION", "ENV", "MODE",
];

/// Each value with its name, the longest first, so that one within another leaves no rest behind.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<Vec<(String, SecretString)>>>);

impl Secrets {
    pub fn learn(&self, name: &str, value: &str) {
        let upper = name.to_uppercase();
        let is_plain = PLAIN_ENDS.iter().any(|end| upper.ends_with(end))
            && !upper.contains("HOOK")
            && !carries_secret(&value.into());
        if is_plain {
            return;
        }
        let shortest = if names_secret(name) { SHORTEST_PASSWORD } else { SHORTEST_VALUE };
        let after_scheme =
            value.split_once(' ').filter(|_| upper == "AUTHORIZATION").map(|it| it.1);
        let address = url::Url::parse(value).ok();
        let password =
            address.as_ref().and_then(|it| it.password()).filter(|it| it.len() >= SHORTEST_VALUE);
        let in_json = Value::from(value).to_string();
        let forms =
            [value, &in_json[1..in_json.len() - 1]].into_iter().chain(after_scheme).chain(password);
        let mut known = self.0.lock();
        for form in forms.map(str::trim).filter(|form| form.len() >= shortest) {
            if known.iter().all(|(_, secret)| secret.expose_secret() != form) {
                known.push((name.to_owned(), form.into()));
            }
        }
        known.sort_by_key(|(_, secret)| Reverse(secret.expose_secret().len()));
    }

    pub fn hide(&self, text: String) -> String {
        self.0.lock().iter().fold(text, |text, (name, secret)| match secret.expose_secret() {
            secret if text.contains(secret) => text.replace(secret, &format!("[value of {name}]")),
            _ => text,
        })
    }

    pub fn hide_within(&self, data: &mut Value) {
        match data {
            Value::String(text) => *text = self.hide(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_within(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn is_any_in(&self, text: &str) -> bool {
        self.0.lock().iter().any(|(_, secret)| text.contains(secret.expose_secret()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_in_each_form_that_a_server_may_give_it_back() {
        let secrets = Secrets::default();
        secrets.learn("Authorization", "Bearer abc123");
        secrets.learn("ANYTHING", "with \"quotes\"");
        secrets.learn("DB_URL", "postgres://app:long-pass-1@db/app");
        let said =
            r#"abc123 {"a": "with \"quotes\""} postgres://app:long-pass-1@db/app long-pass-1"#;
        assert_eq!(
            secrets.hide(said.into()),
            r#"[value of Authorization] {"a": "[value of ANYTHING]"} [value of DB_URL] [value of DB_URL]"#
        );
    }

    #[test]
    fn a_place_or_a_switch_is_no_secret() {
        let secrets = Secrets::default();
        secrets.learn("TRACKER_URL", "https://tracker.test");
        secrets.learn("VERBOSE", "true");
        assert!(!secrets.is_any_in("true: https://tracker.test/1"));
    }
}
