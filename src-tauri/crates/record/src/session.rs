//! What is stored of a session besides its entries.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    changes::Capped,
    connectors::ToolVersion,
    entry::{Asked, Body, CallStatus, Choice, Entry, Origin, Seq},
    gate::{GateCheck, Verdict},
    loss::Lost,
    model::{ModelChoice, Usage},
    requests::RequestRow,
    sandbox::{Environment, SandboxImage},
    stack::Stack,
    workspace::Mount,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GateFilter {
    pub verdict: Option<Verdict>,
    /// Text that the command holds.
    pub search: Option<String>,
    pub before: Option<Seq>,
}

/// Letters, digits and hyphens only, so that it is safe as a folder name and a label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let valid = (1..=64).contains(&id.len())
            && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        if valid { Ok(Self(id)) } else { Err(format!("{id:?} is not a session id")) }
    }
}

impl FromStr for SessionId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The facts about a session. A rewind leaves all but its environment as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionInfo {
    /// The start of the first prompt, until the person renames it.
    pub title: Option<String>,
    pub project: Option<String>,
    pub ephemeral: bool,
    pub mounts: Vec<Mount>,
    pub environment: Environment,
    /// The environment's image, once it has been built or found.
    pub image: Option<SandboxImage>,
    /// The image that Prepare made on top of that one.
    pub prepared: Option<SandboxImage>,
    /// The toolchains and dependencies on top of the image.
    pub stack: Option<Stack>,
    /// The engine that was chosen for this session, in place of the settings' `docker_host`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    /// The person chose to go on without Jev.
    pub builtin_only: bool,
    /// The person allowed every request for packages in this session. No fork inherits that.
    pub allows_installs: bool,
    /// Connectors' tools that the person allowed for this session. No fork inherits these either.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_tools: Vec<ToolVersion>,
    /// Connectors that were turned on or off for this session, whatever the settings say.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connectors: BTreeMap<String, bool>,
    /// The model that was picked for this session, in place of the settings'.
    pub model: Option<ModelChoice>,
    /// Options given when the session was made, which win over the settings.
    pub options: SessionOptions,
    /// For a fork or an import, the entry that it starts from. It has no files from before that.
    pub forked_at: Seq,
    /// What the person chose for files that are not UTF-8, by path.
    pub encodings: BTreeMap<String, String>,
}

impl SessionInfo {
    /// What an entry does to the environment. Over a branch's entries, it gives the one at its end.
    pub fn follow_environment(&mut self, body: &Body) {
        match body {
            Body::Session { imported: true, .. } => {
                (self.environment, self.image, self.prepared, self.stack) = Default::default();
            }
            Body::Environment { environment, image, stack } => {
                (self.environment, self.image) = (environment.clone(), Some(image.clone()));
                (self.prepared, self.stack) = (None, stack.as_deref().cloned());
            }
            // One that failed leaves the last working environment in place.
            Body::Prepare { error: None, image, stack, .. } => {
                (self.prepared, self.stack) = (image.clone(), stack.as_deref().cloned());
            }
            Body::ToolResult(result) => {
                if let Some(installed) = result.installed() {
                    self.stack = Some(installed.stack.clone());
                }
            }
            _ => {}
        }
    }

    /// What a decision on `question` settles for the rest of the session.
    pub fn follow_decision(&mut self, question: &Body, choice: Choice) {
        match (question, choice) {
            (_, Choice::BuiltinOnly) => self.builtin_only = true,
            (Body::Request(requested), Choice::AllowForSession) => match &requested.asked {
                Asked::Packages(_) => self.allows_installs = true,
                Asked::Call(call) => self.allowed_tools.push(call.version.clone()),
            },
            _ => {}
        }
    }

    /// The image that the person chose or prepared. The default one follows the settings instead.
    pub fn chosen_image(&self) -> Option<&SandboxImage> {
        let layered = self.stack.as_ref().and_then(|stack| stack.current.image.as_ref());
        layered
            .or(self.prepared.as_ref())
            .or(self.image.as_ref().filter(|_| self.environment != Environment::Default))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionOptions {
    pub working_directory: Option<String>,
    pub context_files: Option<bool>,
    pub stale_write_protection: Option<bool>,
    pub mount_prompt_append: Option<String>,
    pub mount_prompt_replace: Option<String>,
}

impl SessionOptions {
    /// These options, and `older` where these say nothing.
    pub fn or(self, older: Self) -> Self {
        Self {
            working_directory: self.working_directory.or(older.working_directory),
            context_files: self.context_files.or(older.context_files),
            stale_write_protection: self.stale_write_protection.or(older.stale_write_protection),
            mount_prompt_append: self.mount_prompt_append.or(older.mount_prompt_append),
            mount_prompt_replace: self.mount_prompt_replace.or(older.mount_prompt_replace),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The newest entry, and so the number of entries.
    pub seq: Seq,
    pub hash: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// Asks, without those that failed.
    pub asks: u32,
    pub usage: Usage,
    pub cost_usd: f64,
    /// With any of these, the session cost at least `cost_usd`.
    pub unpriced_calls: u32,
}

/// Committed batches of what is still being written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream {
    pub text: String,
    pub thinking: String,
    /// The end of the running command's output.
    pub output: String,
}

/// When a message typed during a turn reaches the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// After the current reply and its tool calls.
    #[default]
    Steer,
    /// Once the turn is over.
    FollowUp,
}

/// A stretch of the conversation as it now stands, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub entries: Vec<Entry>,
    /// The entry that ends the page before this one.
    pub earlier: Option<Seq>,
}

/// One row of `desk_gates`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateRow {
    /// The `gate` entry.
    pub seq: Seq,
    pub time: String,
    pub origin: Origin,
    #[serde(flatten)]
    pub check: GateCheck,
    #[serde(rename = "override")]
    pub choice: Option<Choice>,
    /// Whether the command was sent to the container.
    pub ran: bool,
    /// Absent while the command waits or runs.
    pub outcome: Option<CallStatus>,
    pub exit_code: Option<i32>,
    /// The first [`Capped::MAX_ITEMS`] of them.
    pub files_changed: Vec<String>,
    pub files_changed_total: u64,
    #[serde(default, skip_serializing_if = "Capped::is_empty")]
    pub lost: Capped<Lost>,
}

/// A row of the gate log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Checked {
    Command(Box<GateRow>),
    Request(Box<RequestRow>),
}

impl Checked {
    pub fn seq(&self) -> Seq {
        match self {
            Self::Command(row) => row.seq,
            Self::Request(row) => row.seq,
        }
    }
}

/// The line without a `seq` that ends a JSONL export and the CLI's `--json`.
pub fn summary_line(id: &SessionId, head: &Head) -> Value {
    json!({ "kind": "summary", "session": id, "entries": head.seq, "head": head.hash })
}
