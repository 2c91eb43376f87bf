//! The environment in a session's record.

use pidesk_record::{
    entry::{Body, Seq},
    pending::Pending,
    sandbox::{Environment, SandboxImage},
    session::SessionInfo,
    stack::Stack,
};
use pidesk_sandbox::Ledger;

use crate::{
    Result,
    parts::{Files, Journal},
};

pub(super) fn record_environment(
    journal: &Journal,
    environment: Environment,
    image: SandboxImage,
    stack: Option<Stack>,
) -> Result<Seq> {
    commit(journal, Body::Environment { environment, image, stack: stack.map(Box::new) })
}

/// Takes the stack with the image that it lies on. A failure leaves the session what it had.
pub(crate) fn record_prepare(
    journal: &Journal,
    command: String,
    outcome: std::result::Result<(SandboxImage, Stack), String>,
) -> Result<Seq> {
    let (image, stack, error) = match outcome {
        Ok((base, stack)) => {
            (Some(stack.prepared.image.clone().unwrap_or(base)), Some(Box::new(stack)), None)
        }
        Err(error) => (None, None, Some(error)),
    };
    commit(journal, Body::Prepare { command, image, error, stack })
}

fn commit(journal: &Journal, body: Body) -> Result<Seq> {
    journal.commit(|commit| {
        commit.update(|pending: &mut Pending| pending.prepare = None)?;
        commit.update(|info: &mut SessionInfo| info.follow_environment(&body))?;
        Ok(commit.append(body)?.seq)
    })
}

/// The session's facts, with the environment that it had after the entry `seq`.
pub(crate) fn as_of(journal: &Journal, seq: Seq) -> Result<SessionInfo> {
    let mut info = journal.info()?;
    (info.environment, info.image, info.prepared, info.stack) = Default::default();
    for entry in journal.store().entries().environment_changes(seq)? {
        info.follow_environment(&entry.body);
    }
    Ok(info)
}

/// Puts the dependency folders back as they were installed. No container may be running.
pub(crate) async fn reset_layers(journal: &Journal, files: &Files) {
    let session = journal.id().as_str();
    if Ledger::of(&files.config.home).holds_any(session)
        && let Ok(sandboxes) = files.sandboxes()
    {
        // Files and conversation go back without an engine too.
        let _ = sandboxes.impatient().reset_layers(session).await;
    }
}
