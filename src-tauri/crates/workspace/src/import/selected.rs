use std::path::PathBuf;

use pidesk_confined::Kind;

/// A file, folder or link that an import copies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selected {
    /// Relative to the project.
    pub path: PathBuf,
    pub kind: Kind,
    pub bytes: u64,
}
