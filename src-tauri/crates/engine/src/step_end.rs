//! Finding the step that an entry belongs to.

use std::iter;

use pidesk_record::{
    entry::{Body, Entry, Seq},
    steps::{self, StepEnd},
};

use crate::{Error, Result, parts::Journal};

/// Where a rewind or a fork to `seq` goes.
pub(crate) fn step_end(journal: &Journal, seq: Seq) -> Result<StepEnd> {
    let asked = existing_entry(journal, seq)?;
    let end = match asked.body {
        Body::Checkpoint { step, .. } => match existing_entry(journal, step)? {
            call @ Entry { body: Body::ToolCall(_), .. } => end_of_step_at(journal, call)?,
            // No call made these changes: a background process did, or the person.
            _ => StepEnd { seq, checkpoint: step },
        },
        Body::Import { .. } => with_its_set_up(journal, end_of_step_at(journal, asked)?)?,
        _ => end_of_step_at(journal, asked)?,
    };
    let first_kept = journal.info()?.forked_at;
    if end.seq < first_kept {
        return Err(Error::refused(format!(
            "this session was forked or imported at entry {first_kept} and has no files from before it; use the original session"
        )));
    }
    Ok(end)
}

/// Going back to a project as it was copied keeps the environment that it was then given.
fn with_its_set_up(journal: &Journal, mut end: StepEnd) -> Result<StepEnd> {
    let mut last = end.seq;
    while let Some(next) = entry_after(journal, last)? {
        match next.body {
            Body::Environment { .. } | Body::Prepare { .. } => {
                end = StepEnd { seq: next.seq, checkpoint: next.seq }
            }
            Body::Checkpoint { step, .. } if step == end.checkpoint => end.seq = next.seq,
            Body::Note { .. } => {}
            _ => break,
        }
        last = next.seq;
    }
    Ok(end)
}

pub(crate) fn existing_entry(journal: &Journal, seq: Seq) -> Result<Entry> {
    let entry = journal.store().entry(seq)?;
    entry.ok_or_else(|| Error::refused(format!("this session has no entry {seq}")))
}

fn entry_after(journal: &Journal, seq: Seq) -> Result<Option<Entry>> {
    Ok(journal.store().entry(seq + 1)?.filter(|next| next.parent == Some(seq)))
}

fn end_of_step_at(journal: &Journal, asked: Entry) -> Result<StepEnd> {
    let seq = asked.seq;
    let page = journal.store().entries().page(seq, steps::LOOK_BACK)?;
    let before = page.entries.into_iter().filter(|entry| entry.seq < seq);
    let next = |seq| entry_after(journal, seq).transpose();
    let after = iter::successors(next(seq), |last| next(last.as_ref().ok()?.seq));
    steps::end_of_step(before, asked, after)
}
