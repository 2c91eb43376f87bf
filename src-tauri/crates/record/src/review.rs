//! What the person does in review: their marks and comments, and what they change or commit there.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::changes::{AppliedFile, Refusal};

/// It is no part of the record, and a rewind leaves it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    /// By path.
    pub files: BTreeMap<String, FileMarks>,
    /// Not yet sent.
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileMarks {
    /// Left out, whatever becomes of it.
    pub left: bool,
    /// For a file that must be named, the one version that was. A later one has not been seen.
    pub named: Option<String>,
    /// The version that was marked as viewed.
    pub viewed: Option<String>,
    /// By id and by gist, like the next.
    pub left_hunks: BTreeSet<String>,
    /// The hunks that the file had whenever it was marked. Any other is new.
    pub known_hunks: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub place: LinePlace,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LinePlace {
    pub path: String,
    /// From 1. For a removed line it counts in the version before.
    pub line: u64,
    pub is_removed: bool,
    /// What the line said, by which it can be found once its number has moved.
    pub quote: String,
}

impl fmt::Display for LinePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let removed = if self.is_removed { " (a removed line)" } else { "" };
        write!(f, "{}:{}{removed}", self.path, self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discarded {
    pub path: String,
    /// Their headers; none if the whole change went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<String>,
}

impl fmt::Display for Discarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hunks.as_slice() {
            [] => f.write_str(&self.path),
            hunks => write!(f, "{} (only {})", self.path, hunks.join(", ")),
        }
    }
}

/// What stays of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    Agent,
    Person,
    /// The agent's lines, then the person's.
    Both,
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Agent => "the sandbox's version",
            Self::Person => "the project's version",
            Self::Both => "both versions",
        })
    }
}

/// The outcome of an Apply to a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommitReport {
    pub branch: String,
    /// `None` if something was refused, and so no branch was made.
    pub commit: Option<String>,
    pub parent: Option<String>,
    /// With the hashes of what was reviewed, before git's conversions.
    pub files: Vec<AppliedFile>,
    pub refused: Vec<Refusal>,
    pub passed_over: Vec<Refusal>,
    /// Committed files that run by themselves.
    pub flagged: Vec<String>,
}
