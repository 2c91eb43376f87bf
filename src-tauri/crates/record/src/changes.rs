//! Changes, Apply, refresh and rewind.
//!
//! Paths are relative to the workspace and use `/`. A byte that is not UTF-8 is written `\xNN`.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
}

impl std::fmt::Display for ChangeStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub status: ChangeStatus,
    /// A CI workflow, an editor task, `.envrc` or the like.
    #[serde(default, skip_serializing_if = "is_false")]
    pub runs_by_itself: bool,
    /// Under the ignore rules captured at import.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ignored: bool,
    /// Set when the content was not saved, so that it can be neither shown nor applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_covered: Option<NotCoveredReason>,
    /// The deleted file whose content this has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// Changes that share one are applied together: a move's ends, or a database and its journals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apart: Option<Apart>,
}

/// Why a change is applied only if the person names it. The first that holds is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Apart {
    Attachment,
    SandboxVersion,
    TakesBackAndMore,
    TakesBack,
    NoStep,
    IgnoredCopy,
}

impl Apart {
    /// Whether it may be part of the agent's work, which would be half done without it.
    pub fn holds_up_the_rest(self) -> bool {
        !matches!(self, Self::Attachment | Self::SandboxVersion | Self::TakesBack)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Attachment => "attachment",
            Self::SandboxVersion => "kept from a conflict",
            Self::TakesBack => "takes back applied work",
            Self::TakesBackAndMore => "has new work, and takes back applied work",
            Self::NoStep => "written by no step",
            Self::IgnoredCopy => "only an ignored copy is left",
        }
    }
}

impl fmt::Display for Apart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Attachment => "it is an attachment, and no part of the project",
            Self::SandboxVersion => "it is the agent's side of a conflict, kept by a refresh",
            Self::TakesBack => "it takes back work that you applied before a rewind",
            Self::TakesBackAndMore => "it has new work, but lacks what you applied before a rewind",
            Self::NoStep => "no step wrote it; a background process may have",
            Self::IgnoredCopy => {
                "only an ignored copy of it is left, so applying it would just delete it"
            }
        })
    }
}

fn is_false(value: &bool) -> bool {
    !value
}

/// The first items of a list that may be very long, and its full length.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capped<T> {
    pub items: Vec<T>,
    pub total: u64,
}

impl<T> Capped<T> {
    pub const MAX_ITEMS: usize = 200;

    pub fn push(&mut self, item: T) {
        self.total += 1;
        if self.items.len() < Self::MAX_ITEMS {
            self.items.push(item);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// How many items are counted but not listed.
    pub fn omitted(&self) -> u64 {
        self.total.saturating_sub(self.items.len() as u64)
    }
}

impl<T> Default for Capped<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0 }
    }
}

impl<T> FromIterator<T> for Capped<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::default();
        items.into_iter().for_each(|item| list.push(item));
        list
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotCovered {
    pub path: String,
    pub reason: NotCoveredReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotCoveredReason {
    TooLarge,
    OverBudget,
    Evicted,
    Unreadable,
    Special,
    TooDeep,
    LeftOutFolder,
    Unsupported,
    Damaged,
}

impl fmt::Display for NotCoveredReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "larger than the checkpoint file limit",
            Self::OverBudget => "did not fit in the checkpoint budget",
            Self::Evicted => "dropped to keep to the checkpoint budget",
            Self::Unreadable => "could not be read",
            Self::Special => "a pipe, socket or device",
            Self::TooDeep => "nested too deeply",
            Self::LeftOutFolder => "an ignored dependency or build folder",
            Self::Unsupported => "a name or link that this system cannot make",
            Self::Damaged => "its saved content is damaged",
        })
    }
}

/// The outcome of an Apply, or of undoing one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApplyReport {
    /// Names this Apply for undo. `None` if there is nothing to undo.
    pub id: Option<u64>,
    /// The label of the checkpoint that was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<u64>,
    pub applied: Vec<AppliedFile>,
    pub refused: Vec<Refusal>,
    /// Changes that are apart, and were not named.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<Refusal>,
    /// Saves that came just as their file was replaced, by the names that they are kept under.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<String>,
    /// PiDesk died during it, and came to this outcome afterwards.
    #[serde(skip_serializing_if = "is_false")]
    pub interrupted: bool,
    /// Applied files that run by themselves.
    pub flagged: Vec<String>,
    /// A commit message to copy; empty if nothing was applied.
    pub commit_message: String,
}

impl ApplyReport {
    pub fn had_nothing_to_do(&self) -> bool {
        self.applied.is_empty() && self.refused.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppliedFile {
    pub path: String,
    pub status: ChangeStatus,
    /// SHA-256, in hex, of the content or of a link's target.
    pub hash_before: Option<String>,
    pub hash_after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub path: String,
    pub cause: RefusalCause,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.cause)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    OriginalChanged,
    ChangedSinceApply,
    AlreadyExists,
    ChangedSinceReview,
    DatabaseChanged,
    ChangedMeanwhile,
    JournalLeftBehind(String),
    InTheWay(String),
    Locked,
    InUse,
    Apart(Apart),
    GoesWith(String),
    BehindLink,
    LinkLeavesProject,
    UnresolvedConflict,
    NotCovered(NotCoveredReason),
    Uncommitted,
    Filtered(String),
    InOtherRepository(String),
    Failed(String),
}

impl RefusalCause {
    pub fn refresh_helps(&self) -> bool {
        matches!(self, Self::OriginalChanged | Self::AlreadyExists | Self::DatabaseChanged)
    }
}

impl fmt::Display for RefusalCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OriginalChanged => {
                f.write_str("the original changed since it was copied in; refresh to merge it")
            }
            Self::ChangedSinceApply => f.write_str("it changed since it was applied"),
            Self::AlreadyExists => {
                f.write_str("the project already has something of that name; refresh to merge it")
            }
            Self::Locked => f.write_str("the original is read-only or locked by another program"),
            Self::ChangedSinceReview => {
                f.write_str("it changed in the sandbox since you reviewed it")
            }
            Self::DatabaseChanged => f.write_str(
                "the database or its journal changed since it was copied in; refresh to get it",
            ),
            Self::ChangedMeanwhile => f.write_str(
                "it or its folder changed while it was being written, so it is left as it is, and may hold the new version",
            ),
            Self::JournalLeftBehind(journal) => {
                write!(f, "it was moved or deleted without {journal}, which holds some of its rows")
            }
            Self::InTheWay(path) => write!(f, "it replaces a folder that also holds {path}; move that away first"),
            Self::InUse => f.write_str("another program has it open for writing"),
            Self::Apart(reason) => write!(f, "{reason}. It is applied only if you name it"),
            Self::GoesWith(other) => write!(f, "it goes only together with {other}"),
            Self::BehindLink => f.write_str("a folder on its path is a symbolic link or a file"),
            Self::LinkLeavesProject => {
                f.write_str("it is a link that may lead out of the project or into .git")
            }
            Self::UnresolvedConflict => f.write_str("it still has conflict markers from a refresh"),
            Self::NotCovered(reason) => write!(f, "its content was not saved ({reason})"),
            Self::Uncommitted => f.write_str(
                "it depends on uncommitted work: the agent began from a version that HEAD does not have. Commit that first, or refresh if HEAD has moved on",
            ),
            Self::Filtered(filter) => write!(
                f,
                "git stores it through the filter {filter}, which PiDesk does not run. Leave it out, or apply it to your files and commit it yourself"
            ),
            Self::InOtherRepository(folder) => {
                write!(f, "it is in {folder}, which is a submodule or a repository of its own")
            }
            Self::Failed(cause) => f.write_str(cause),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefreshReport {
    /// Changed by the person alone, and taken as they are.
    pub updated: Capped<FileChange>,
    /// Changed on both sides, and merged cleanly.
    pub merged: Vec<String>,
    pub conflicts: Vec<Conflict>,
    /// Left as they were, in the workspace and in the baseline.
    pub skipped: Vec<Refusal>,
    /// What became of git in the sandbox, for each repository that had moved on.
    pub git: Vec<String>,
    /// The commit that the project was on.
    pub source_commit: Option<String>,
}

impl RefreshReport {
    pub fn found_newer_work(&self) -> bool {
        *self != Self { source_commit: self.source_commit.clone(), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    pub path: String,
    pub resolution: Resolution,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// The file holds both versions between conflict markers.
    Markers,
    /// The person's version was taken. The agent's, unless it had deleted the file, is kept beside it.
    TookProject { agent_version: Option<String> },
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match &self.resolution {
            Resolution::Markers => {
                write!(f, "{path}: has conflict markers (ours is the sandbox, theirs the project)")
            }
            Resolution::TookProject { agent_version: Some(kept) } => {
                write!(f, "{path}: now as in the project; the sandbox's version is kept as {kept}")
            }
            Resolution::TookProject { agent_version: None } => {
                write!(
                    f,
                    "{path}: deleted in the sandbox but changed in the project, so it is back"
                )
            }
        }
    }
}

/// A first line and a list, for the person to edit.
pub fn commit_message<'a>(files: impl IntoIterator<Item = (ChangeStatus, &'a str)>) -> String {
    const FILES_NAMED: usize = 30;
    let line = |(status, path): (ChangeStatus, &str)| {
        let verb = match status {
            ChangeStatus::Added => "Add",
            ChangeStatus::Modified => "Update",
            ChangeStatus::Deleted => "Remove",
        };
        format!("{verb} {}", path.replace(char::is_control, " "))
    };
    match files.into_iter().map(line).collect::<Vec<_>>().as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        lines => {
            let listed = lines.iter().take(FILES_NAMED).map(|line| format!("\n- {line}"));
            let more = if lines.len() > FILES_NAMED { "\n- and more" } else { "" };
            format!("Change {} files\n{}{more}", lines.len(), listed.collect::<String>())
        }
    }
}
