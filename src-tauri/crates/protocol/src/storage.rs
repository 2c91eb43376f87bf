//! What PiDesk keeps on disk and on the engine.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Storage {
    /// By kind, the largest first.
    pub items: Vec<Stored>,
    /// Why the engine's images and volumes are missing from them.
    pub problem: Option<String>,
}

impl Storage {
    pub const IMAGES_SHARE: &str =
        "Images share their layers, so together they take less than their sizes.";

    pub fn unused(&self) -> impl Iterator<Item = &Stored> {
        self.items.iter().filter(|item| item.is_unused)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    pub kind: StoredKind,
    /// Unique within its kind.
    pub name: String,
    /// In plain words.
    pub what: String,
    pub bytes: u64,
    /// No session, project or setting of this data folder refers to it.
    pub is_unused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredKind {
    Data,
    Model,
    Image,
    Volume,
}

impl StoredKind {
    pub const ALL: [(Self, &str); 4] = [
        (Self::Data, "Sessions"),
        (Self::Model, "Models"),
        (Self::Image, "Images"),
        (Self::Volume, "Volumes"),
    ];
}
