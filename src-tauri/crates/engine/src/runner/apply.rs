//! Writing to the person's project: Apply, its undo, and saying where the project is.

use std::{path::PathBuf, sync::Arc};

use pidesk_history::HistoryError;
use pidesk_protocol::{
    changes::{ApplyChoice, ApplyReport},
    entry::{Body, Entry, Seq},
    session::SessionInfo,
};

use super::Runner;
use crate::{Error, Result, blocking, session::Session};

impl Session {
    /// Writes the reviewed content of the chosen changes back to the project: all of it, or none.
    pub async fn apply(self: &Arc<Self>, choice: ApplyChoice) -> Result<ApplyReport> {
        let (history, store) = (self.history()?, self.store.clone());
        let mut runner = Runner::take_idle(self).await?;
        runner.make_reviewable().await?;
        let recovered = match self.last_entry()?.map(|entry| entry.body) {
            Some(Body::Apply { report }) if report.interrupted && report.refused.is_empty() => {
                Some(*report)
            }
            _ => None,
        };
        let applied = blocking(move || Ok(history.apply(&store, &choice))).await?;
        self.announce();
        // Repeating an Apply that a crash cut is no mistake, although recovery has finished it.
        match (applied, recovered) {
            (Err(HistoryError::NotChanged(_)), Some(recovered)) => Ok(recovered),
            (Ok(report), Some(recovered)) if report.had_nothing_to_do() => Ok(recovered),
            (applied, _) => Ok(applied?),
        }
    }

    /// Takes back the Apply of the entry `apply`, or else the last one that still stands.
    pub async fn undo_apply(self: &Arc<Self>, apply: Option<Seq>) -> Result<ApplyReport> {
        let (history, store) = (self.history()?, self.store.clone());
        let mut runner = Runner::take_idle(self).await?;
        runner.finish_apply().await?;
        // The repeat of an undo that a crash cut must not go on to the Apply before.
        if let Some(Body::UndoApply { apply: undone, report }) =
            self.last_entry()?.map(|it| it.body)
            && report.interrupted
            && report.refused.is_empty()
            && apply.is_none_or(|apply| apply == undone)
        {
            runner.append(Body::UndoApply { apply: undone, report: Box::default() })?;
            return Ok(*report);
        }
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
        let undone = blocking(move || Ok(history.undo_apply(&store, id, apply)?)).await;
        self.announce();
        undone
    }

    /// Takes the person's word that the project is now at `folder`.
    pub async fn relocate(self: &Arc<Self>, folder: PathBuf) -> Result<()> {
        let history = self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        let folder = dunce::canonicalize(&folder)
            .map_err(Error::io(format!("open {}", folder.display())))?;
        let shown = folder.to_string_lossy().into_owned();
        blocking(move || Ok(history.relocate(&folder)?)).await?;
        runner.record(|commit| {
            let text = format!("The project is now at {shown}");
            commit.update(|info: &mut SessionInfo| info.project = Some(shown))?;
            Ok([commit.append(Body::Note { text, for_model: false })?])
        })?;
        runner.finish_apply().await
    }

    fn last_entry(&self) -> Result<Option<Entry>> {
        Ok(self.store.entry(self.store.head()?.seq)?)
    }
}

impl Runner {
    /// Brings an Apply or an undo that a crash cut to its end.
    pub(super) async fn finish_apply(&mut self) -> Result<()> {
        let Some(history) = self.session.history.clone() else { return Ok(()) };
        if history.has_unfinished_apply()? {
            let store = self.session.store.clone();
            blocking(move || Ok(history.finish_apply(&store)?)).await?;
            self.session.announce();
        }
        Ok(())
    }
}
