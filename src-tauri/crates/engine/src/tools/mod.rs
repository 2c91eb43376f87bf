//! The tools, and the order that every call keeps: verdict, intent, run, result, checkpoint.

mod bash;
mod board;
mod decide;
mod facts;
mod files;

use std::time::{Duration, Instant};

pub(crate) use bash::drop_old_spills;
pub(crate) use facts::relative;
use pidesk_protocol::{
    entry::{Body, Call, CallResult, CallStatus, Details, Entry, Origin, Seq},
    model::{Image, ToolCall},
    settings::Settings,
    workspace::Fingerprint,
};
use pidesk_store::{Commit, JobId, nesting};
use pidesk_workspace::FileTool;
use serde_json::{Value, json};

use crate::{
    Result, prompt,
    runner::{Runner, Step},
    session::Pending,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Bash,
    File(FileTool),
    JevDecide,
    DealBoard,
}

impl Tool {
    /// `bash` and the six file tools.
    pub fn of_workspace() -> impl Iterator<Item = Self> {
        [Self::Bash].into_iter().chain(FileTool::ALL.map(Self::File))
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "bash" | "sandbox_bash" => Some(Self::Bash),
            "sandbox_read_file" => Some(Self::File(FileTool::Read)),
            "sandbox_write_file" => Some(Self::File(FileTool::Write)),
            "jev_decide" => Some(Self::JevDecide),
            "deal_board" => Some(Self::DealBoard),
            _ => FileTool::named(name).map(Self::File),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::File(tool) => tool.name(),
            Self::JevDecide => "jev_decide",
            Self::DealBoard => "deal_board",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Bash => bash::DESCRIPTION,
            Self::File(tool) => tool.description(),
            Self::JevDecide => decide::DESCRIPTION,
            Self::DealBoard => board::DESCRIPTION,
        }
    }

    /// The JSON Schema of the arguments.
    pub fn schema(self) -> Value {
        match self {
            Self::Bash => bash::schema(),
            Self::File(tool) => tool.schema(),
            Self::JevDecide => decide::schema(),
            Self::DealBoard => board::schema(),
        }
    }

    /// Such a tool waits for no verdict and no checkpoint.
    pub(crate) fn only_reads_files(self) -> bool {
        matches!(self, Self::File(tool) if !tool.changes_files())
    }

    /// Such a tool never runs twice. The others run again after a crash.
    pub fn changes_files(self) -> bool {
        match self {
            Self::Bash => true,
            Self::File(tool) => tool.changes_files(),
            Self::JevDecide | Self::DealBoard => false,
        }
    }
}

/// A call that has not begun.
pub(crate) struct Request {
    call: Call,
    /// The inbox job that it stands for.
    job: Option<JobId>,
    /// The blocked or held `gate` entry that the person chose to run anyway.
    overrides: Option<Seq>,
    /// A timeout for commands that replaces the settings'.
    command_seconds: Option<u64>,
}

impl Request {
    fn new(call_id: String, name: &str, arguments: Value, origin: Origin) -> Self {
        let name = Tool::named(name).map_or(name, |tool| tool.name()).to_owned();
        let sent = arguments.to_string();
        let arguments = if nesting(&sent) > Call::MAX_NESTING { sent.into() } else { arguments };
        Self {
            call: Call { call_id, name, arguments, origin, gate: None },
            job: None,
            overrides: None,
            command_seconds: None,
        }
    }

    pub fn from_model(call: &ToolCall, command_seconds: Option<u64>) -> Self {
        let arguments = match call.arguments.trim() {
            "" => json!({}),
            sent => serde_json::from_str(sent).unwrap_or_else(|_| sent.into()),
        };
        Self { command_seconds, ..Self::new(call.id.clone(), &call.name, arguments, Origin::Model) }
    }

    pub fn queued_command(
        job: JobId,
        command: &str,
        origin: Origin,
        overrides: Option<Seq>,
    ) -> Self {
        Self {
            job: Some(job),
            overrides,
            ..Self::new(format!("job-{job}"), "bash", json!({ "command": command }), origin)
        }
    }

    /// The intent takes the job out of the inbox, so that it can never be started again.
    fn append_intent(&self, commit: &mut Commit, gate: Option<Seq>) -> pidesk_store::Result<Entry> {
        self.job.map(|job| commit.dequeue(job)).transpose()?;
        commit.append(Body::ToolCall(Box::new(Call { gate, ..self.call.clone() })))
    }
}

/// What a call came to.
pub(crate) struct Outcome {
    status: CallStatus,
    text: String,
    images: Vec<Image>,
    details: Option<Details>,
    fingerprints: Vec<Fingerprint>,
    may_have_changed_files: bool,
}

impl Outcome {
    pub fn new(status: CallStatus, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
            images: Vec::new(),
            details: None,
            fingerprints: Vec::new(),
            may_have_changed_files: false,
        }
    }

    pub fn after_changes(self) -> Self {
        Self { may_have_changed_files: true, ..self }
    }
}

impl Runner {
    /// What the model of the present turn may call.
    pub fn offered_tools(&self, settings: &Settings) -> impl Iterator<Item = Tool> + use<> {
        Tool::of_workspace()
            .chain(settings.jev.route.map(|_| Tool::JevDecide))
            .chain(self.state.branch.board.as_ref().map(|_| Tool::DealBoard))
    }

    pub async fn call_directly(
        &mut self,
        name: &str,
        arguments: Value,
        origin: Origin,
    ) -> Result<CallResult> {
        self.revalidate_s3_if_stale().await?;
        let call_id = format!("direct-{}", self.session.store.head()?.seq);
        self.run_call(Request::new(call_id, name, arguments, origin)).await
    }

    /// Whatever the tool does, the call ends with one result. An error means that none could be recorded.
    pub async fn run_call(&mut self, request: Request) -> Result<CallResult> {
        let tool = Tool::named(&request.call.name);
        if tool.is_some_and(Tool::changes_files)
            && let Err(error) = self.finish_saving().await
        {
            let text = format!(
                "This call was not run, because the files could not be saved for undo first: {error}"
            );
            return self.skip_call(&request, text);
        }
        if tool == Some(Tool::Bash) && !is_too_deep(&request.call) {
            // Boxed, as every caller would otherwise hold copies of a very large future on its stack.
            return Box::pin(self.run_command(request)).await;
        }
        let [seq] = self.record(|commit| Ok([request.append_intent(commit, None)?]))?;
        self.execute(seq, &request.call).await
    }

    /// Commits `reply` together with the intent of its first call, which saves a sync, and runs that.
    pub async fn run_read_with(
        &mut self,
        reply: impl FnOnce(&mut Commit) -> pidesk_store::Result<Entry>,
        read: Request,
    ) -> Result<()> {
        let [_, seq] =
            self.record(|commit| Ok([reply(commit)?, read.append_intent(commit, None)?]))?;
        self.execute(seq, &read.call).await.map(drop)
    }

    /// Runs a call other than a command, whose intent is the entry `seq`.
    pub async fn execute(&mut self, seq: Seq, call: &Call) -> Result<CallResult> {
        let started = Instant::now();
        let outcome = match Tool::named(&call.name) {
            _ if is_too_deep(call) => Err(crate::Error::refused(format!(
                "This call was not run: its arguments are nested more than {} levels deep. Send flatter ones.",
                Call::MAX_NESTING
            ))),
            Some(Tool::File(tool)) => self.run_file_tool(tool, call).await,
            Some(Tool::JevDecide) => self.ask_jev(&call.arguments).await,
            Some(Tool::DealBoard) => self.read_board(&call.arguments).await,
            Some(Tool::Bash) | None => {
                let settings = self.session.settings().unwrap_or_default();
                let known: Vec<_> = self.offered_tools(&settings).map(Tool::name).collect();
                Ok(Outcome::new(
                    CallStatus::Error,
                    format!(
                        "There is no tool named {:?}. Use one of: {}.",
                        call.name,
                        known.join(", ")
                    ),
                ))
            }
        };
        let outcome =
            outcome.unwrap_or_else(|error| Outcome::new(CallStatus::Error, error.to_string()));
        self.settle(seq, call, outcome, started.elapsed())
    }

    /// Gives a call its intent and its result at once, without running it.
    pub fn skip_call(&mut self, request: &Request, text: String) -> Result<CallResult> {
        let gate = self.open_gate_of(request).map(|open| open.seq);
        self.end_unrun(request, |_| Ok(gate), Outcome::new(CallStatus::NotRun, text))
    }

    /// `verdict` may append the entries that come first, and returns the `gate` entry.
    fn end_unrun(
        &mut self,
        request: &Request,
        verdict: impl FnOnce(&mut Commit) -> pidesk_store::Result<Option<Seq>>,
        outcome: Outcome,
    ) -> Result<CallResult> {
        let (mut settled, outcome) = (None, self.with_word_on_repeats(&request.call, outcome));
        self.record(|commit| {
            let gate = verdict(commit)?;
            let intent = request.append_intent(commit, gate)?;
            let result =
                settled.insert(result_of(intent.seq, &request.call, outcome, Duration::ZERO));
            Ok([intent, commit.append(Body::ToolResult(Box::new(result.clone())))?])
        })?;
        settled.ok_or(crate::Error::Cancelled)
    }

    /// Commits the result with its checkpoint marked pending, and starts that checkpoint.
    pub fn settle(
        &mut self,
        seq: Seq,
        call: &Call,
        outcome: Outcome,
        duration: Duration,
    ) -> Result<CallResult> {
        let checkpoint = outcome.may_have_changed_files && self.session.history.is_some();
        let result = result_of(seq, call, self.with_word_on_repeats(call, outcome), duration);
        self.record(|commit| {
            commit.clear_stream()?;
            if checkpoint {
                commit.update(|pending: &mut Pending| pending.checkpoint = Some(seq))?;
            }
            Ok([commit.append(Body::ToolResult(Box::new(result.clone())))?])
        })?;
        if checkpoint {
            self.start_checkpoint(seq);
        }
        self.session.layout.touch();
        Ok(result)
    }

    /// The word is part of the result, so that it is committed with it and said exactly once.
    fn with_word_on_repeats(&self, call: &Call, mut outcome: Outcome) -> Outcome {
        let Outcome { status, text, images, details, .. } = &outcome;
        if call.origin == Origin::Model
            && self.state.branch.repeats.would_loop(Step::of(
                call,
                *status,
                text,
                images,
                details.as_ref(),
            ))
        {
            outcome.text += prompt::REPEATING;
        }
        outcome
    }
}

fn is_too_deep(call: &Call) -> bool {
    call.arguments.as_str().is_some_and(|sent| nesting(sent) > Call::MAX_NESTING)
}

fn result_of(seq: Seq, call: &Call, outcome: Outcome, duration: Duration) -> CallResult {
    let Outcome { status, text, images, details, fingerprints, .. } = outcome;
    let (call_id, name) = (call.call_id.clone(), call.name.clone());
    CallResult {
        call: seq,
        call_id,
        name,
        status,
        text,
        duration_ms: duration.as_millis() as u64,
        images,
        details,
        fingerprints,
    }
}
