//! Which parts of what a server is given are secret. Too little leaks; too much garbles its results.

use std::sync::LazyLock;

use pidesk_gate::{carries_secret, names_secret};
use regex::Regex;

const SHORTEST_PASSWORD: usize = 4;
/// A shorter value, such as `true`, turns up by chance.
const SHORTEST_VALUE: usize = 8;
/// Below this, a value with no digit is taken for words, such as `development`.
const SHORTEST_PHRASE: usize = 16;
const SECRET_WORDS: [&str; 6] = ["secret", "pass", "pwd", "pat", "cookie", "webhook"];
/// These also name what is no secret, as in `PROJECT_KEY=SHOP`.
const DOUBTFUL_WORDS: [&str; 4] = ["key", "auth", "credential", "credentials"];
/// What a name ends in when its value says where, who or which, and belongs in results.
const PLAIN_ENDS: [&str; 24] = [
    "url", "uri", "host", "domain", "port", "path", "dir", "file", "home", "region", "zone", "tz",
    "user", "name", "email", "owner", "profile", "project", "database", "version", "model", "id",
    "mode", "type",
];

static SCHEME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)\b(?:bearer|basic) +([^\s"']{4,})"#));
static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/@:\s]*:([^/\s]{4,})@"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| pattern(r"[?&]([\w.-]+)=([^&#\s]+)"));
static LABELLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(-{0,2}[A-Za-z][\w.-]*)(?:=|: *)([^=].*)$"));
/// What follows `@`, `#` or `sha256:` pins a version.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(@|#|sha256:)?([\w+~-]{16,}=*)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Of a variable or a header, which is a secret unless it is plainly none.
pub(crate) fn in_value<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let (value, is_address) = (value.trim(), value.contains("://"));
    let is_plain = is_address
        || is_path(value)
        || is_words(value)
        || ends_plainly(name)
        || value.parse::<f64>().is_ok_and(|it| it < 1e9);
    let mut parts = if ends_plainly(name) && !is_address && !carries_secret(&value.into()) {
        Vec::new()
    } else {
        by_evidence(name, value)
    };
    if !is_plain && value.len() >= SHORTEST_VALUE && !parts.contains(&value) {
        parts.insert(0, value);
    }
    parts
}

/// Of each argument, which is no secret unless its look or the flag before it says so.
pub(crate) fn in_arguments(arguments: &[String]) -> Vec<Vec<&str>> {
    let flags = std::iter::once("").chain(
        arguments.iter().map(|it| if it.starts_with('-') && !it.contains('=') { it } else { "" }),
    );
    let of = |(argument, flag)| {
        let argument: &str = argument;
        let whole =
            if argument.starts_with('-') { Vec::new() } else { by_evidence(flag, argument) };
        match LABELLED.captures(argument).map(|found| found.extract()) {
            Some((_, [label, value]))
                if whole != [argument] && !value.starts_with("//") && label != "sha256" =>
            {
                by_evidence(label, value)
            }
            _ => whole,
        }
    };
    arguments.iter().map(String::as_str).zip(flags).map(of).collect()
}

pub(crate) fn in_url(url: &str) -> Vec<&str> {
    by_evidence("", url)
}

/// No part lies within another.
fn by_evidence<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let first = |pattern: &Regex| {
        pattern.captures_iter(value).map(|found| found.extract::<1>().1[0]).collect::<Vec<_>>()
    };
    let mut parts = first(&SCHEME);
    if parts.is_empty() && says_secret(name, value) {
        parts.push(value);
    }
    parts.extend(first(&LOGIN));
    let pairs = QUERY.captures_iter(value).map(|found| found.extract().1);
    parts.extend(pairs.filter(|[name, value]| says_secret(name, value)).map(|[_, value]| value));
    // An address's host says where a secret may go, and has to stay readable.
    let host = value
        .split_once("://")
        .and_then(|(_, rest)| rest.split(['/', '?']).next()?.rsplit('@').next())
        .unwrap_or_default();
    for found in WORD.captures_iter(value).filter(|found| found.get(1).is_none() && !is_path(value))
    {
        parts.extend(
            found
                .get(2)
                .map(|it| it.as_str())
                .filter(|word| is_opaque(word) && !host.contains(word)),
        );
    }
    if parts.is_empty() && carries_secret(&value.into()) {
        parts.push(value);
    }
    parts.retain(|part| !part.contains("${"));
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    let mut kept: Vec<&str> = Vec::new();
    for part in parts {
        if !kept.iter().any(|longer| longer.contains(part)) {
            kept.push(part);
        }
    }
    kept
}

fn says_secret(name: &str, value: &str) -> bool {
    let lower = name.to_lowercase();
    let has_any = |known: &[&str]| {
        lower.split(|c: char| !c.is_alphanumeric()).any(|word| known.contains(&word))
    };
    let is_doubtful = has_any(&DOUBTFUL_WORDS) && !is_words(value) && !is_path(value);
    value.len() >= SHORTEST_PASSWORD
        && (names_secret(name) || (!ends_plainly(name) && (has_any(&SECRET_WORDS) || is_doubtful)))
}

fn ends_plainly(name: &str) -> bool {
    let name = name.to_lowercase();
    PLAIN_ENDS.iter().any(|end| name.ends_with(end))
}

fn is_words(value: &str) -> bool {
    value.len() < SHORTEST_PHRASE && !value.contains(|c: char| c.is_ascii_digit())
}

fn is_path(value: &str) -> bool {
    ["/", "~/", "./"].iter().any(|start| value.starts_with(start)) || value.get(1..3) == Some(":\\")
}

/// A long run of letters and digits together, as no word or version has.
fn is_opaque(word: &str) -> bool {
    let is_mixed = |run: &str| {
        run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    word.split(['-', '_']).any(|run| run.len() >= 12 && is_mixed(run))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "9f8e7d6c5b4a39281706";

    #[test]
    fn of_a_value_only_what_is_plainly_no_secret_is_left() {
        let at = |form: &str| form.replace("KEY", KEY);
        for (name, value, parts) in [
            ("LOG_LEVEL", "critical".to_owned(), vec![]),
            ("GITHUB_OWNER", "some-company-2".into(), vec![]),
            ("PROJECT_KEY", "PLATFORM".into(), vec![]),
            ("PORT", "3000".into(), vec![]),
            ("DATA", at("/data/KEY/x.json"), vec![]),
            ("TRACKER_URL", at("https://KEY.tracker.test/issues?team=1"), vec![]),
            ("DB_PASSWORD", "postgres".into(), vec!["postgres"]),
            ("ANYTHING", "hunter2-again".into(), vec!["hunter2-again"]),
            ("ANYTHING", "correct-horse-battery".into(), vec!["correct-horse-battery"]),
            ("Authorization", "Basic dXNlcg==".into(), vec!["dXNlcg=="]),
            (
                "HEADERS",
                r#"{"A": "Bearer abc123"}"#.into(),
                vec![r#"{"A": "Bearer abc123"}"#, "abc123"],
            ),
            ("DB_URL", "postgres://app:pass-1@db/app".into(), vec!["pass-1"]),
            ("A_URL", at("https://KEY@h.test/4"), vec![KEY]),
            ("A_URL", at("https://h.test/s/KEY/mcp?key=abc123"), vec![KEY, "abc123"]),
        ] {
            assert_eq!(in_value(name, &value), parts, "{name}={value}");
        }
    }

    #[test]
    fn of_arguments_only_what_looks_like_a_secret_is_one() {
        for (line, parts) in [
            ("-y|@scope/server-for-2026-things@1.2.3|--key|--quiet|--auth|none|/tmp/KEY", vec![]),
            ("git+https://h.test/a#KEY|image@sha256:KEY|-e|SOME_TOKEN|--token=${TOKEN}", vec![]),
            (
                "--api-key|c2VjcmV0dmFsdWU5OQ==|--password|hunter2",
                vec!["c2VjcmV0dmFsdWU5OQ==", "hunter2"],
            ),
            (
                "--token=abcd|-e|STRIPE_KEY=abc123|--pat|wxyz|KEY",
                vec!["abcd", "abc123", "wxyz", KEY],
            ),
            ("--header|Authorization: Basic dXNlcg==|-H|X-Api-Key:abcd", vec!["dXNlcg==", "abcd"]),
            ("postgres://app:pass-1@db/app", vec!["pass-1"]),
        ] {
            let arguments: Vec<_> = line
                .split('|')
                .map(|it| if it.contains("_KEY") { it.into() } else { it.replace("KEY", KEY) })
                .collect();
            assert_eq!(in_arguments(&arguments).concat(), parts, "{line}");
        }
    }
}
