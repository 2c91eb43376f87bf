//! What is recorded with a checkpoint.

use serde::{Deserialize, Serialize};

use crate::{
    changes::{Capped, FileChange, NotCovered},
    loss::Losses,
};

/// What one step did to the files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckpointSummary {
    pub changed: Capped<FileChange>,
    /// What this step made or changed that a rewind cannot bring back.
    #[serde(skip_serializing_if = "Capped::is_empty")]
    pub not_covered: Capped<NotCovered>,
    #[serde(flatten)]
    pub losses: Losses,
}
