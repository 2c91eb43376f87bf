//! Going back to a step, in a way that can itself be taken back.

use pidesk_protocol::changes::{RewindPreview, Rewound};
use pidesk_record::{
    changes::Capped,
    entry::{Body, CallStatus, Seq},
    pending::Pending,
};

use crate::{
    Result, environment,
    parts::{Checkpointer, Files, Journal, Lease},
    step_end::step_end,
    tasks::blocking,
    turn,
};

const MOST_TOLD: usize = 30;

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
    let (from, outside) = (checkpointer.snapshot().await?, outside_effects(journal, end.seq)?);
    let info = environment::as_of(journal, end.seq)?;
    environment::reset_layers(journal, files).await;
    // From this commit on the rewind is certain: recovery finishes it after a crash.
    let rewind = journal.commit(|commit| {
        let seq = commit.append_under(end.seq, None, Body::Rewind { to: end.seq, from })?.seq;
        commit.set(&info)?;
        if !outside.is_empty() {
            commit.append(Body::Note { text: still_done(&outside), for_model: true })?;
        }
        commit.update(|it: &mut Pending| {
            (it.restore, it.checkpoint) = (Some(end.checkpoint), Some(seq))
        })?;
        Ok(seq)
    })?;
    journal.distrust();
    let files = finish_restore(journal, files, end.checkpoint).await?;
    checkpointer.take_now(rewind).await?;
    Ok(Rewound { files: RewindPreview { outside, ..files }, undo: from })
}

/// The calls that reached a connector, or may have, and that the conversation up to `end` does not hold.
pub(crate) fn outside_effects(journal: &Journal, end: Seq) -> Result<Capped<String>> {
    let store = journal.store();
    let (kept, mut effects, mut after) = (store.entries().branch(end)?, Capped::default(), 0);
    while let Some(row) = store.requests().after(after, 1)?.pop() {
        after = row.seq;
        if let Some(call) =
            row.asked.call().filter(|_| row.ran && kept.binary_search(&row.seq).is_err())
        {
            let doubt =
                if row.outcome == Some(CallStatus::Ok) { "" } else { " (it may have happened)" };
            effects.push(format!("{}{doubt}", call.in_brief()));
        }
    }
    Ok(effects)
}

/// The model no longer sees these calls, and would otherwise make them again.
fn still_done(outside: &Capped<String>) -> String {
    let listed: Vec<_> =
        outside.items.iter().take(MOST_TOLD).map(|call| format!("\n- {call}")).collect();
    let more = Some(outside.total - listed.len() as u64).filter(|count| *count > 0);
    let more = more.map(|count| format!("\n- and {count} more")).unwrap_or_default();
    format!("The rewind could not take back these calls to connectors:{}{more}", listed.concat())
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
