//! What a client sees of a session besides its entries.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    entry::{CallStatus, Choice, Entry, Origin, Seq},
    gate::GateCheck,
    input::Input,
    model::Usage,
    offers::ModelChoice,
    sandbox::{Environment, SandboxImage, SandboxState},
    workspace::{Mount, WorkspaceSettings},
};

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

/// The facts about a session that a rewind leaves as they are.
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
    /// The person chose to go on without Jev.
    pub builtin_only: bool,
    /// The model that was picked for this session, in place of the settings'.
    pub model: Option<ModelChoice>,
    /// Options given when the session was made, which win over the settings.
    pub options: SessionOptions,
    /// For a fork or an import, the entry that it starts from. It has no files from before that.
    pub forked_at: Seq,
}

impl SessionInfo {
    /// The image that the person chose or prepared. The default one follows the settings instead.
    pub fn chosen_image(&self) -> Option<&SandboxImage> {
        self.prepared
            .as_ref()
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
    pub fn apply_to(self, settings: &mut WorkspaceSettings) {
        if let Some(folder) = self.working_directory {
            settings.working_directory = folder;
        }
        settings.context_files = self.context_files.unwrap_or(settings.context_files);
        settings.stale_write_protection =
            self.stale_write_protection.unwrap_or(settings.stale_write_protection);
        settings.mount_prompt_append =
            self.mount_prompt_append.or(settings.mount_prompt_append.take());
        settings.mount_prompt_replace =
            self.mount_prompt_replace.or(settings.mount_prompt_replace.take());
    }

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Working,
    /// A held command needs the person's decision.
    Waiting,
    /// Work is left that no process is doing.
    Interrupted,
    /// The last turn failed or ran into a limit.
    Failed,
    /// The store cannot be opened.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionSummary {
    pub id: SessionId,
    pub title: Option<String>,
    pub project: Option<String>,
    pub status: Status,
    /// The time of the newest entry.
    pub updated: String,
    pub entries: u64,
    /// Why the session is unreadable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The passage that a search matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub id: SessionId,
    pub info: SessionInfo,
    pub status: Status,
    /// Another process that owns the session, which can then only be watched.
    pub owner: Option<String>,
    pub sandbox: SandboxState,
    /// Whether Jev judges commands beside the built-in rules.
    pub jev_active: bool,
    /// The model that is asked next.
    pub model: Option<ModelChoice>,
    pub spend: Spend,
    pub head: Head,
    pub stream: Stream,
    /// Messages and commands that wait their turn.
    pub queued: Vec<Queued>,
    /// The `gate` entry that waits for a decision.
    pub held: Option<Seq>,
    /// When the running command times out, in Unix milliseconds.
    pub command_deadline_ms: Option<u64>,
    pub retry: Option<Retry>,
    pub activity: Option<Activity>,
    /// Why work ended without a record of it, as on a full disk.
    pub problem: Option<String>,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queued {
    pub input: Input,
    pub delivery: Delivery,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    pub attempt: u32,
    /// When the next attempt starts, in Unix milliseconds.
    pub at_ms: u64,
    pub cause: String,
}

/// A long operation that Stop cancels: a copy, a sync, an image build or Prepare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub label: String,
    /// From 0 to 1, where the total is known.
    pub fraction: Option<f64>,
    /// The end of its log.
    pub log: String,
    /// The length of the whole log, in bytes.
    pub logged: u64,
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
    /// The first [`Capped::MAX_ITEMS`](crate::changes::Capped::MAX_ITEMS) of them.
    pub files_changed: Vec<String>,
    pub files_changed_total: u64,
}
