//! Pi's session file, version 3: a header, then a tree of entries.

mod messages;
mod read;
mod tree;
mod write;

pub(crate) use read::{header, read};
pub(crate) use write::write;

const VERSION: u64 = 3;
/// The `format` of the `foreign` entries that come from Pi.
const FORMAT: &str = "pi";
