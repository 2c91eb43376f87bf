//! What a tool implements.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use pidesk_connector::Server;
use pidesk_gate::Permit;
use pidesk_record::{
    entry::{Asked, CallStatus, Choice, Details, Grant, Seq},
    gate::GateCheck,
    ledger::CallRecord,
    model::Image,
    stack::PackageRequest,
    workspace::Fingerprint,
};
use pidesk_store::Approval;
use pidesk_tool::{About, Listed};
use pidesk_workspace::Fingerprints;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{
    Result,
    parts::{Files, Parts},
};

/// A value is the arguments of one call. `calls` takes it through the stages.
#[async_trait]
pub(crate) trait Tool: Send + Sync {
    /// Comes before the intent, and may change nothing that a crash would leave half done. After
    /// [`Judged::Ask`] it is called again, with the person's `approval`.
    async fn judge(
        &self,
        _context: &Context<'_>,
        _approval: Option<Approved>,
        _ledger: Ledger<'_>,
    ) -> Result<Judged> {
        Ok(Judged::Run { ruling: None, leave: None })
    }

    /// `step` is the committed intent. An error becomes the call's result.
    async fn run(&self, context: &Context<'_>, step: Seq, leave: Option<Leave>) -> Result<Outcome>;

    /// Clears away what the call left if its process died, and says what the model should know.
    fn after_crash(&self, _files: &Files) -> Result<Option<&'static str>> {
        Ok(None)
    }
}

/// A tool in the list.
pub(crate) struct Entry {
    pub tool: Listed<Box<dyn Tool>>,
    pub is_offered: fn(Offer) -> bool,
    /// Of a call whose arguments cannot be read.
    pub misread: CallStatus,
}

impl Entry {
    pub fn new<T: Tool + DeserializeOwned + JsonSchema + 'static>(
        about: About,
        is_offered: fn(Offer) -> bool,
    ) -> Self {
        Self {
            tool: Listed::new(about, |call: T| Box::new(call) as _),
            is_offered,
            misread: CallStatus::Error,
        }
    }
}

/// What a caller has, which a tool may need.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Offer {
    pub has_jev: bool,
    pub has_board: bool,
    pub has_loss: bool,
    /// Some connector has too many tools to offer them in full.
    pub has_index: bool,
}

pub(crate) struct Context<'a> {
    pub parts: &'a Parts,
    /// What the caller last saw of each file.
    pub seen: Fingerprints,
    /// The caller's context window, in tokens, where it is known.
    pub window: Option<u64>,
    /// A timeout for commands that replaces the settings'.
    pub command_seconds: Option<u64>,
    /// Whether another call waits behind this one.
    pub has_next: bool,
    /// The caller was started with `--allow-install`.
    pub allow_install: bool,
}

impl<'a> Context<'a> {
    /// For a call outside a turn.
    pub fn plain(parts: &'a Parts, seen: Fingerprints) -> Self {
        Self {
            parts,
            seen,
            window: None,
            command_seconds: None,
            has_next: false,
            allow_install: false,
        }
    }
}

/// Commits the requests that a verdict took, as soon as they have been paid for.
pub(crate) type Ledger<'a> = &'a (dyn Fn(&[CallRecord]) -> Result<()> + Sync);

/// What the person can be asked about, and what a call's intent names as its `gate`.
pub(crate) enum Ruling {
    Command(Box<GateCheck>),
    Request(Asked, Option<Grant>),
}

impl From<GateCheck> for Ruling {
    fn from(check: GateCheck) -> Self {
        Self::Command(Box::new(check))
    }
}

/// A ruling that the record shows the person to have agreed to.
pub(crate) enum Approved {
    Command(Box<Approval>),
    Request(Asked, Choice),
}

/// A `ruling` is a new one, for the record.
pub(crate) enum Judged {
    Run {
        ruling: Option<Ruling>,
        leave: Option<Leave>,
    },
    End {
        ruling: Option<Ruling>,
        outcome: Outcome,
    },
    /// The person is to decide. Where nobody can be asked, the call ends as `unanswered`.
    Ask {
        ruling: Ruling,
        unanswered: Outcome,
    },
}

/// What a gated call runs under.
pub(crate) enum Leave {
    /// The result begins with `line`.
    Command {
        permit: Permit,
        line: String,
    },
    Packages(PackageRequest),
    /// The tool as the running server has listed it.
    Connector(Box<Server>, Arc<pidesk_connector::Tool>),
}

/// What a call came to.
pub(crate) struct Outcome {
    pub status: CallStatus,
    pub text: String,
    pub images: Vec<Image>,
    pub details: Option<Details>,
    pub fingerprints: Vec<Fingerprint>,
    pub duration: Duration,
}

impl Outcome {
    pub fn new(status: CallStatus, text: impl Into<String>) -> Self {
        let (images, details, fingerprints, duration) = Default::default();
        Self { status, text: text.into(), images, details, fingerprints, duration }
    }

    pub fn add_line(&mut self, line: &str) {
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text += line;
    }
}
