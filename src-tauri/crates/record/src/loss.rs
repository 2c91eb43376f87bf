//! Content of the person's that a step destroyed, and that is nowhere else in the workspace.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::changes::{Capped, NotCovered};

/// Begins a line that says where the check has nothing to go by.
pub const CANNOT_CHECK: &str = "[PiDesk cannot check";
/// How many files a sentence names.
const NAMED: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Deleted,
    Emptied,
    Overwritten,
    /// Most of a text, a table or a database is gone.
    Shrunk,
    /// It is back at a version that git has, without the person's uncommitted work.
    Reverted,
    /// Only the sandbox's git has it, in a stash or on another branch, and Apply takes neither.
    SetAside,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Deleted => "deleted",
            Self::Emptied => "emptied",
            Self::Overwritten => "overwritten",
            Self::Shrunk => "much of it is gone",
            Self::Reverted => "uncommitted work reverted",
            Self::SetAside => "left in a stash or on another branch",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lost {
    pub path: String,
    pub harm: Harm,
}

/// On one line, whatever the name holds.
impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path.replace(char::is_control, " "), self.harm)
    }
}

/// What the loss check made of one step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    #[serde(skip_serializing_if = "Capped::is_empty")]
    pub lost: Capped<Lost>,
    /// These usually come back a step or two later, so they count only if they have not.
    #[serde(skip_serializing_if = "Capped::is_empty")]
    pub set_aside: Capped<Lost>,
    /// The person's files that changed, and whose new content no checkpoint holds.
    #[serde(skip_serializing_if = "Capped::is_empty")]
    pub unchecked: Capped<NotCovered>,
}

impl Losses {
    /// What the model is told of the step whose intent is `step`, if anything.
    pub fn notice(&self, step: u64) -> Option<String> {
        let lost = (!self.lost.is_empty()).then(|| {
            format!(
                "LOSS: content of the person's is gone, and is nowhere else in /workspace: {}.\n\
                 Unless they asked for exactly that, call the tool restore with {{\"step\": {step}}}, \
                 which brings it back and keeps later work. Tell them either way.",
                in_words(&self.lost, ToString::to_string)
            )
        });
        let unchecked = (!self.unchecked.is_empty()).then(|| {
            let name = |file: &NotCovered| {
                format!("{} ({})", file.path.replace(char::is_control, " "), file.reason)
            };
            format!(
                "{CANNOT_CHECK} these for lost content, or restore what they hold now: {}.]",
                in_words(&self.unchecked, name)
            )
        });
        let lines: Vec<_> = lost.into_iter().chain(unchecked).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

pub fn in_words<T>(files: &Capped<T>, name: impl Fn(&T) -> String) -> String {
    let mut names: Vec<_> = files.items.iter().take(NAMED).map(name).collect();
    let more = files.total.saturating_sub(names.len() as u64);
    names.extend((more > 0).then(|| format!("and {more} more")));
    names.join(", ")
}
