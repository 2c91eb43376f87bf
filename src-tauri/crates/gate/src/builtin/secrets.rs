//! What is plainly a credential, for places where other local data is welcome.

use super::paths::{base_name, is_template, named};

const FILES: &str = ".env .env.* *.env .envrc .dev.vars id_rsa id_ed25519 id_ecdsa *.pem *.key *.p12 *.pfx *.jks *.keystore
    *.tfstate *.tfvars .npmrc .pypirc .netrc .pgpass .git-credentials credentials *credentials*.json credentials.* secrets.json
    secrets.y*ml secrets.toml secrets.txt service?account*.json";
const KEY_STARTS: [&str; 9] =
    ["ghp_", "gho_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "AKIA", "AIza"];
const SHORTEST_KEY: usize = 20;
const SETTING_ENDS: [&str; 6] =
    ["password", "secret", "api_key", "secret_key", "access_key", "_token"];
const SHORTEST_VALUE: usize = 8;

pub fn is_secrets_file(path: &str) -> bool {
    named(FILES, base_name(path)) && !is_template(path)
}

/// A provider's key, a private key, an address with a password, or a setting that gives one.
pub fn holds_credentials(text: &str) -> bool {
    let words = || {
        text.split(|c: char| c.is_whitespace() || "\"'`,=()".contains(c))
            .filter(|word| !word.is_empty())
    };
    let is_key = |word: &str| {
        word.len() >= SHORTEST_KEY
            && KEY_STARTS.iter().any(|it| word.starts_with(it))
            && word.contains(|c: char| c.is_ascii_digit())
    };
    let has_password = |word: &str| {
        let login =
            word.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
        login
            .and_then(|(login, _)| login.split_once(':'))
            .is_some_and(|(_, password)| is_value(password))
    };
    let is_setting = |line: &str| {
        line.split_once(['=', ':']).is_some_and(|(name, value)| {
            let name = name.trim().trim_matches('"').to_ascii_lowercase();
            SETTING_ENDS.iter().any(|end| name.ends_with(end))
                && is_value(value.trim().trim_matches(['"', '\'', ',']))
        })
    };
    text.contains("PRIVATE KEY-----")
        || words().any(|word| is_key(word) || has_password(word))
        || text.lines().any(is_setting)
}

/// Not a placeholder, a reference or a sentence.
fn is_value(text: &str) -> bool {
    text.len() >= SHORTEST_VALUE
        && !text.contains([' ', '<', '$', '*', '(', '['])
        && !text.chars().all(char::is_alphabetic)
}
