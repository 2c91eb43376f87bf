//! What a search did not look at, so that "nothing found" never claims too much.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use pidesk_protocol::sizes::format_size;

use super::output::Listing;
use crate::{fingerprints::MAX_LOADED_BYTES, text::cut};

/// For each cause. The rest are counted.
const MAX_NAMED: usize = 10;
const MAX_NAME_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Skip {
    LongLine,
    /// A text file up to there.
    Nul,
    Unreadable,
    NotUtf8,
    /// A document with pages that have no text.
    Scan,
    Binary,
    Link,
    Special,
    Ignored,
}

impl Skip {
    /// Most folders hold some of these, and the tool's description says that they are skipped.
    fn is_usual(self) -> bool {
        matches!(self, Self::Binary | Self::Link | Self::Special | Self::Ignored)
    }

    fn notice(self) -> String {
        match self {
            Self::LongLine => {
                let limit = format_size(MAX_LOADED_BYTES);
                return format!("Not searched from a line of over {limit} on (use bash)");
            }
            Self::Nul => "Not searched to the end because of a NUL byte (use bash)",
            Self::Unreadable => "Could not be searched",
            Self::NotUtf8 => {
                "Not UTF-8, so only their ASCII text can match until the person chooses an encoding"
            }
            Self::Scan => "Pages with no text were not searched (read them as pictures)",
            Self::Binary => "Binary files were not searched",
            Self::Link => "Links were not followed",
            Self::Special => "Pipes, sockets and devices were not searched",
            Self::Ignored => "Skipped because .gitignore ignores them",
        }
        .to_owned()
    }
}

/// The first names of each cause, and how many there are in all.
#[derive(Default)]
pub(super) struct Skipped(Mutex<BTreeMap<Skip, (BTreeSet<String>, usize)>>);

impl Skipped {
    pub fn add(&self, cause: Skip, path: String) {
        let mut causes = self.0.lock();
        let (first, count) = causes.entry(cause).or_default();
        *count += 1;
        first.insert(path);
        if first.len() > MAX_NAMED {
            first.pop_last();
        }
    }

    /// The usual ones are named only when they may be why nothing was found.
    pub fn note(self, listing: &mut Listing) {
        for (cause, (first, count)) in self.0.into_inner() {
            if cause.is_usual() && !listing.is_empty() {
                continue;
            }
            let shorten = |name: &String| {
                cut(name, MAX_NAME_CHARS)
                    .map_or_else(|| name.clone(), |start| format!("{start}..."))
            };
            let mut names = first.iter().map(shorten).collect::<Vec<_>>().join(", ");
            if count > first.len() {
                names += &format!(" and {} more", count - first.len());
            }
            listing.notice(format!("{}: {names}", cause.notice()));
        }
    }
}
