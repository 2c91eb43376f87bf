//! One turn: run the open calls, ask the model, and go round again.

use pidesk_conversation::{ErrorKind, Request};
use pidesk_record::{
    answer::AnswerFiles,
    entry::{Outcome, TurnEnd},
    model::{StopReason, ToolCall},
    pending::Turn,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Answer, Error, Journal, Models, Result, Toolbox, compaction,
    limits::{self, Ending},
    reply::Asker,
};

const CONSUMER: &str = "pidesk-agent";
/// The second compaction keeps less than the first. After that the window is simply too small.
const OVERFLOW_RETRIES: u32 = 2;

/// Takes a turn from wherever the journal has it to its end. After an error it is still pending.
pub async fn run_turn(
    turn: &Turn,
    journal: &impl Journal,
    models: &impl Models,
    toolbox: &impl Toolbox,
    stop: &CancellationToken,
) -> Result<TurnEnd> {
    let ending = match take_steps(turn, journal, models, toolbox, stop).await {
        Ok(ending) => ending,
        Err(halted @ Error::Halted(_)) => return Err(halted),
        Err(_) if stop.is_cancelled() => Ending::new(Outcome::Aborted, "the turn was stopped"),
        Err(error) => Ending::new(Outcome::Failed, error.to_string()),
    };
    let files = toolbox.finish().await?;
    // The last checkpoint may only just have ended.
    let lost = limits::lost(turn, &*journal.branch()?).filter(|_| ending.outcome == Outcome::Done);
    let ending = lost.unwrap_or(ending);
    end_turn(turn, ending, files, journal, |call, text| toolbox.skip(call, text))
}

/// Closes an interrupted turn, because the person has moved on to something else. `skip` is as
/// [`Toolbox::skip`].
pub fn abandon_turn(
    turn: &Turn,
    journal: &impl Journal,
    skip: impl Fn(&ToolCall, String) -> Result<()>,
) -> Result<TurnEnd> {
    let ending = Ending::new(Outcome::Aborted, "the turn was interrupted and not resumed");
    end_turn(turn, ending, None, journal, skip)
}

async fn take_steps(
    turn: &Turn,
    journal: &impl Journal,
    models: &impl Models,
    toolbox: &impl Toolbox,
    stop: &CancellationToken,
) -> Result<Ending> {
    if let Some(ending) = limits::crashed_too_often(turn) {
        return Ok(ending);
    }
    toolbox.prepare().await?;
    let mut last_stop = StopReason::End;
    loop {
        if let Some(ending) = limits::lost(turn, &*journal.branch()?) {
            return Ok(ending);
        }
        let mut calls = journal.branch()?.open_calls.clone();
        if calls.is_empty() {
            toolbox.let_person_in().await?;
            if !journal.branch()?.awaits_reply {
                return Ok(limits::after_reply(last_stop));
            }
        }
        if stop.is_cancelled() {
            return Err(Error::Stopped);
        }
        if let Some(ending) = limits::looping(&*journal.branch()?) {
            return Ok(ending);
        }
        let mut unsaved = None;
        if calls.is_empty() {
            let answer = match ask_within_limits(turn, journal, models, stop).await? {
                Ok(answer) => answer,
                Err(ending) => return Ok(ending),
            };
            (last_stop, calls) = (answer.reply.stop, answer.reply.tool_calls.clone());
            if calls.is_empty() || stop.is_cancelled() {
                journal.save_answer(answer)?;
                continue;
            }
            unsaved = Some(answer);
        }
        if journal.branch()?.repeats.is_looping() {
            // One at a time, so that none runs past the end of the loop.
            calls.truncate(1);
        }
        let results = toolbox.run(&calls, unsaved).await?;
        if let Some(ending) = results.iter().find_map(|result| limits::blocked(turn, result)) {
            return Ok(ending);
        }
    }
}

async fn ask_within_limits(
    turn: &Turn,
    journal: &impl Journal,
    models: &impl Models,
    stop: &CancellationToken,
) -> Result<std::result::Result<Answer, Ending>> {
    let allowed = models.limits()?;
    let out_of_steps = limits::out_of_steps(turn, &allowed, &*journal.branch()?);
    if let Some(ending) = out_of_steps.or(limits::over_budget(turn, &allowed, &journal.spend()?)) {
        return Ok(Err(ending));
    }
    let briefing = &*models.briefing().await?;
    let has_budget = turn.limits.max_cost_usd.or(allowed.session_cost_usd).is_some();
    if has_budget && limits::will_be_unpriced(briefing, &*journal.branch()?) {
        return Ok(Err(limits::unenforceable_budget(briefing)));
    }
    let answer = ask(&Asker { journal, models, briefing, stop }).await?;
    if has_budget && answer.reply.cost_usd.is_none() {
        journal.save_answer(answer)?;
        return Ok(Err(limits::unenforceable_budget(briefing)));
    }
    Ok(Ok(answer))
}

async fn ask(asker: &Asker<'_, impl Journal, impl Models>) -> Result<Answer> {
    compaction::compact_if_full(asker).await?;
    let mut overflows = 0;
    loop {
        let branch = asker.journal.branch()?;
        let request = Request {
            system: &asker.briefing.system,
            tools: &asker.briefing.tools,
            conversation: &branch.conversation,
            session_id: asker.journal.session_id(),
            consumer: CONSUMER,
        };
        match asker.ask(request, true).await {
            Err(Error::Model(error))
                if error.kind == ErrorKind::Overflow && overflows < OVERFLOW_RETRIES =>
            {
                overflows += 1;
                if !compaction::compact_after_overflow(asker).await? {
                    return Err(error.into());
                }
            }
            answer => return answer,
        }
    }
}

fn end_turn(
    turn: &Turn,
    Ending { outcome, cause }: Ending,
    files: Option<AnswerFiles>,
    journal: &impl Journal,
    skip: impl Fn(&ToolCall, String) -> Result<()>,
) -> Result<TurnEnd> {
    let (open_calls, reason) =
        (journal.branch()?.open_calls.clone(), cause.as_deref().unwrap_or("the turn ended"));
    for call in &open_calls {
        skip(call, format!("This call was not run: {reason}."))?;
    }
    let (tally, spend) = (journal.branch()?.tally, journal.spend()?);
    let end = TurnEnd {
        outcome,
        cause,
        steps: tally.steps,
        blocks: tally.blocks,
        usage: tally.usage,
        cost_usd: spend.cost_usd - turn.cost_before,
        unpriced_calls: spend.unpriced_calls.saturating_sub(turn.unpriced_before),
        files,
    };
    let is_refunded =
        outcome == Outcome::Failed || (outcome == Outcome::OverBudget && end.steps == 0);
    journal.end_turn(end.clone(), is_refunded)?;
    Ok(end)
}
