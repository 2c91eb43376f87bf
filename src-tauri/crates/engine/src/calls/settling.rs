//! The stages after the run: the result, and the checkpoint.

use pidesk_agent::Repeats;
use pidesk_connector::is_connector_tool;
use pidesk_record::{
    connectors,
    entry::{Body, Call, CallResult, CallStatus, Details, Effect, Origin, Seq},
    ledger::CallRecord,
    loss::CANNOT_CHECK,
    pending::Pending,
    sandbox::CommandEnd,
    session::SessionInfo,
};
use pidesk_store::Commit;

use super::{
    clearing::{Cleared, Course},
    request::{Request, effect_of},
    unsaved::Unsaved,
};
use crate::{
    Result,
    parts::{Early, Journal, Parts},
    tools::{self, Outcome},
};

const NO_CHECKPOINTS: &str = "a temporary session keeps no checkpoints";

/// Commits the results of these intents. A checkpoint that is due comes first if the call may have
/// lost something, so that its result can say so. Any other is marked pending, and started.
pub(crate) async fn settle(
    Parts { journal, files, checkpointer, .. }: &Parts,
    mut ended: Vec<(Seq, Call, Outcome)>,
) -> Result<Vec<CallResult>> {
    let (mut taken, mut pending_step, mut filled_disk) = (None, None, false);
    let changing = ended.iter_mut().find(|(_, call, outcome)| {
        effect_of(call) == Effect::ChangesWorkspace && outcome.status != CallStatus::NotRun
    });
    if let Some((step, _, outcome)) = changing {
        // Recovery has taken its checkpoint already, which has yet to get its entry.
        let was_cut = outcome.status == CallStatus::Interrupted;
        filled_disk =
            matches!(outcome.details, Some(Details::Command { end: CommandEnd::DiskFull, .. }));
        if files.history.is_none() {
            if journal.store().entries().newest("attach")?.is_some() {
                outcome.add_line(&cannot_check(NO_CHECKPOINTS));
            }
        } else if filled_disk {
            // The result needs what room there is.
            pending_step = Some(*step);
        } else if was_cut || checkpointer.is_due() {
            match checkpointer.take_if_in_doubt(*step, was_cut).await? {
                Early::Taken(entry) => taken = entry,
                Early::CanWait => pending_step = Some(*step),
            }
            taken.as_ref().and_then(notice).into_iter().for_each(|text| outcome.add_line(&text));
        }
    }
    let mut repeats = journal.branch()?.repeats.clone();
    let results = journal.commit(|commit| {
        commit.clear_stream()?;
        if pending_step.is_some() {
            commit.update(|pending: &mut Pending| pending.checkpoint = pending_step)?;
        }
        let results = (ended.into_iter())
            .map(|(step, call, outcome)| append_result(commit, &mut repeats, step, &call, outcome))
            .collect::<pidesk_store::Result<Vec<_>>>()?;
        taken.map(|entry| commit.append(entry)).transpose()?;
        Ok(results)
    })?;
    pending_step.map(|step| checkpointer.start(step)).transpose()?;
    files.layout.touch();
    log(journal, &results);
    if filled_disk {
        // Until it fails, the checkpoint takes the room that the next reply needs.
        checkpointer.make_safe().await?;
    }
    Ok(results)
}

fn notice(checkpoint: &Body) -> Option<String> {
    match checkpoint {
        Body::Checkpoint { step, summary: Some(summary), .. } => summary.losses.notice(*step),
        Body::Checkpoint { error: Some(cause), .. } => Some(cannot_check(cause)),
        _ => None,
    }
}

fn cannot_check(cause: &str) -> String {
    format!("{CANNOT_CHECK} this step for lost content, or restore any: {cause}.]")
}

/// Gives a call its intent and its result at once, without running it.
pub(crate) fn skip(journal: &Journal, mut request: Request, text: String) -> Result<()> {
    request.call.gate = journal.branch()?.open_gate_of(&request.call);
    let skipped = Cleared::ending(request, Outcome::new(CallStatus::NotRun, text));
    end_unrun(journal, &Unsaved::new(journal, None), vec![skipped]).map(drop)
}

/// For calls none of which is to run.
pub(super) fn end_unrun(
    journal: &Journal,
    unsaved: &Unsaved<'_>,
    cleared: Vec<Cleared>,
) -> Result<Vec<CallResult>> {
    let (mut repeats, mut results) = (journal.branch()?.repeats.clone(), Vec::new());
    unsaved.commit(|commit| {
        for mut call in cleared {
            let step = call.append_intent(commit)?;
            if let Course::End(outcome) = call.course {
                results.push(append_result(
                    commit,
                    &mut repeats,
                    step,
                    &call.request.call,
                    outcome,
                )?);
            }
        }
        Ok(())
    })?;
    log(journal, &results);
    Ok(results)
}

fn append_result(
    commit: &mut Commit,
    repeats: &mut Repeats,
    step: Seq,
    call: &Call,
    outcome: Outcome,
) -> pidesk_store::Result<CallResult> {
    let Outcome { status, text, images, details, fingerprints, duration } = outcome;
    let mut result = CallResult {
        call: step,
        call_id: call.call_id.clone(),
        name: call.name.clone(),
        status,
        text,
        duration_ms: duration.as_millis() as u64,
        images,
        details,
        fingerprints,
    };
    if call.origin == Origin::Model {
        repeats.remark_on(call, &mut result);
    }
    let entry = commit.append(Body::ToolResult(Box::new(result.clone())))?;
    if is_connector_tool(&call.name) && call.gate.is_some() {
        commit.record_calls(in_ledger(&result).as_slice())?;
    }
    // Other results leave the environment alone, and are spared the write.
    if result.installed().is_some() {
        commit.update(|info: &mut SessionInfo| info.follow_environment(&entry.body))?;
    }
    Ok(result)
}

/// The ledger's row for a call that reached a connector, or may have.
fn in_ledger(result: &CallResult) -> Option<CallRecord> {
    let error = match result.status {
        CallStatus::Ok => None,
        CallStatus::Error => Some("it answered with an error"),
        CallStatus::Interrupted => Some("no answer came, so it may have happened"),
        CallStatus::Held | CallStatus::NotRun | CallStatus::Blocked | CallStatus::Stale => {
            return None;
        }
    };
    Some(CallRecord {
        consumer: connectors::CONSUMER.into(),
        model: result.name.clone(),
        error: error.map(Into::into),
        latency_ms: result.duration_ms,
        ..CallRecord::default()
    })
}

/// A call that went well is in the record, and would only crowd the log.
fn log(journal: &Journal, results: &[CallResult]) {
    for CallResult { call: step, name, status, .. } in
        results.iter().filter(|it| it.status != CallStatus::Ok)
    {
        // A name that no tool has is the model's own text.
        let tool = tools::named(name).map(|entry| entry.tool.name);
        tracing::info!(session = %journal.id(), step, tool, ?status, "a call ended");
    }
}
