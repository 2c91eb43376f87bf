//! One step, and which entries continue it or end it.

use std::sync::Arc;

use crate::{
    checkpoint::CheckpointSummary,
    entry::{Body, Call, CallResult, Choice, Effect, Entry, Origin, Requested, Seq},
    gate::GateCheck,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has a verdict, a request or a decision, and its intent may yet come.
    Judged,
    /// It has an intent, and its result may yet come.
    Running,
    /// It has its result, or is no call.
    Done,
    /// The record went on without its intent, as when a changed script was judged again.
    NotRun,
    /// The record went on without its result, as in a fork that was made while it ran.
    Unanswered,
}

/// Holds at least one entry. It lacks its start if the fold began, or let go of it, in the middle.
#[derive(Clone, Debug)]
pub struct Step {
    entries: Vec<Arc<Entry>>,
    stage: Stage,
}

/// Entries never change, so their numbers stand for their content.
impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        let seq = |entry: &Entry| entry.seq;
        self.stage == other.stage && self.entries().map(seq).eq(other.entries().map(seq))
    }
}

impl Step {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|entry| &**entry)
    }

    pub fn first(&self) -> &Entry {
        &self.entries[0]
    }

    pub fn key(&self) -> Seq {
        self.first().seq
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Judged | Stage::Running)
    }

    /// Whether it has a verdict, a request, an intent or a result. A decision alone does not say on what.
    pub fn is_call(&self) -> bool {
        let is_judged = self.check().is_some() || self.requested().is_some();
        is_judged || self.call().is_some() || self.result().is_some()
    }

    pub fn origin(&self) -> Option<Origin> {
        self.find(|body| match body {
            Body::Gate { origin, .. } => Some(*origin),
            Body::Request(requested) => Some(requested.origin),
            Body::ToolCall(call) => Some(call.origin),
            _ => None,
        })
    }

    pub fn check(&self) -> Option<&GateCheck> {
        match &self.first().body {
            Body::Gate { check, .. } => Some(check),
            _ => None,
        }
    }

    pub fn requested(&self) -> Option<&Requested> {
        match &self.first().body {
            Body::Request(requested) => Some(requested),
            _ => None,
        }
    }

    pub fn choice(&self) -> Option<Choice> {
        self.find(|body| match body {
            Body::Override { choice, .. } => Some(*choice),
            _ => None,
        })
    }

    pub fn call(&self) -> Option<&Call> {
        self.find(|body| match body {
            Body::ToolCall(call) => Some(&**call),
            _ => None,
        })
    }

    pub fn result(&self) -> Option<&CallResult> {
        self.find(|body| match body {
            Body::ToolResult(result) => Some(&**result),
            _ => None,
        })
    }

    pub fn checkpoint(&self) -> Option<&CheckpointSummary> {
        self.find(|body| match body {
            Body::Checkpoint { summary, .. } => summary.as_ref(),
            _ => None,
        })
    }

    pub fn checkpoint_error(&self) -> Option<&str> {
        self.find(|body| match body {
            Body::Checkpoint { error, .. } => error.as_deref(),
            _ => None,
        })
    }

    pub(super) fn new(entry: Arc<Entry>) -> Self {
        let stage = match entry.body {
            Body::Gate { .. } | Body::Request(_) | Body::Override { .. } => Stage::Judged,
            Body::ToolCall(_) => Stage::Running,
            _ => Stage::Done,
        };
        Self { entries: vec![entry], stage }
    }

    pub(super) fn continues_with(&self, body: &Body) -> bool {
        let awaits = |gate| self.stage == Stage::Judged && self.gate() == Some(gate);
        match body {
            Body::Override { gate, .. } => self.key() == *gate || awaits(*gate),
            // A command that is run anyway is a second call under its verdict, and a step of its own.
            Body::ToolCall(call) => call.gate.is_some_and(awaits),
            Body::ToolResult(result) => self.holds(result.call) && self.call().is_some(),
            Body::Checkpoint { step, .. } => {
                let is_settled_here = self.result().is_some_and(|result| result.call == *step);
                is_settled_here || (self.holds(*step) && self.is_call())
            }
            _ => false,
        }
    }

    pub(super) fn add(&mut self, entry: Arc<Entry>) {
        match entry.body {
            Body::ToolCall(_) => self.stage = Stage::Running,
            Body::ToolResult(_) => self.stage = Stage::Done,
            _ => {}
        }
        self.entries.push(entry);
    }

    /// Whether `body` shows that what this step waits for will never come.
    pub(super) fn is_given_up_at(&self, body: &Body) -> bool {
        match body {
            Body::Gate { .. }
            | Body::Request(_)
            | Body::Assistant(_)
            | Body::Rewind { .. }
            | Body::Session { .. } => self.is_open(),
            // A held command of the person's outlasts a turn, so these end no verdict.
            Body::User { .. } | Body::TurnEnd(_) => self.stage == Stage::Running,
            Body::ToolCall(next) => {
                let only_reads = |call: &Call| call.effect == Some(Effect::Reads);
                self.stage == Stage::Running
                    && !(only_reads(next) && self.call().is_some_and(only_reads))
            }
            _ => false,
        }
    }

    pub(super) fn give_up(&mut self) {
        self.stage = if self.call().is_some() { Stage::Unanswered } else { Stage::NotRun };
    }

    fn gate(&self) -> Option<Seq> {
        match self.first().body {
            Body::Gate { .. } | Body::Request(_) => Some(self.key()),
            Body::Override { gate, .. } => Some(gate),
            _ => None,
        }
    }

    fn holds(&self, seq: Seq) -> bool {
        self.entries().any(|entry| entry.seq == seq)
    }

    fn find<'a, T>(&'a self, pick: impl FnMut(&'a Body) -> Option<T>) -> Option<T> {
        self.entries().map(|entry| &entry.body).find_map(pick)
    }
}
