//! Going back to a step, in a way that can itself be taken back.

use pidesk_protocol::changes::{RewindPreview, Rewound};
use pidesk_record::{
    entry::{Body, Seq},
    pending::Pending,
};

use crate::{
    Result, environment,
    parts::{Checkpointer, Files, Journal, Lease},
    step_end::step_end,
    tasks::blocking,
    turn,
};

/// Puts files, conversation and environment back as they were after the step that holds `seq`.
pub(crate) async fn rewind(
    journal: &Journal,
    files: &Files,
    checkpointer: &Checkpointer,
    lease: &Lease,
    seq: Seq,
) -> Result<Rewound> {
    files.required_history()?;
    let end = step_end(journal, seq)?;
    turn::abandon(journal)?;
    lease.discard().await;
    let from = checkpointer.snapshot().await?;
    let info = environment::as_of(journal, end.seq)?;
    environment::reset_layers(journal, files).await;
    // From this commit on the rewind is certain: recovery finishes it after a crash.
    let rewind = journal.commit(|commit| {
        let seq = commit.append_under(end.seq, None, Body::Rewind { to: end.seq, from })?.seq;
        commit.set(&info)?;
        commit.update(|it: &mut Pending| {
            (it.restore, it.checkpoint) = (Some(end.checkpoint), Some(seq))
        })?;
        Ok(seq)
    })?;
    journal.distrust();
    let files = finish_restore(journal, files, end.checkpoint).await?;
    checkpointer.take_now(rewind).await?;
    Ok(Rewound { files, undo: from })
}

pub(crate) async fn finish_restore(
    journal: &Journal,
    files: &Files,
    checkpoint: Seq,
) -> Result<RewindPreview> {
    let history = files.required_history()?;
    files.traces().forget_unfetched();
    let restored = blocking(move || Ok(history.restore(checkpoint)?)).await?;
    journal.change_pending(|pending| pending.restore = None)?;
    Ok(restored)
}
