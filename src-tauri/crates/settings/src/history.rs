//! `[history]`: what checkpoints keep.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistorySettings {
    /// What checkpoints may keep. The Apply baseline and undo data are kept on top of this.
    pub budget_bytes: u64,
    /// A larger file is covered only if the person brought it in.
    pub max_file_bytes: u64,
    /// Folders of these names are not checkpointed if the project ignores them.
    pub left_out_folders: Vec<String>,
}

impl Default for HistorySettings {
    fn default() -> Self {
        let left_out =
            ["node_modules", "target", ".venv", "venv", "__pycache__", ".tox", ".gradle", ".next"];
        Self {
            budget_bytes: 2 << 30,
            max_file_bytes: 256 << 20,
            left_out_folders: left_out.map(String::from).into(),
        }
    }
}
