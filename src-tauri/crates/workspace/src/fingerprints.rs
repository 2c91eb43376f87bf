//! What the model last saw of each file.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{File, Metadata},
    io::{self, Seek},
    sync::Arc,
    time::UNIX_EPOCH,
};

use pidesk_confined::{CASE_BLIND, folded, read_up_to};
use pidesk_record::workspace::Fingerprint;
use sha2::{Digest, Sha256};

/// The largest file that is held in memory, to be hashed or edited.
pub(crate) const MAX_LOADED_BYTES: u64 = 64 * 1024 * 1024;

/// SHA-256 by resolved path. Extend it with stored [`Fingerprint`]s, oldest first, to rebuild it.
/// A clone costs no more than its updates.
#[derive(Clone, Debug, Default)]
pub struct Fingerprints {
    stored: Arc<HashMap<String, String>>,
    updates: BTreeMap<String, Option<String>>,
}

impl Fingerprints {
    /// What the tools have changed, to be stored with their result or error.
    pub fn into_updates(self) -> Vec<Fingerprint> {
        self.updates.into_iter().map(|(path, sha256)| Fingerprint { path, sha256 }).collect()
    }

    pub(crate) fn get(&self, path: &str) -> Option<&str> {
        let key = key(path);
        self.updates.get(&key).map_or(self.stored.get(&key), Option::as_ref).map(String::as_str)
    }

    pub(crate) fn record(&mut self, path: &str, sha256: String) {
        if self.get(path) != Some(&sha256) {
            self.updates.insert(key(path), Some(sha256));
        }
    }

    pub(crate) fn forget(&mut self, path: &str) {
        if self.get(path).is_some() {
            self.updates.insert(key(path), None);
        }
    }
}

impl Extend<Fingerprint> for Fingerprints {
    fn extend<I: IntoIterator<Item = Fingerprint>>(&mut self, newer: I) {
        for Fingerprint { path, sha256 } in newer {
            let (stored, key) = (Arc::make_mut(&mut self.stored), key(&path));
            self.updates.remove(&key);
            match sha256 {
                Some(sha256) => stored.insert(key, sha256),
                None => stored.remove(&key),
            };
        }
    }
}

/// On a case-blind disk, `readme.md` must not be a way round the fingerprint of `README.md`.
fn key(path: &str) -> String {
    if CASE_BLIND { folded(path) } else { path.to_owned() }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Stands in for the content of a file too large to hash on every read. A program can put the time
/// of writing back, as `cp -p` does, but not the time of change.
pub(crate) fn of_size_and_time(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let (bytes, modified) = (metadata.len(), modified.unwrap_or_default().as_nanos());
    sha256(format!("{bytes} {modified} {}", last_change(metadata)).as_bytes())
}

#[cfg(unix)]
fn last_change(metadata: &Metadata) -> String {
    use std::os::unix::fs::MetadataExt;
    format!("{} {} {}", metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

/// The standard library gives no time of change here. This shows a file that was replaced.
#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> String {
    let created = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    created.unwrap_or_default().as_nanos().to_string()
}

pub(crate) fn of_file(mut file: &File, metadata: &Metadata) -> io::Result<String> {
    if metadata.len() > MAX_LOADED_BYTES {
        return Ok(of_size_and_time(metadata));
    }
    file.rewind()?;
    Ok(sha256(&read_up_to(file, metadata, MAX_LOADED_BYTES)?))
}
