//! Whether data that is about to leave the computer looks as if it held a credential.

use serde_json::Value;

use crate::builtin::secrets::holds_credentials;

/// Beside those that the rules for commands know.
const KEY_STARTS: [&str; 12] = [
    "ghs_", "ghu_", "ghr_", "xoxp-", "xapp-", "ASIA", "npm_", "pypi-", "hf_", "rk_live_", "ntn_",
    "lin_api_",
];
const SHORTEST_KEY: usize = 20;
/// Of letters and digits within a key. The words of a branch's name are shorter.
const SHORTEST_RUN: usize = 12;
const PLACEHOLDERS: [&str; 4] = ["your", "example", "xxx", "changeme"];
const SECRET_NAME_ENDS: [&str; 9] = [
    "password",
    "passwd",
    "secret",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
    "token",
    "authorization",
];
/// A token of one of these kinds marks a place in a list.
const CURSORS: [&str; 6] = ["page", "next", "cursor", "continuation", "pagination", "sync"];
const SHORTEST_VALUE: usize = 8;

/// Looks at every name and text, however deep.
pub fn carries_secret(data: &Value) -> bool {
    match data {
        Value::String(text) => is_in_text(text),
        Value::Array(items) => items.iter().any(carries_secret),
        Value::Object(fields) => fields.iter().any(|(name, value)| {
            let is_given = value.as_str().is_some_and(|value| is_secret_field(name, value));
            is_given || is_in_text(name) || carries_secret(value)
        }),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether a field, flag or variable of this name is for a credential.
pub fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    SECRET_NAME_ENDS.iter().any(|end| name.ends_with(end))
        && !CURSORS.iter().any(|it| name.contains(it))
}

fn is_secret_field(name: &str, value: &str) -> bool {
    let value = after_scheme(value).unwrap_or(value);
    let is_placeholder = PLACEHOLDERS.iter().any(|word| value.to_lowercase().contains(word));
    names_secret(name)
        && value.len() >= SHORTEST_VALUE
        && !value.contains([' ', '<', '(', '[', '$', '*'])
        && !is_placeholder
}

fn after_scheme(value: &str) -> Option<&str> {
    value.strip_prefix("Bearer ").or(value.strip_prefix("Basic "))
}

fn is_in_text(text: &str) -> bool {
    let is_key = |word: &str| {
        let is_random = word.len() >= SHORTEST_KEY
            && word.split(['-', '_']).any(|run| run.len() >= SHORTEST_RUN);
        let has_start = KEY_STARTS.iter().any(|start| word.starts_with(start));
        is_random
            && (holds_credentials(word)
                || (has_start && word.contains(|c: char| c.is_ascii_digit())))
    };
    let is_signed_token = |word: &str| word.starts_with("eyJ") && word.matches('.').count() >= 2;
    let words = |also: &'static str| {
        text.split(move |c: char| !c.is_ascii_alphanumeric() && !also.contains(c))
    };
    let has_field = |line: &str| {
        line.split_once([':', '=']).is_some_and(|(name, value)| {
            let value = value.trim().trim_matches(['"', '\'']);
            // In code and in prose, a name is often followed by another.
            let is_name = value.chars().all(|c| c.is_alphabetic() || "_.".contains(c));
            !is_name && is_secret_field(name.trim_matches([' ', '"']), value)
        })
    };
    text.contains("PRIVATE KEY-----")
        || text
            .split_whitespace()
            .any(|word| word.contains("://") && word.contains('@') && holds_credentials(word))
        || words("_-").any(is_key)
        || words("_-.").any(is_signed_token)
        || text.split(['\n', '&', '?', ',', ';']).any(has_field)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_credential_is_found_wherever_it_is_put() {
        let key = format!("ghp_{}", "a1".repeat(18));
        for data in [
            json!({"body": format!("see [{key}] there")}),
            json!({"rows": [{"url": format!("https://h.test/x/{key}/y")}]}),
            json!({&key: 1}),
            json!({"apiKey": "9f8e7d6c5b4a"}),
            json!({"headers": {"Authorization": "Bearer abcdefghijk"}}),
            json!({"text": "Notes\nDB_PASSWORD=tr0ub4dor&3\n"}),
            json!({"text": "Authorization: Basic dXNlcjpwYXNzdw=="}),
            json!({"url": "https://h.test/?a=1&token=abc123def456"}),
            json!({"text": "postgres://app:s3cret-word@db/app"}),
            json!({"text": "-----BEGIN OPENSSH PRIVATE KEY-----"}),
            json!({"text": "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"}),
        ] {
            assert!(carries_secret(&data), "{data}");
        }
    }

    #[test]
    fn talk_of_secrets_and_places_in_lists_are_none() {
        for data in [
            json!({"title": "Password reset fails: the token has expired", "max_token": 100}),
            json!({"branch": "sk-learn-pipeline-refactor-for-2026-release", "body": "API_KEY=your-api-key-here"}),
            json!({"next_page_token": "CgYIARDoBxIE", "pageToken": "CgYIARDoBxIE"}),
            json!({"sha": "0a0d4e8f3b1c2d4e5f60718293a4b5c6d7e8f901", "key": "PROJ-1234"}),
            json!({"body": "Set API_KEY=<your key> first.\ntoken = tokens.next()"}),
        ] {
            assert!(!carries_secret(&data), "{data}");
        }
    }
}
