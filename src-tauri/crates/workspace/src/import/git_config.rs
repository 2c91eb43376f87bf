//! A repository's config without credentials, and without what ties it to the host.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// Keys that hold a secret, in any section, by how their names end.
const SECRET_KEYS: [&str; 7] =
    ["apikey", "cookiefile", "extraheader", "pass", "password", "secret", "token"];
/// Keys of `[core]` that are wrong for a copy that stands alone.
const HOST_KEYS: [&str; 3] = ["bare", "fsmonitor", "worktree"];

/// The user and password of a URL. A lone user can be a token, so it goes too, except in `git@`.
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)://(?:(git@)|[^/\s"]*@)+"#).expect("the pattern is a valid constant")
});

pub(super) fn portable_config(config: &[u8]) -> Vec<u8> {
    let joined = config.replace("\\\r\n", "").replace("\\\n", "");
    let mut result = Vec::new();
    let mut section = String::new();
    for line in joined.lines() {
        let mut setting = line.trim();
        let mut header: &[u8] = b"";
        if let Some(name) = setting.strip_prefix(b"[") {
            section = leading_name(name);
            (header, setting) = setting.split_at(header_length(setting));
        }
        let (setting, key) = (setting.trim(), leading_name(setting.trim()));
        // A comment has no key, and is where an old token tends to be parked.
        let is_dropped = key.is_empty()
            || section == "credential"
            || SECRET_KEYS.iter().any(|end| key.ends_with(end))
            || (section == "core" && HOST_KEYS.contains(&key.as_str()));
        if !header.is_empty() {
            result.extend([header, b"\n"].concat());
        }
        if !is_dropped {
            result.extend([b"\t", setting, b"\n"].concat());
        }
    }
    USER_INFO.replace_all(&result, b"://$1").into_owned()
}

fn leading_name(text: &[u8]) -> String {
    let name = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-');
    name.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

/// A quoted subsection can hold `]`, and a setting can follow on the same line.
fn header_length(line: &[u8]) -> usize {
    let quoted_end = line.find("\"]").map(|at| at + 2);
    let plain_end = line.find_byte(b']').map(|at| at + 1);
    let is_quoted = line.find_byte(b'"').zip(plain_end).is_some_and(|(quote, end)| quote < end);
    if is_quoted { quoted_end } else { plain_end }.unwrap_or(line.len())
}
