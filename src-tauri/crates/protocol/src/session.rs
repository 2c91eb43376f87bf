//! What a client sees of a session besides its entries.

use pidesk_record::{
    changes::{Capped, NotCovered},
    entry::Origin,
    entry::Seq,
    entry::{CallResult, TurnEnd},
    model::ModelChoice,
    pending::Job,
    requests::RequestRow,
    session::{Delivery, Head, Page, SessionId, SessionInfo, Spend, Stream},
};
use serde::{Deserialize, Serialize};

use crate::{
    input::Input,
    sandbox::{RemoteEngine, SandboxState},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Working,
    /// A held command or request needs the person's decision.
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
    /// If its engine is on another computer.
    pub remote: Option<RemoteEngine>,
    /// Whether Jev judges commands beside the built-in rules.
    pub jev_active: bool,
    /// The model that is asked next.
    pub model: Option<ModelChoice>,
    /// Each connector, and whether it is on here.
    pub connectors: Vec<(String, bool)>,
    pub spend: Spend,
    pub head: Head,
    pub stream: Stream,
    /// Messages and commands that wait their turn.
    pub queued: Vec<Queued>,
    /// The names of files that wait to come in.
    pub attaching: Vec<String>,
    /// The `gate` entry that waits for a decision.
    pub held: Option<Seq>,
    /// When the running command times out, in Unix milliseconds.
    pub command_deadline_ms: Option<u64>,
    pub retry: Option<Retry>,
    pub activity: Option<Activity>,
    /// Why work ended without a record of it, as on a full disk.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queued {
    pub input: Input,
    pub delivery: Delivery,
}

impl Queued {
    /// The job as the person gave it.
    pub fn of(job: Job) -> Option<Self> {
        let (input, delivery) = match job {
            Job::Ask { text, delivery, .. } => (Input::Prompt(text), delivery),
            Job::Command { command, origin } => {
                let private = origin == Origin::PersonPrivate;
                (Input::Command { command, private }, Delivery::Steer)
            }
            Job::RunAnyway { command, private, .. } => {
                (Input::Command { command, private }, Delivery::Steer)
            }
            Job::Continue { .. } | Job::Restore { .. } | Job::RunBoard | Job::Attach { .. } => {
                return None;
            }
        };
        Some(Self { input, delivery })
    }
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// An activity that has ended since the last look, so that the end of its log is not missed.
    pub ended: Option<Activity>,
    pub activity: Option<Activity>,
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    pub lines: Vec<String>,
    /// The entry of the last one.
    pub until: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkDone {
    /// `None` if there was nothing to do.
    pub ending: Option<Ending>,
    pub unsaved: Vec<Unsaved>,
    pub requests: Vec<RequestRow>,
    /// Connectors whose tools could not be offered, each with the cause.
    pub unavailable: Vec<(String, String)>,
    pub head: Head,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Turn {
        end: TurnEnd,
        answer: String,
    },
    /// The prompt was a `!` command.
    Command(Box<CallResult>),
}

/// What a step did that a rewind cannot bring back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsaved {
    Step {
        cause: String,
    },
    Files(Capped<NotCovered>),
    /// The person's, which the loss check could not compare.
    Unchecked(Capped<NotCovered>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionImported {
    pub session: SessionId,
    /// Where it came from, and what could not be carried over.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    pub session: SessionId,
    pub head: Head,
    /// For a bundle, the SHA-256 of its list of checksums, which stands for all its other files.
    pub checksums: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub page: Page,
    /// The last entry of each later page, nearest last.
    pub later: Vec<Seq>,
}
