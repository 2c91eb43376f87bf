//! Writing to the person's project: Apply, its undo, and saying where the project is.

use std::path::Path;

use pidesk_history::{History, HistoryError};
use pidesk_protocol::changes::{ApplyChoice, NewBranch, Recovered};
use pidesk_record::{
    changes::ApplyReport,
    entry::{Body, Seq},
    review::CommitReport,
    session::SessionInfo,
};
use pidesk_store::{Slot, Store};
use serde::{Deserialize, Serialize};

use super::staging::accept_as_project;
use crate::{
    Error, Result,
    marks::Leftover,
    parts::{Checkpointer, Files, Journal},
    tasks::blocking,
};

/// The entry of the last recovered Apply or undo that the person was told of.
#[derive(Default, Serialize, Deserialize)]
struct Told(Seq);

impl Slot for Told {
    const NAME: &str = "told_of_apply";
}

/// Writes the reviewed content of the chosen changes back to the project: all of it, or none.
pub(crate) async fn apply(
    journal: &Journal,
    files: &Files,
    checkpointer: &Checkpointer,
    choice: ApplyChoice,
) -> Result<ApplyReport> {
    checkpointer.make_reviewable().await?;
    write_to_project(journal, files, move |history, store| history.apply(store, &choice)).await
}

pub(crate) async fn to_branch(
    journal: &Journal,
    files: &Files,
    checkpointer: &Checkpointer,
    choice: ApplyChoice,
    branch: NewBranch,
) -> Result<CommitReport> {
    checkpointer.make_reviewable().await?;
    write_to_project(journal, files, move |history, store| {
        history.apply_to_branch(store, &choice, &branch)
    })
    .await
}

/// One that came with a fork or an import was not made from this session's files.
pub(crate) fn standing(journal: &Journal) -> Result<Vec<Seq>> {
    let (mut applies, forked_at) =
        (journal.store().entries().standing_applies()?, journal.info()?.forked_at);
    applies.retain(|seq| *seq > forked_at);
    Ok(applies)
}

/// Takes back the Apply of the entry `apply`, or else the last one that still stands.
pub(crate) async fn undo(
    journal: &Journal,
    files: &Files,
    checkpointer: &Checkpointer,
    apply: Option<Seq>,
) -> Result<ApplyReport> {
    finish(journal, files).await?;
    let entry =
        standing(journal)?.into_iter().rfind(|seq| apply.is_none_or(|wanted| wanted == *seq));
    let (apply, id, wrote) = (entry.map_or(Ok(None), |seq| journal.store().entry(seq))?)
        .and_then(|entry| match entry.body {
            Body::Apply { report } => Some((entry.seq, report.id?, !report.applied.is_empty())),
            _ => None,
        })
        .ok_or_else(|| Error::refused("there is no Apply to undo"))?;
    if !wrote {
        journal.append(Body::UndoApply { apply, report: Box::default() })?;
        return Ok(ApplyReport::default());
    }
    checkpointer.make_safe().await?;
    write_to_project(journal, files, move |history, store| history.undo_apply(store, id, apply))
        .await
}

/// Brings an Apply or an undo that a crash cut to its end.
pub(crate) async fn finish(journal: &Journal, files: &Files) -> Result<()> {
    match &files.history {
        Some(history) if history.has_unfinished_apply()? => {
            write_to_project(journal, files, History::finish_apply).await
        }
        _ => Ok(()),
    }
}

/// The last Apply or undo, if a crash cut it and nobody has asked since. It is finished by now.
pub(crate) fn take_recovered(journal: &Journal) -> Result<Option<Recovered>> {
    let store = journal.store();
    let newest = [store.entries().newest("apply")?, store.entries().newest("undo_apply")?];
    let Some(entry) = newest.into_iter().flatten().max_by_key(|entry| entry.seq) else {
        return Ok(None);
    };
    let (was_undo, report) = match entry.body {
        Body::Apply { report } => (false, *report),
        Body::UndoApply { report, .. } => (true, *report),
        _ => return Ok(None),
    };
    if !report.interrupted || entry.seq <= store.get::<Told>()?.0.max(journal.info()?.forked_at) {
        return Ok(None);
    }
    journal.commit(|commit| commit.set(&Told(entry.seq)))?;
    Ok(Some(Recovered { was_undo, report }))
}

/// Takes the person's word that the project is now at `folder`.
pub(crate) async fn relocate(journal: &Journal, files: &Files, folder: &Path) -> Result<()> {
    let history = files.required_history()?;
    let folder =
        dunce::canonicalize(folder).map_err(Error::io(format!("open {}", folder.display())))?;
    let shown = accept_as_project(&files.config, &folder)?;
    blocking(move || Ok(history.relocate(&folder)?)).await?;
    journal.commit(|commit| {
        let text = format!("The project is now at {shown}");
        commit.update(|info: &mut SessionInfo| info.project = Some(shown))?;
        commit.append(Body::Note { text, for_model: false })
    })?;
    finish(journal, files).await
}

/// If this process dies meanwhile, the next one to start recovers the session, whatever it is for.
async fn write_to_project<T: Send + 'static>(
    journal: &Journal,
    files: &Files,
    write: impl FnOnce(&History, &Store) -> std::result::Result<T, HistoryError> + Send + 'static,
) -> Result<T> {
    let (journal, history) = (journal.clone(), files.required_history()?);
    tracing::info!(session = %journal.id(), "writing to the project");
    let mark = files.config.marks.set(&Leftover::Work(journal.id().clone()))?;
    let written = blocking(move || Ok(journal.lend(|store| write(&history, store))?)).await;
    mark.lift().and(written)
}
