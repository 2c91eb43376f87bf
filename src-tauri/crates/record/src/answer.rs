//! The files of a turn's answer, in the versions that the turn left.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerFiles {
    pub items: Vec<AnswerFile>,
    /// How many more the turn made.
    pub omitted: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerFile {
    /// Relative to the workspace.
    pub path: String,
    /// Absent if no copy was kept: the file was missing, or too large.
    pub sha256: Option<String>,
    pub bytes: u64,
    /// The turn wrote it. Otherwise the answer only shows it or links to it.
    pub is_made: bool,
    /// The answer's text has it as an image.
    pub is_embedded: bool,
}

impl AnswerFiles {
    pub fn get(&self, path: &str) -> Option<&AnswerFile> {
        self.items.iter().find(|file| file.path == path)
    }

    pub fn made(&self) -> impl Iterator<Item = &AnswerFile> {
        self.items.iter().filter(|file| file.is_made)
    }
}

impl AnswerFile {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
