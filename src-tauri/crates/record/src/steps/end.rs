//! Where a rewind or a fork may cut the record.

use std::sync::Arc;

use super::{
    fold::{Fold, ends_reply},
    step::{Stage, Step},
};
use crate::entry::{Body, Entry, Seq};

/// Reaches from any entry back to the first of the calls that run side by side with it.
pub const LOOK_BACK: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepEnd {
    /// The step's last entry.
    pub seq: Seq,
    /// The label of the checkpoint that holds its files.
    pub checkpoint: Seq,
}

/// The end of the step that holds `asked`, and of those that run beside it. A reply ends with all
/// of its calls. `before` is the end of the branch that leads to it, and `after` is read only as
/// far as is needed.
pub fn end_of_step<E>(
    before: impl IntoIterator<Item = Entry>,
    asked: Entry,
    after: impl IntoIterator<Item = Result<Entry, E>>,
) -> Result<StepEnd, E> {
    let mut fold = Fold::default();
    for entry in before {
        fold.push(Arc::new(entry));
        fold.drop_finished();
    }
    let (of_reply, mut end) = (matches!(asked.body, Body::Assistant(_)), ending_at(&asked));
    let key = fold.push(Arc::new(asked)).key();
    let is_awaited = |step: &Step| match step.stage() {
        Stage::Running => true,
        Stage::Judged => step.key() == key,
        Stage::Done | Stage::NotRun | Stage::Unanswered => false,
    };
    for next in after {
        let next = next?;
        fold.drop_finished();
        let goes_on = match &next.body {
            Body::TurnEnd(_) if of_reply => true,
            body if of_reply => fold.calls_due() > 0 && !ends_reply(body),
            body => fold.steps().any(|step| is_awaited(step) && !step.is_given_up_at(body)),
        };
        if !goes_on {
            // The list of the step's changed files stays with it.
            if matches!(next.body, Body::Checkpoint { step, .. } if step == end.checkpoint) {
                end.seq = next.seq;
            }
            break;
        }
        end = ending_at(&next);
        fold.push(Arc::new(next));
    }
    Ok(end)
}

fn ending_at(last: &Entry) -> StepEnd {
    let checkpoint = match &last.body {
        Body::ToolResult(result) => result.call,
        _ => last.seq,
    };
    StepEnd { seq: last.seq, checkpoint }
}
