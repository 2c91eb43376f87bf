//! The proof that a command was judged.

use pidesk_protocol::gate::{GateCheck, ScriptSeen};
use sha2::{Digest, Sha256};

use crate::facts::{FileContent, WorkspaceFacts};
use crate::limits::MAX_SCRIPT_BYTES;

/// Leave to run one command once. Only this crate can make one, and the sandbox takes nothing else.
#[derive(Debug)]
pub struct Permit {
    command: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{path} has changed since the command was judged; run the command again to have it judged anew"
)]
pub struct ScriptChanged {
    pub path: String,
}

impl Permit {
    pub(crate) fn new(command: &str) -> Self {
        Self { command: command.to_owned() }
    }

    /// For a blocked or held command that the person chose to run. They chose on the scripts as
    /// they were then, so those must be unchanged.
    pub fn overridden(
        check: &GateCheck,
        facts: &dyn WorkspaceFacts,
    ) -> Result<Self, ScriptChanged> {
        match check.scripts.iter().find(|script| has_changed(script, facts)) {
            Some(script) => Err(ScriptChanged { path: script.path.clone() }),
            None => Ok(Self::new(&check.command)),
        }
    }

    pub fn command(&self) -> &str {
        &self.command
    }
}

fn has_changed(script: &ScriptSeen, facts: &dyn WorkspaceFacts) -> bool {
    match facts.read(&script.path, MAX_SCRIPT_BYTES) {
        FileContent::Whole(bytes) | FileContent::Truncated(bytes) => {
            sha256(&bytes) != script.sha256
        }
        FileContent::Missing => true,
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
