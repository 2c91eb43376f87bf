//! What the person chooses to apply or discard, and what comes of going back.

use pidesk_record::{
    changes::{ApplyReport, Capped, FileChange, NotCovered, RefreshReport},
    entry::Seq,
    loss::{Harm, Lost},
    review::Kept,
};
use serde::{Deserialize, Serialize};

/// What a checkpoint is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// Files and folders; with none of these or the next two, every change. What is ignored or apart must be named itself.
    pub paths: Vec<String>,
    /// Files alone: where one became a folder, its name does not stand for what is in that.
    pub files: Vec<String>,
    /// Of a file that has one of these, only these are written.
    pub hunks: Vec<String>,
    pub except: Vec<String>,
    /// The one that was reviewed, if not the newest. A chosen file that has changed since is refused.
    pub checkpoint: Option<u64>,
    /// Of an Apply that a crash cut and recovery finished, so what that wrote may be named again.
    pub is_repeat: bool,
}

impl ApplyChoice {
    /// Those of `lost` that it may write. A hunk does not say which file it is of.
    pub fn among(&self, mut lost: Capped<Lost>) -> Capped<Lost> {
        let covers = |places: &[String], path: &str| {
            let mut places = places.iter().map(|it| {
                it.trim_start_matches("/workspace/").trim_start_matches("./").trim_end_matches('/')
            });
            places.any(|place| {
                place == "."
                    || path
                        .strip_prefix(place)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            })
        };
        let is_all = self.paths.is_empty() && self.files.is_empty() && self.hunks.is_empty();
        let listed = lost.items.len();
        lost.items.retain(|Lost { path, harm }| {
            let may_be_a_hunks = !self.hunks.is_empty() && *harm != Harm::Deleted;
            (is_all || may_be_a_hunks || self.files.contains(path) || covers(&self.paths, path))
                && !covers(&self.except, path)
                && !path.ends_with(".git")
        });
        lost.total -= (listed - lost.items.len()) as u64;
        lost
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewBranch {
    pub name: String,
    /// Without one, the message lists the files.
    pub message: Option<String>,
}

/// A change that the person makes to the sandbox's files, from review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    /// Back to the baseline. What goes together with a file goes back with it.
    Discard { paths: Vec<String>, hunks: Vec<String> },
    /// `clash` is absent where `path` is a whole version that a refresh kept.
    Settle { path: String, clash: Option<String>, kept: Kept },
}

/// How an Apply or an undo that a crash cut came out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovered {
    pub was_undo: bool,
    pub report: ApplyReport,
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
    /// Calls to connectors that leave the conversation, while what they did stays done.
    pub outside: Capped<String>,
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
