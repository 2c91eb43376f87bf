//! The proof that a command was judged.

use pidesk_record::gate::{GateCheck, ScriptSeen};
use pidesk_store::Approval;
use sha2::{Digest, Sha256};

use crate::builtin::quote;
use crate::facts::{FileContent, WorkspaceFacts};
use crate::limits::MAX_SCRIPT_BYTES;

/// Leave to run one command once. Only this crate can make one, and the sandbox takes nothing else.
#[derive(Debug)]
pub struct Permit {
    command: String,
    scripts: Vec<ScriptSeen>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{path} has changed since the command was judged; run the command again to have it judged anew"
)]
pub struct ScriptChanged {
    pub path: String,
}

impl Permit {
    pub(crate) fn new(check: &GateCheck) -> Self {
        Self { command: check.command.clone(), scripts: check.scripts.clone() }
    }

    /// For the gate's own look at a file that only the sandbox can see. The command prints the
    /// first bytes of a regular file that is not the image's, or exits with 1;
    /// [`Self::file_from`] reads its output.
    pub fn to_read(path: &str) -> Self {
        let (path, limit) = (quote(path), MAX_SCRIPT_BYTES + 1);
        let command = format!(
            "case $(readlink -f {path}) in /usr/*|/bin/*|/opt/*) exit 1;; esac; \
             test -f {path} && head -c {limit} < {path} | od -An -v -tx1"
        );
        Self { command, scripts: Vec::new() }
    }

    /// For the gate's own look at the repository that holds `folder`; [`crate::GitSurvey`] reads its output.
    pub fn to_survey_git(folder: &str) -> Self {
        Self { command: crate::git_survey::command(folder), scripts: Vec::new() }
    }

    /// The longest output that [`Self::to_read`] can give.
    pub const READ_CHARS: usize = MAX_SCRIPT_BYTES * 4;

    pub fn file_from(output: &str) -> Option<Vec<u8>> {
        hex::decode(output.split_whitespace().collect::<String>()).ok()
    }

    /// For a blocked or held command that the person chose to run. They chose on the scripts as
    /// they were then, so those must be unchanged.
    pub fn overridden(
        approval: Approval,
        facts: &dyn WorkspaceFacts,
    ) -> Result<Self, ScriptChanged> {
        Self::new(approval.check()).renewed(facts)
    }

    /// After a wait: the permit holds only while its scripts are as they were judged.
    pub fn renewed(self, facts: &dyn WorkspaceFacts) -> Result<Self, ScriptChanged> {
        match self.scripts.iter().find(|script| has_changed(script, facts)) {
            Some(script) => Err(ScriptChanged { path: script.path.clone() }),
            None => Ok(self),
        }
    }

    pub fn covers_scripts(&self) -> bool {
        !self.scripts.is_empty()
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
