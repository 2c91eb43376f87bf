//! Writing to the person's project: Apply, its undo, and saying where the project is.

use std::{path::PathBuf, sync::Arc};

use pidesk_history::{History, HistoryError};
use pidesk_protocol::{
    changes::{ApplyChoice, ApplyReport, Recovered},
    entry::{Body, Seq},
    session::SessionInfo,
};
use pidesk_store::{Slot, Store};
use serde::{Deserialize, Serialize};

use super::Runner;
use crate::{Error, Result, blocking, session::Session, unfinished::Leftover};

/// The entry of the last recovered Apply or undo that the person was told of.
#[derive(Default, Serialize, Deserialize)]
struct Told(Seq);

impl Slot for Told {
    const NAME: &str = "told_of_apply";
}

impl Session {
    /// Writes the reviewed content of the chosen changes back to the project: all of it, or none.
    pub async fn apply(self: &Arc<Self>, choice: ApplyChoice) -> Result<ApplyReport> {
        let mut runner = Runner::take_idle(self).await?;
        runner.make_reviewable().await?;
        runner.write_to_project(move |history, store| history.apply(store, &choice)).await
    }

    /// The last Apply or undo, if a crash cut it and nobody has asked since. It is finished by now.
    pub async fn take_recovered_apply(self: &Arc<Self>) -> Result<Option<Recovered>> {
        let Some(mut runner) = self.runner_if_free().await? else { return Ok(None) };
        let newest = [self.store.newest("apply")?, self.store.newest("undo_apply")?];
        let Some(entry) = newest.into_iter().flatten().max_by_key(|entry| entry.seq) else {
            return Ok(None);
        };
        let (was_undo, report) = match entry.body {
            Body::Apply { report } => (false, *report),
            Body::UndoApply { report, .. } => (true, *report),
            _ => return Ok(None),
        };
        if !report.interrupted
            || entry.seq <= self.store.get::<Told>()?.0.max(self.info()?.forked_at)
        {
            return Ok(None);
        }
        runner.record(|commit| commit.set(&Told(entry.seq)).map(|()| []))?;
        Ok(Some(Recovered { was_undo, report }))
    }

    /// Takes back the Apply of the entry `apply`, or else the last one that still stands.
    pub async fn undo_apply(self: &Arc<Self>, apply: Option<Seq>) -> Result<ApplyReport> {
        let mut runner = Runner::take_idle(self).await?;
        runner.finish_apply().await?;
        let entry = match apply {
            Some(seq) => self.store.entry(seq)?,
            None => self.store.last_standing_apply()?,
        };
        // One that came with a fork or an import was not made from this session's files.
        let forked_at = self.info()?.forked_at;
        let (apply, id, wrote) = entry
            .filter(|entry| entry.seq > forked_at)
            .and_then(|entry| match entry.body {
                Body::Apply { report } => Some((entry.seq, report.id?, !report.applied.is_empty())),
                _ => None,
            })
            .ok_or_else(|| Error::refused("there is no Apply to undo"))?;
        if !wrote {
            runner.append(Body::UndoApply { apply, report: Box::default() })?;
            return Ok(ApplyReport::default());
        }
        runner.finish_saving().await?;
        runner.write_to_project(move |history, store| history.undo_apply(store, id, apply)).await
    }

    /// Takes the person's word that the project is now at `folder`.
    pub async fn relocate(self: &Arc<Self>, folder: PathBuf) -> Result<()> {
        let history = self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        let folder = dunce::canonicalize(&folder)
            .map_err(Error::io(format!("open {}", folder.display())))?;
        let shown = self.accept_as_project(&folder)?;
        blocking(move || Ok(history.relocate(&folder)?)).await?;
        runner.record(|commit| {
            let text = format!("The project is now at {shown}");
            commit.update(|info: &mut SessionInfo| info.project = Some(shown))?;
            Ok([commit.append(Body::Note { text, for_model: false })?])
        })?;
        runner.finish_apply().await
    }
}

impl Runner {
    /// Brings an Apply or an undo that a crash cut to its end.
    pub(super) async fn finish_apply(&mut self) -> Result<()> {
        match &self.session.history {
            Some(history) if history.has_unfinished_apply()? => {
                self.write_to_project(History::finish_apply).await
            }
            _ => Ok(()),
        }
    }

    /// If this process dies meanwhile, the next one to start recovers the session, whatever it is for.
    async fn write_to_project<T: Send + 'static>(
        &mut self,
        write: impl FnOnce(&History, &Store) -> std::result::Result<T, HistoryError> + Send + 'static,
    ) -> Result<T> {
        let session = self.session.clone();
        let mark = session.services.config.mark(&Leftover::Work(session.id.clone()))?;
        let written = blocking(move || Ok(write(&*session.history()?, &session.store)?)).await;
        self.session.announce();
        mark.lift().and(written)
    }
}
