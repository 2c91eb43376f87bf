//! The JSON of entries, slots, jobs and ledger rows. Only what reads back is written, and what an
//! earlier version wrote without that check is read as far as it goes.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Result, StoreError};

/// `serde_json` stops at 128 levels, and a value gains a few on its way to the window.
pub const MAX_NESTING: usize = 104;
/// What is kept of a value that is nested deeper, with room to be wrapped in an export.
const PRUNED_NESTING: usize = 64;
/// Several times the longest reply that is taken from a model.
pub const MAX_BYTES: usize = 512 << 20;

pub(crate) fn write<T: Serialize + DeserializeOwned>(value: &T) -> Result<String> {
    let json = serde_json::to_string(value).map_err(StoreError::unstorable)?;
    check::<T>(&json)?;
    Ok(json)
}

pub(crate) fn check<T: DeserializeOwned>(json: &str) -> Result<()> {
    if json.len() > MAX_BYTES {
        Err(StoreError::unstorable(format!("it is larger than {} MiB", MAX_BYTES >> 20)))
    } else if nesting(json) > MAX_NESTING {
        Err(StoreError::unstorable(format!("it is nested more than {MAX_NESTING} levels deep")))
    } else {
        serde_json::from_str::<T>(json).map(drop).map_err(StoreError::unstorable)
    }
}

/// What is nested too deeply reads as `null`, and a number that was not finite as its default.
pub(crate) fn read<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let pruned = (nesting(json) > MAX_NESTING).then(|| prune(json));
    let json = pruned.as_deref().unwrap_or(json);
    serde_json::from_str(json).or_else(|error| {
        let mut value = serde_json::from_str(json)?;
        drop_nulls(&mut value);
        serde_json::from_value(value).map_err(|_| error)
    })
}

/// How many arrays and objects lie within each other, at most. It needs no valid JSON.
pub fn nesting(json: &str) -> usize {
    let mut deepest = 0;
    for_each_bracket(json, |_, level| deepest = deepest.max(level));
    deepest
}

fn prune(json: &str) -> String {
    let (mut pruned, mut kept_from) = (String::new(), Some(0));
    for_each_bracket(json, |at, level| {
        if level == PRUNED_NESTING + 1 {
            match kept_from.take() {
                Some(start) => pruned.extend([&json[start..at], "null"]),
                None => kept_from = Some(at + 1),
            }
        }
    });
    pruned + kept_from.map_or("", |start| &json[start..])
}

/// Visits each bracket outside strings with its place and its level, from 1.
fn for_each_bracket(json: &str, mut visit: impl FnMut(usize, usize)) {
    let (bytes, mut at, mut level) = (json.as_bytes(), 0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'[' | b'{' => {
                level += 1;
                visit(at, level);
            }
            b']' | b'}' => {
                visit(at, level);
                level = level.saturating_sub(1);
            }
            b'"' => at = end_of_string(json, at),
            _ => {}
        }
        at += 1;
    }
}

/// Where the quote at `opening` is closed.
fn end_of_string(json: &str, opening: usize) -> usize {
    let mut quotes = json[opening + 1..].match_indices('"').map(|(at, _)| opening + 1 + at);
    let is_escaped =
        |at: &usize| json[..*at].bytes().rev().take_while(|it| *it == b'\\').count() % 2 == 1;
    quotes.find(|at| !is_escaped(at)).unwrap_or(json.len())
}

/// JSON has no infinity, so `null` was written for it.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(members) = value {
        members.retain(|_, member| !member.is_null());
        members.values_mut().for_each(drop_nulls);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        let tricky = json!({"a\\": "[[\"[[\\", "b": [["é]]]"]]}).to_string();
        assert_eq!([tricky.as_str(), "1", "]]\"[", "[{"].map(nesting), [3, 0, 0, 2]);
    }

    #[test]
    fn only_what_is_too_deep_is_lost() {
        let deep = "[".repeat(300) + &"]".repeat(300);
        let value: Value = read(&format!(r#"{{"a":{deep},"b":"é","c":{deep},"d":1}}"#)).unwrap();
        assert_eq!((&value["b"], &value["d"]), (&json!("é"), &json!(1)));
        assert_eq!(nesting(&value.to_string()), PRUNED_NESTING);
    }
}
