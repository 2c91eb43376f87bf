//! Sorting entries into steps, one entry at a time.

use std::{collections::VecDeque, sync::Arc};

use super::step::Step;
use crate::entry::{Body, Entry, Origin};

/// A step that stays open must not keep the rest of a long record in memory behind it.
pub(super) const MOST_HELD: usize = 256;

/// It can begin at any entry. A late checkpoint or decision joins its step if that is still held,
/// and is otherwise a step by itself.
#[derive(Default)]
pub struct Fold {
    /// In order of their keys.
    steps: VecDeque<Step>,
    calls_due: usize,
}

impl Fold {
    /// Returns the step that `entry` began or joined.
    pub fn push(&mut self, entry: Arc<Entry>) -> &Step {
        let body = &entry.body;
        self.steps.iter_mut().filter(|step| step.is_given_up_at(body)).for_each(Step::give_up);
        let joined = self.steps.iter().rposition(|step| step.continues_with(body));
        let origin = joined.and_then(|at| self.steps[at].call()).map(|call| call.origin);
        self.calls_due = match body {
            Body::Assistant(reply) => reply.tool_calls.len(),
            Body::ToolResult(_) if origin == Some(Origin::Model) => {
                self.calls_due.saturating_sub(1)
            }
            _ if ends_reply(body) => 0,
            _ => self.calls_due,
        };
        match joined {
            Some(at) => self.steps[at].add(entry),
            None => self.steps.push_back(Step::new(entry)),
        }
        &self.steps[joined.unwrap_or(self.steps.len() - 1)]
    }

    /// The oldest step, once it is no longer open. Taking these after each entry bounds the memory.
    pub fn take_finished(&mut self) -> Option<Step> {
        let is_overfull = self.steps.len() > MOST_HELD;
        self.steps.pop_front_if(|step| is_overfull || !step.is_open())
    }

    /// For a reader that needs only what [`Fold::push`] returns.
    pub fn drop_finished(&mut self) {
        while self.take_finished().is_some() {}
    }

    /// How many calls of the last reply can still get a result.
    pub fn calls_due(&self) -> usize {
        self.calls_due
    }

    pub fn into_steps(self) -> impl Iterator<Item = Step> {
        self.steps.into_iter()
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter()
    }
}

/// No call of an earlier reply comes after one of these.
pub(super) fn ends_reply(body: &Body) -> bool {
    matches!(
        body,
        Body::User { .. }
            | Body::Assistant(_)
            | Body::TurnEnd(_)
            | Body::Rewind { .. }
            | Body::Session { .. }
    )
}
