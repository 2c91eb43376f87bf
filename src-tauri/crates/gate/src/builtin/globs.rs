//! The files that a pattern matches, in a session.

use super::paths::absolute;
use super::text::{has_wildcard, is_known, wildcard};
use crate::WorkspaceFacts;

/// A search ends here, so what it finds may be only some of the matches.
const MAX_FOLDERS: usize = 256;
const MAX_MATCHES: usize = 100;

/// Written as the pattern is. `**` is any number of folders, but none that is `skipped`.
pub fn expand(
    facts: &dyn WorkspaceFacts,
    cwd: &str,
    pattern: &str,
    skipped: fn(&str) -> bool,
) -> Vec<String> {
    let parts: Vec<_> = pattern.split('/').collect();
    let (mut found, mut listed) = (Vec::new(), 0);
    let mut pending = std::collections::VecDeque::from([(String::new(), &parts[..])]);
    while let Some((start, parts)) =
        pending.pop_front().filter(|_| is_known(pattern) && found.len() < MAX_MATCHES)
    {
        match parts {
            [] => found.push(start.trim_end_matches('/').to_owned()),
            [name, rest @ ..] if !has_wildcard(name) => {
                pending.push_back((format!("{start}{name}/"), rest))
            }
            [part, rest @ ..] if listed < MAX_FOLDERS => {
                let Some(names) = facts.list(&absolute(cwd, &start)) else { continue };
                listed += 1;
                let is_deep = *part == "**";
                pending.extend(is_deep.then(|| (start.clone(), rest)));
                let names = names
                    .into_iter()
                    .filter(|name| shell_matches(part, name) && !(is_deep && skipped(name)));
                pending.extend(
                    names.map(|name| {
                        (format!("{start}{name}/"), if is_deep { parts } else { rest })
                    }),
                );
            }
            _ => {}
        }
    }
    found
}

pub fn shell_matches(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && wildcard(pattern, name)
}
