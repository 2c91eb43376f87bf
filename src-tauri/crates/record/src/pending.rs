//! Work that is acknowledged or under way, as it is stored between commits.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    entry::{Origin, Seq},
    model::Image,
    session::Delivery,
};

/// What waits in the inbox. A job leaves it in the commit that records its start, a board run at
/// its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Ask {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        delivery: Delivery,
        limits: TurnLimits,
    },
    Continue {
        limits: TurnLimits,
    },
    Command {
        command: String,
        origin: Origin,
    },
    RunAnyway {
        gate: Seq,
        command: String,
        #[serde(default)]
        private: bool,
    },
    /// Brings back what the call `step` lost, or every call did: all of it, or `paths`.
    Restore {
        step: Option<Seq>,
        paths: Vec<String>,
    },
    RunBoard,
    /// Files that were attached while the session was at work.
    Attach {
        files: Vec<PathBuf>,
    },
}

impl Job {
    pub fn overrides(&self, entry: Seq) -> bool {
        matches!(self, Self::RunAnyway { gate, .. } if *gate == entry)
    }
}

/// Limits on one turn, which win over the settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnLimits {
    pub command_seconds: Option<u64>,
    pub max_steps: Option<u32>,
    pub max_cost_usd: Option<f64>,
    /// End the turn at the first command that is blocked or held.
    pub fail_on_block: bool,
    /// End the turn at the first step that loses content of the person's.
    pub fail_on_loss: bool,
    /// Grant the turn's requests for packages.
    pub allow_install: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    pub turn: Option<Turn>,
    /// The entry whose checkpoint has yet to be taken.
    pub checkpoint: Option<Seq>,
    /// The checkpoint that the files have yet to be put back to.
    pub restore: Option<Seq>,
    /// Set from before a sandbox is created until it is removed.
    pub container: bool,
    /// The command of a Prepare that has begun and is not yet in the record.
    pub prepare: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub limits: TurnLimits,
    /// The session's spend when the turn began.
    pub cost_before: f64,
    pub unpriced_before: u32,
    /// Set while a process works on the turn, so that finding it set means that the process died.
    pub running: bool,
    /// How often the turn was found interrupted at the message `crashed_at`.
    pub crashes: u32,
    pub crashed_at: Seq,
}

impl Turn {
    /// A step that takes the process down this often would go on doing so.
    pub const MAX_CRASHES: u32 = 5;

    pub fn count_crash(&mut self, position: Seq) {
        self.crashes = if self.crashed_at == position { self.crashes + 1 } else { 1 };
        self.crashed_at = position;
    }
}

/// What is typed in the composer and not yet sent.
#[derive(Default, Serialize, Deserialize)]
pub struct Draft(pub String);

/// What was pasted or dropped into the composer. It is large, so it is saved apart from the draft.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clips {
    pub texts: Vec<String>,
    pub images: Vec<Image>,
}

impl Clips {
    /// For one prompt.
    pub const MAX_IMAGES: usize = 8;

    /// The prompt's text: what was typed, and then each paste.
    pub fn after(&self, typed: &str) -> String {
        let parts = [typed].into_iter().chain(self.texts.iter().map(String::as_str));
        parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
