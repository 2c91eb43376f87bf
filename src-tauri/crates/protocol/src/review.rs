//! What review shows.

use std::ops::Range;

use pidesk_record::{
    changes::FileChange,
    entry::{CallStatus, Seq},
};
use serde::{Deserialize, Serialize};

use crate::{changes::Since, documents::DocumentKind, workspace::ImageData};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Everything not yet applied.
    #[default]
    Session,
    /// From the start of the last turn until now.
    LastTurn,
    /// The turn that ends at this entry.
    Turn(Seq),
    /// The call whose intent is this entry.
    Step(Seq),
}

/// The two states that a review compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub since: Since,
    /// The label of the checkpoint that has the changes, for Apply to name.
    pub until: Seq,
}

impl Comparison {
    /// With the newest checkpoint.
    pub const fn since(since: Since) -> Self {
        Self { since, until: Seq::MAX }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub comparison: Comparison,
    /// Sorted by path.
    pub files: Vec<Outlined>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlined {
    pub change: FileChange,
    /// These two stand for the file's content and mode on either side.
    pub base: String,
    pub version: String,
}

/// A changed file, as a list of changes names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub path: String,
    pub moved_from: Option<String>,
}

impl From<&FileChange> for Subject {
    fn from(change: &FileChange) -> Self {
        Self { path: change.path.clone(), moved_from: change.moved_from.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// Counts, conflicts and the ids of hunks.
    Counts,
    /// Also their lines and steps.
    Lines,
    /// Also changed words, pictures, and what documents say.
    Everything,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// `None` where the file is absent or was not saved.
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// Why there are no hunks, if the content cannot be shown as lines.
    pub hidden: Option<HiddenDiff>,
    /// Set if the lines are a document's text or cells, and not the file's own.
    pub read_as: Option<DocumentKind>,
    /// All of them, also those whose lines were cut.
    pub hunks: Vec<DiffHunk>,
    /// Whether they can be applied and discarded one by one.
    pub is_divisible: bool,
    pub lines_added: u64,
    pub lines_removed: u64,
    /// The length of the newer version.
    pub lines_after: u64,
    /// Lines were left out or cut; the counts are still whole.
    pub truncated: bool,
    /// The steps that wrote the file, newest first.
    pub steps: Vec<Seq>,
    pub clashes: Vec<Clash>,
    /// Set for a version that a refresh kept: the person's file, with which it is compared.
    pub rival: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileVersion {
    pub bytes: u64,
    pub executable: bool,
    /// The diff of a symbolic link shows its target.
    pub link: bool,
    pub picture: Option<ImageData>,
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
    /// It stays the same while the hunk does, whatever happens elsewhere in the file.
    pub id: String,
    /// It also outlasts a change to the lines around it, and a move. Equal edits share one.
    pub gist: String,
    /// Such as `@@ -1,4 +1,5 @@`.
    pub header: String,
    pub old: Stretch,
    pub new: Stretch,
    /// The steps that wrote it, newest first.
    pub steps: Vec<Seq>,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    /// How many lines come before it.
    pub skip: u64,
    pub count: u64,
}

impl Stretch {
    pub fn end(self) -> u64 {
        self.skip + self.count
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// Line numbers count from 1.
    pub old_line: Option<u64>,
    pub new_line: Option<u64>,
    /// Without its line end.
    pub text: String,
    /// The bytes of `text` that differ from the lines it replaces or is replaced by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<Range<usize>>,
    /// Given where the changed lines of a hunk do not all end alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<LineEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffLineKind {
    Context,
    Added,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineEnd {
    Lf,
    Crlf,
    Missing,
}

/// Lines that both sides changed, which a refresh left between conflict markers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clash {
    pub id: String,
    /// That of its first marker.
    pub line: u64,
    pub agent: Vec<String>,
    pub person: Vec<String>,
}

/// The newest command of the conversation that ran tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    pub step: Seq,
    pub command: String,
    pub status: CallStatus,
    pub exit_code: Option<i32>,
    /// False if another program ran after the tests, so that the status may be that one's.
    pub is_own_status: bool,
    pub last_line: String,
    pub files_changed_since: u64,
}
