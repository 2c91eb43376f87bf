//! Repairing what a process left undone when it died.

use pidesk_record::{
    entry::{Call, CallStatus, Effect, Origin, Seq},
    pending::Turn,
};

use crate::{
    Result, calls, environment,
    parts::{Journal, Parts},
    project::{apply, arrival},
    prompt, rewind,
    tasks::blocking,
    tools::{self, Outcome},
    turn,
};

const MAY_HAVE_RUN: &str = "PiDesk stopped while this call was running. It may have run in part or \
    in full, and it was not run again.";

pub(crate) async fn recover(parts: &Parts) -> Result<()> {
    let Parts { journal, files, checkpointer, lease, .. } = parts;
    arrival::recover(journal, files).await?;
    checkpointer.wait().await?;
    let (pending, unsettled) = (journal.pending()?, journal.branch()?.unsettled.clone());
    let crashes = count_crash(journal, pending.turn)?;
    let container_left = (pending.container && !lease.holds_container())
        || unsettled
            .iter()
            .any(|(_, call)| call.gate.is_some() && call.effect != Some(Effect::External));
    if container_left || crashes > 0 || !unsettled.is_empty() {
        tracing::info!(session = %journal.id(), crashes, calls = unsettled.len(), "recovering");
    }
    if container_left || pending.prepare.is_some() {
        lease.discard().await;
        // A container dies with its owner, but not in the same instant, and not if it was yet to start.
        files.sandboxes()?.remove_containers(journal.id().as_str()).await?;
        // What an engine that is out of reach still has is fetched when it is next needed.
        let _ = lease.catch_up().await;
    }
    if let Some(checkpoint) = pending.restore {
        rewind::finish_restore(journal, files, checkpoint).await?;
    }
    if let Some(step) = pending.checkpoint {
        checkpointer.take_now(step).await?;
    }
    if unsettled.is_empty() {
        journal.keep_cut_reply("PiDesk stopped while this was being written")?;
    }
    for (step, call) in unsettled {
        let outcome = outcome_of_cut_call(parts, step, &call, crashes).await?;
        calls::settle(parts, vec![(step, call, outcome)]).await?;
        checkpointer.wait().await?;
    }
    if let Some(command) = pending.prepare {
        environment::record_prepare(
            journal,
            command,
            Err("PiDesk stopped before Prepare finished.".into()),
        )?;
    }
    if container_left {
        lease.finish_with_container().await?;
    }
    // A project that is out of reach must not stop other work. Apply and refresh say why it is.
    let _ = apply::finish(journal, files).await;
    if let Some(history) = &files.history
        && !history.has_baseline()?
        && journal.info()?.project.is_some()
    {
        checkpointer.start_baseline()?;
    }
    Ok(())
}

/// How often in a row a process has died at the step that the turn is at.
fn count_crash(journal: &Journal, turn: Option<Turn>) -> Result<u32> {
    let Some(turn) = turn.filter(|turn| turn.running) else { return Ok(0) };
    // Leaving while a call waits for the person is no crash.
    let (position, open_gate) = journal.branch().map(|it| (it.position(), it.open_gate()))?;
    let decision = open_gate.map(|gate| journal.store().entries().decision_on(gate)).transpose()?;
    let held = decision == Some(None);
    let counted = turn::change(journal, |turn| {
        turn.running = false;
        if !held {
            turn.count_crash(position);
        }
    })?;
    Ok(counted.unwrap_or(turn).crashes)
}

async fn outcome_of_cut_call(
    parts: &Parts,
    step: Seq,
    call: &Call,
    crashes: u32,
) -> Result<Outcome> {
    let text = match calls::effect_of(call) {
        Effect::Reads if crashes < Turn::MAX_CRASHES && call.origin == Origin::Model => {
            // If this is what takes the process down, it counts as another crash.
            turn::change(&parts.journal, |turn| turn.running = true)?;
            let outcome = calls::run_again(parts, step, call).await?;
            return turn::change(&parts.journal, |turn| turn.running = false).map(|_| outcome);
        }
        Effect::Reads => "PiDesk stopped before this call finished. It changed nothing.".to_owned(),
        Effect::ChangesWorkspace => describe_cut_change(parts, step, call).await?,
        Effect::External => format!("{MAY_HAVE_RUN} Check what it did before you repeat it."),
    };
    Ok(Outcome::new(CallStatus::Interrupted, text))
}

async fn describe_cut_change(
    Parts { journal, files, checkpointer, .. }: &Parts,
    step: Seq,
    call: &Call,
) -> Result<String> {
    let mut text = format!("{MAY_HAVE_RUN} Check the state of the files before you repeat it.");
    if let Some(Ok(tool)) = tools::named(&call.name).map(|entry| entry.tool.read(&call.arguments)) {
        text.extend(tool.after_crash(files)?.map(|remark| format!(" {remark}")));
    }
    if files.traces().has_unfetched() {
        text += " Anything that it wrote is still on the engine, and is fetched once that can be reached.";
    }
    if let Some(history) = files.history.clone() {
        checkpointer.make_safe().await?;
        // Settling the call records this same checkpoint, or its failure.
        if let Ok(summary) = blocking(move || Ok(history.checkpoint(step)?)).await {
            text += &prompt::changed_files(&summary.changed);
        }
    }
    let output = journal.store().stream()?.output;
    if !output.is_empty() {
        let limit = files.settings()?.limits.output_chars;
        let start = output.char_indices().rev().nth(limit).map_or(0, |(at, _)| at);
        text += &format!("\n\nIts output until then:\n{}", &output[start..]);
    }
    Ok(text)
}
