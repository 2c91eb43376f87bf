//! Names that every model's API takes: up to 64 letters, digits, `_` and `-`, with no digit or `-` first.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

const JOINT: &str = "__";
const MAX_CHARS: usize = 64;
const SERVER_CHARS: usize = 32;
const TAG_CHARS: usize = 8;

/// No tool of PiDesk's own has such a name.
pub fn is_connector_tool(name: &str) -> bool {
    name.contains(JOINT)
}

/// What the names of a server's tools begin with.
pub(crate) fn prefix(server: &str) -> String {
    let lead = if server.starts_with(|c: char| c.is_ascii_digit() || c == '-') { "_" } else { "" };
    let mut name = plain(&format!("{lead}{server}"));
    name.truncate(SERVER_CHARS);
    name + JOINT
}

/// A valid name for each of `wanted`, all different. One that is valid as it stands is kept, and the
/// others do not depend on their order unless they clash.
pub(crate) fn made_valid(wanted: &[String]) -> Vec<String> {
    let is_valid = |name: &str| (1..=MAX_CHARS).contains(&name.len()) && name.chars().all(is_plain);
    let as_they_stand: HashSet<_> =
        wanted.iter().map(String::as_str).filter(|name| is_valid(name)).collect();
    let mut taken = HashSet::new();
    let choose = |wanted: &String| {
        let (mut name, mut round) = (plain(wanted), 0);
        while !is_valid(&name)
            || (name != *wanted && as_they_stand.contains(&*name))
            || taken.contains(&name)
        {
            name = tagged(wanted, round);
            round += 1;
        }
        taken.insert(name.clone());
        name
    };
    wanted.iter().map(choose).collect()
}

/// For a folder, on a file system that may not tell upper case from lower.
pub(crate) fn folder_name(server: &str) -> String {
    tagged(server, 0)
}

fn tagged(name: &str, round: u32) -> String {
    let mut start = plain(name);
    start.truncate(MAX_CHARS - TAG_CHARS - 1);
    format!("{start}_{}", &hex::encode(Sha256::digest(format!("{round} {name}")))[..TAG_CHARS])
}

fn plain(name: &str) -> String {
    name.replace(|c| !is_plain(c), "_")
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_clash_or_are_too_long_stay_apart_and_a_valid_one_stays_itself() {
        let long = "x".repeat(80);
        let wanted =
            ["a.b", "a_b", "a/b", "c.d", "a_b", "", &format!("{long}1"), &format!("{long}2")];
        let names = made_valid(&wanted.map(String::from));
        assert_eq!((&*names[1], &*names[3]), ("a_b", "c_d"));
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), wanted.len());
        assert_eq!(made_valid(&names), names);
    }

    #[test]
    fn any_server_gives_a_prefix_that_can_come_first() {
        assert_eq!(["my docs", "1st", "日本"].map(prefix), ["my_docs__", "_1st__", "____"]);
    }
}
