//! Working through the jobs that were acknowledged.

use pidesk_record::{
    entry::{Body, Outcome},
    pending::{Job, Pending, Turn, TurnLimits},
    session::Spend,
};
use pidesk_store::JobId;

use crate::{Result, board, parts::Parts, project::import::attach_queued, turn};

/// With `resume`, an interrupted turn comes first.
pub(crate) async fn work_through(parts: &Parts, resume: bool) -> Result<()> {
    let Parts { journal, live, .. } = parts;
    if resume && let Some(turn) = turn::change(journal, |turn| turn.running = true)? {
        Box::pin(turn::run(parts, &turn)).await?;
    }
    while let Some((id, job)) =
        live.next_work(|| Ok(journal.store().inbox().jobs()?.into_iter().next()))?
    {
        match job {
            Job::Ask { text, images, limits, .. } => {
                start_turn(parts, id, Some(Body::User { text, images }), limits).await?
            }
            Job::Attach { files } => attach_queued(parts.into(), id, files).await?,
            Job::Continue { limits } => go_on(parts, id, limits).await?,
            Job::RunBoard => Box::pin(board::run_job(parts, id)).await?,
            Job::Command { .. } | Job::RunAnyway { .. } | Job::Restore { .. } => {
                turn::run_command(parts, id, job).await?
            }
        }
    }
    Ok(())
}

async fn go_on(parts: &Parts, id: JobId, limits: TurnLimits) -> Result<()> {
    let (awaits_reply, last) =
        parts.journal.branch().map(|it| (it.awaits_reply, it.last_outcome))?;
    if awaits_reply || last.is_some_and(|outcome| outcome != Outcome::Done) {
        start_turn(parts, id, (!awaits_reply).then(|| Body::prompt("Continue.")), limits).await
    } else {
        parts.journal.commit(|commit| commit.dequeue(id)).map(drop)
    }
}

async fn start_turn(
    parts: &Parts,
    id: JobId,
    prompt: Option<Body>,
    limits: TurnLimits,
) -> Result<()> {
    turn::abandon(&parts.journal)?;
    let spend = parts.journal.store().get::<Spend>()?;
    let turn = Turn {
        limits,
        cost_before: spend.cost_usd,
        unpriced_before: spend.unpriced_calls,
        running: true,
        ..Turn::default()
    };
    let has_started = parts.journal.commit(|commit| {
        // Stop may have emptied the inbox since the job was read.
        if !commit.dequeue(id)? {
            return Ok(false);
        }
        commit.update(|pending: &mut Pending| pending.turn = Some(turn.clone()))?;
        commit.update(|spend: &mut Spend| spend.asks += 1)?;
        prompt.map(|prompt| commit.append(prompt)).transpose()?;
        Ok(true)
    })?;
    if has_started { Box::pin(turn::run(parts, &turn)).await } else { Ok(()) }
}
