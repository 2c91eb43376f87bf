//! What review shows, and what the person chooses to apply.

use pidesk_record::{
    changes::{ApplyReport, Capped, FileChange, NotCovered, RefreshReport},
    entry::Seq,
};
use serde::{Deserialize, Serialize};

/// What the newest checkpoint is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Since {
    /// The person's files as last copied in, refreshed or applied.
    #[default]
    Baseline,
    /// The newest checkpoint at or before this entry.
    Seq(u64),
}

/// What an Apply is to write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApplyChoice {
    /// Files and folders; with none, every change. What is ignored or apart must be named itself.
    pub paths: Vec<String>,
    pub except: Vec<String>,
    /// The one that was reviewed, if not the newest. A chosen file that has changed since is refused.
    pub checkpoint: Option<u64>,
    /// Of an Apply that a crash cut and recovery finished, so what that wrote may be named again.
    pub is_repeat: bool,
}

/// How an Apply or an undo that a crash cut came out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovered {
    pub was_undo: bool,
    pub report: ApplyReport,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub change: FileChange,
    /// `None` where the file is absent or was not saved.
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// Why there are no hunks, if the content cannot be shown as lines.
    pub hidden: Option<HiddenDiff>,
    pub hunks: Vec<DiffHunk>,
    pub lines_added: u64,
    pub lines_removed: u64,
    /// Hunks or long lines were cut; the counts are still whole.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub bytes: u64,
    pub executable: bool,
    /// The diff of a symbolic link shows its target.
    pub link: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HiddenDiff {
    Binary,
    TooLarge,
    NotCovered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffHunk {
    /// Such as `@@ -1,4 +1,5 @@`.
    pub header: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// Line numbers count from 1.
    pub old_line: Option<u64>,
    pub new_line: Option<u64>,
    /// Without its line end.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffLineKind {
    Context,
    Added,
    Removed,
}

/// What a rewind would do, or did, to the files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RewindPreview {
    /// The label of the checkpoint that is restored.
    pub checkpoint: u64,
    /// `added` files come back and `deleted` ones go.
    pub changed: Capped<FileChange>,
    /// Left as they are now.
    pub not_covered: Capped<NotCovered>,
    /// Replaced although their present content was not saved: undoing the rewind cannot bring it back.
    pub irreversible: Capped<NotCovered>,
    /// Why the step's own checkpoint failed, if it did. An earlier one stands in for it.
    pub failed_checkpoint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewound {
    pub files: RewindPreview,
    /// The entry to rewind to in order to undo it.
    pub undo: Seq,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refreshed {
    pub report: RefreshReport,
    /// The entry to rewind to in order to undo it, if it changed anything.
    pub undo: Option<Seq>,
}
