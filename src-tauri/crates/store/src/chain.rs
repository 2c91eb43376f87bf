//! An entry's line and its hash.
//!
//! A line is a JSON object whose last member is `"hash"`. The hash is the SHA-256 of the line
//! without that member, so checking it needs the bytes alone and no canonical form of JSON.

use pidesk_record::entry::{Body, Entry, Seq};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What the first entry has for `prev`.
pub const START: &str = "0000000000000000000000000000000000000000000000000000000000000000";

const HASH_OPENING: &str = ",\"hash\":\"";
const HASH_CLOSING: &str = "\"}";

#[derive(Serialize)]
struct Unsealed<'a> {
    seq: Seq,
    parent: Option<Seq>,
    prev: &'a str,
    time: &'a str,
    #[serde(flatten)]
    body: &'a Body,
}

/// Fills in the entry's hash and returns its line.
pub(crate) fn seal(entry: &mut Entry) -> serde_json::Result<String> {
    let Entry { seq, parent, prev, time, body, hash } = entry;
    let mut line =
        serde_json::to_string(&Unsealed { seq: *seq, parent: *parent, prev, time, body })?;
    *hash = hex::encode(Sha256::digest(&line));
    line.pop();
    line.extend([HASH_OPENING, hash, HASH_CLOSING]);
    Ok(line)
}

/// An entry's place in the chain, which can be known even if its body cannot be read.
#[derive(Deserialize)]
pub(crate) struct Link {
    pub seq: Seq,
    pub parent: Option<Seq>,
    pub prev: String,
    pub time: String,
    pub hash: String,
}

impl Link {
    /// What stands in for the entry, so that the rest of the session stays usable.
    pub fn unreadable(self, cause: &serde_json::Error) -> Entry {
        let Self { seq, parent, prev, time, hash } = self;
        let text = format!(
            "Entry {seq} cannot be read ({cause}). A JSONL export has it as it was stored."
        );
        Entry { seq, parent, prev, time, body: Body::Note { text, for_model: false }, hash }
    }
}

/// Whether `line` ends with the hash of what comes before it.
pub fn is_intact(line: &str) -> bool {
    line.strip_suffix(HASH_CLOSING).and_then(|rest| rest.rsplit_once(HASH_OPENING)).is_some_and(
        |(content, hash)| {
            hex::encode(Sha256::new().chain_update(content).chain_update("}").finalize()) == hash
        },
    )
}
