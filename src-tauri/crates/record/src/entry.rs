//! The entries that make up a session's record.

use serde::{Deserialize, Serialize};

use crate::{
    answer::AnswerFiles,
    board::{Board, BoardEvent},
    changes::{AppliedFile, ApplyReport, Capped, RefreshReport},
    checkpoint::CheckpointSummary,
    connectors::{ConnectorCall, Doubt},
    gate::GateCheck,
    jev::Decision,
    model::{Image, Reply, Usage},
    review::{CommitReport, Discarded, Kept},
    sandbox::{CommandEnd, Environment, SandboxImage},
    stack::{Installed, PackageRequest, Stack},
    workspace::{FileToolDetails, Fingerprint, ImportReport, Mount},
};

/// An entry's place in its session, from 1.
pub type Seq = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    /// The entry this one continues: the one before it, except after a rewind.
    pub parent: Option<Seq>,
    /// The hash of entry `seq - 1`; zeros for the first.
    pub prev: String,
    /// RFC 3339, in UTC.
    pub time: String,
    #[serde(flatten)]
    pub body: Body,
    /// SHA-256 of this entry's stored line without this field.
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body {
    /// The first entry.
    Session {
        id: String,
        user: String,
        app_version: String,
        ephemeral: bool,
        /// The entries before it came from a file, and say nothing of this computer.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        imported: bool,
    },
    /// What the model is given from here on. Written whenever any of it changes.
    Setup(Box<Setup>),
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Assistant(Box<Reply>),
    /// What had been shown of a reply that was stopped, failed or interrupted. The model never sees it.
    CutReply {
        text: String,
        thinking: String,
        cause: String,
    },
    /// The verdict on a command. Its `tool_call` follows once nothing is left to decide.
    Gate {
        call_id: String,
        origin: Origin,
        #[serde(flatten)]
        check: Box<GateCheck>,
    },
    /// A request for packages, or to call a connector. Like a verdict, it comes before its `tool_call`.
    Request(Box<Requested>),
    /// The person's decision on a held or blocked command, or on a request.
    Override {
        gate: Seq,
        choice: Choice,
    },
    /// The intent, committed before the tool runs.
    ToolCall(Box<Call>),
    ToolResult(Box<CallResult>),
    /// The files that the call `step` changed, or why they could not be saved. None is written for no change.
    Checkpoint {
        step: Seq,
        summary: Option<CheckpointSummary>,
        error: Option<String>,
    },
    TurnEnd(TurnEnd),
    /// The model now sees `summary` in place of the messages before `first_kept`.
    Compaction {
        summary: String,
        first_kept: Seq,
        tokens_before: u64,
    },
    /// A point to come back to, saved before a rewind, a refresh or a change in review.
    Snapshot,
    /// Continues from its parent, `to`. Rewinding to `from` undoes it.
    Rewind {
        to: Seq,
        from: Seq,
    },
    /// A project was copied in.
    Import {
        project: String,
        report: Box<ImportReport>,
    },
    /// Files were copied in later, by their paths in the workspace.
    Attach {
        paths: Vec<String>,
    },
    Mount {
        mount: Mount,
    },
    /// The image that commands run in from here on.
    Environment {
        environment: Environment,
        image: SandboxImage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stack: Option<Box<Stack>>,
    },
    /// The project's dependencies were installed, with network, at the person's request.
    Prepare {
        command: String,
        image: Option<SandboxImage>,
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stack: Option<Box<Stack>>,
    },
    /// What an Apply or an undo sets out to write. Its outcome is the next `apply` or `undo_apply`.
    ApplyIntent {
        files: Vec<AppliedFile>,
        /// The Apply that it takes back.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        undoes: Option<Seq>,
    },
    Apply {
        report: Box<ApplyReport>,
    },
    /// The Apply at `apply` was taken back.
    UndoApply {
        apply: Seq,
        report: Box<ApplyReport>,
    },
    /// The person's newer work was merged in. Rewinding to `from` undoes it.
    Refresh {
        from: Seq,
        report: Box<RefreshReport>,
    },
    /// The person put changes back to the baseline, in the sandbox. Rewinding to `from` undoes it.
    Discard {
        from: Seq,
        files: Capped<Discarded>,
    },
    /// The person settled a conflict that a refresh had left. Rewinding to `from` undoes it.
    Settle {
        from: Seq,
        path: String,
        kept: Kept,
    },
    /// Changes were applied to a new branch of the person's repository, or refused.
    Commit {
        report: Box<CommitReport>,
    },
    /// The board as it stood, with its latest run.
    Board {
        event: BoardEvent,
        board: Box<Board>,
    },
    /// A connector's tools could not be offered.
    ConnectorFault {
        server: String,
        cause: String,
    },
    /// Text for the reader and, if `for_model`, for the model too.
    Note {
        text: String,
        for_model: bool,
    },
    /// An entry of another program's session that has no counterpart here, kept whole.
    Foreign {
        format: String,
        data: serde_json::Value,
    },
}

impl Body {
    pub fn prompt(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    /// The `kind` in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Session { .. } => "session",
            Self::Setup(_) => "setup",
            Self::User { .. } => "user",
            Self::Assistant(_) => "assistant",
            Self::CutReply { .. } => "cut_reply",
            Self::Gate { .. } => "gate",
            Self::Request(_) => "request",
            Self::Override { .. } => "override",
            Self::ToolCall(_) => "tool_call",
            Self::ToolResult(_) => "tool_result",
            Self::Checkpoint { .. } => "checkpoint",
            Self::TurnEnd(_) => "turn_end",
            Self::Compaction { .. } => "compaction",
            Self::Snapshot => "snapshot",
            Self::Rewind { .. } => "rewind",
            Self::Import { .. } => "import",
            Self::Attach { .. } => "attach",
            Self::Mount { .. } => "mount",
            Self::Environment { .. } => "environment",
            Self::Prepare { .. } => "prepare",
            Self::ApplyIntent { .. } => "apply_intent",
            Self::Apply { .. } => "apply",
            Self::UndoApply { .. } => "undo_apply",
            Self::Refresh { .. } => "refresh",
            Self::Discard { .. } => "discard",
            Self::Settle { .. } => "settle",
            Self::Commit { .. } => "commit",
            Self::Board { .. } => "board",
            Self::ConnectorFault { .. } => "connector_fault",
            Self::Note { .. } => "note",
            Self::Foreign { .. } => "foreign",
        }
    }

    /// Whether `choice` is one of the answers to this entry.
    pub fn takes(&self, choice: Choice) -> bool {
        match self {
            Self::Gate { .. } => !matches!(choice, Choice::AllowForSession | Choice::AllowAlways),
            Self::Request(requested) => requested.asked.takes(choice),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub provider: String,
    pub model: String,
    pub system_prompt: String,
    pub tools: Vec<String>,
    /// The settings in force. They hold no secret.
    pub settings: serde_json::Value,
}

/// Who asked for a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Model,
    /// `!cmd` and Run anyway: the model is told of the command and its output.
    Person,
    /// `!!cmd`: the model never hears of it.
    PersonPrivate,
    Mcp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Run,
    Refuse,
    /// Run it, and leave Jev out for the rest of this session.
    BuiltinOnly,
    /// Also allow what follows in this session: any packages, or any call of this connector's tool.
    AllowForSession,
    /// Also add this connector's tool to its `allow` in the settings.
    AllowAlways,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requested {
    pub call_id: String,
    pub origin: Origin,
    #[serde(flatten)]
    pub asked: Asked,
    /// Without one, the request is the person's to decide.
    pub granted: Option<Grant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Asked {
    Packages(PackageRequest),
    Call(ConnectorCall),
}

impl Asked {
    pub fn takes(&self, choice: Choice) -> bool {
        match (self, choice) {
            (_, Choice::Run | Choice::Refuse) | (Self::Packages(_), Choice::AllowForSession) => {
                true
            }
            // These two doubts are about one call, and no standing permission answers them.
            (Self::Call(call), Choice::AllowForSession | Choice::AllowAlways) => {
                !matches!(call.doubt, Some(Doubt::Secret | Doubt::Repeat))
            }
            _ => false,
        }
    }

    pub fn call(&self) -> Option<&ConnectorCall> {
        match self {
            Self::Call(call) => Some(call),
            Self::Packages(_) => None,
        }
    }
}

/// How the person allowed a request before it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// By [`Choice::AllowForSession`] on an earlier one.
    Session,
    /// By `--allow-install`.
    Flag,
    /// By a connector's `allow` in the settings.
    Always,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The provider's id, which is unique only within one reply.
    pub call_id: String,
    pub name: String,
    /// A string when the model sent something that is not JSON.
    pub arguments: serde_json::Value,
    pub origin: Origin,
    /// The verdict that a command runs under, or the request that an install or a connector's call does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Seq>,
    /// Absent where the call was made elsewhere or names no tool, and in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
}

/// What a tool can do, which decides on checkpoints and on what follows a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It can run beside others of its kind, and again after a crash.
    Reads,
    /// It has a checkpoint on either side, and never runs twice.
    ChangesWorkspace,
    /// It acts beyond the workspace, where nothing can be undone, and never runs twice.
    External,
}

impl Call {
    /// How deeply arguments may be nested. Deeper ones are kept as a string, and refused.
    pub const MAX_NESTING: usize = 64;

    pub fn command(&self) -> Option<&str> {
        self.arguments.get("command")?.as_str()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    /// The `tool_call` entry that this settles.
    pub call: Seq,
    pub call_id: String,
    pub name: String,
    pub status: CallStatus,
    /// Exactly what the model is told.
    pub text: String,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fingerprints: Vec<Fingerprint>,
}

impl CallResult {
    pub fn exit_code(&self) -> Option<i32> {
        match &self.details {
            Some(Details::Command { end: CommandEnd::Exited { code }, .. }) => Some(*code),
            _ => None,
        }
    }

    pub fn installed(&self) -> Option<&Installed> {
        match &self.details {
            Some(Details::Install(installed)) => Some(installed),
            _ => None,
        }
    }

    /// A command's result without the gate's line and the closing remark.
    pub fn command_output(&self) -> Option<&str> {
        match &self.details {
            Some(Details::Command { output_start, output_end, .. }) => {
                self.text.get(*output_start..*output_end)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Ok,
    /// The tool failed, or the command exited with another code than 0.
    Error,
    /// The file changed since it was read.
    Stale,
    Blocked,
    Held,
    /// Never started: refused, stopped beforehand or cut off.
    NotRun,
    /// PiDesk died while it ran, or a connector's answer never came, so it may have run in part.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Details {
    /// The command reached the container. Its output is that byte range of the result's text.
    Command {
        end: CommandEnd,
        output_start: usize,
        output_end: usize,
        /// Where all of the output is, if it had to be cut.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        full_output: Option<String>,
    },
    File(FileToolDetails),
    Jev(Decision),
    Install(Box<Installed>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub outcome: Outcome,
    /// What went wrong and what to do, for every outcome but `done`.
    pub cause: Option<String>,
    pub steps: u32,
    /// Commands that were blocked or held.
    pub blocks: u32,
    pub usage: Usage,
    /// Model and Jev calls whose price is known.
    #[serde(default)]
    pub cost_usd: f64,
    /// With any of these, the turn cost at least `cost_usd`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unpriced_calls: u32,
    /// Absent if only checkpoints have them: in format 1, and for a turn that was not resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<AnswerFiles>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Failed,
    /// Stopped by the person or by a signal.
    Aborted,
    OverBudget,
    StepLimit,
    /// `--fail-on-block` ended the turn.
    Blocked,
    /// `--fail-on-loss` did.
    Lost,
}
