//! Apply, refresh and rewind, each of which can be taken back.

use std::sync::Arc;

use pidesk_protocol::{
    changes::{ApplyReport, RefreshReport, RewindPreview},
    entry::{Body, Seq},
};

use super::Runner;
use crate::{
    Error, Result, blocking,
    session::{Pending, Session},
};

impl Session {
    /// Writes the reviewed content of `paths`, or of every change, back to the project.
    pub async fn apply(self: &Arc<Self>, paths: Vec<String>) -> Result<ApplyReport> {
        let history = self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        runner.make_reviewable().await?;
        let report = blocking(move || Ok(history.apply(&paths)?)).await?;
        if report != ApplyReport::default() {
            runner.append(Body::Apply { report: Box::new(report.clone()) })?;
        }
        Ok(report)
    }

    /// Takes back the Apply of the entry `apply`, or else the last one that still stands.
    pub async fn undo_apply(self: &Arc<Self>, apply: Option<Seq>) -> Result<ApplyReport> {
        let history = self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        let entry = match apply {
            Some(seq) => self.store.entry(seq)?,
            None => self.store.last_standing_apply()?,
        };
        // One that came with a fork or an import was not made from this session's files.
        let forked_at = self.info()?.forked_at;
        let (apply, id) = entry
            .filter(|entry| entry.seq > forked_at)
            .and_then(|entry| match entry.body {
                Body::Apply { report } => Some((entry.seq, report.id?)),
                _ => None,
            })
            .ok_or_else(|| Error::refused("there is no Apply to undo"))?;
        runner.finish_saving().await?;
        let report = blocking(move || Ok(history.undo_apply(id)?)).await?;
        runner.append(Body::UndoApply { apply, report: Box::new(report.clone()) })?;
        Ok(report)
    }

    /// Merges the person's newer work into the workspace, and syncs the S3 mounts.
    /// Also returns the entry to rewind to in order to undo the merge, if it changed anything.
    pub async fn refresh(self: &Arc<Self>) -> Result<(RefreshReport, Option<Seq>)> {
        let mut runner = Runner::take_idle(self).await?;
        let info = self.info()?;
        runner.sync_s3_mounts().await?;
        if info.project.is_none() && !info.mounts.is_empty() {
            return Ok(Default::default());
        }
        let history = self.history()?;
        let Some(project) = info.project else {
            return Err(Error::refused("this session has no project to refresh from"));
        };
        let from = runner.snapshot().await?;
        let mut report = blocking(move || Ok(history.refresh()?)).await?;
        let undo = report.found_newer_work().then_some(from);
        report.source_commit = pidesk_workspace::import::source_commit(project.as_ref());
        runner
            .record_file_change(Body::Refresh { from, report: Box::new(report.clone()) }, |_| {})
            .await?;
        Ok((report, undo))
    }

    /// Puts files and conversation back as they were after the step that holds `seq`.
    /// Also returns the entry to rewind to in order to undo that.
    pub async fn rewind(self: &Arc<Self>, seq: Seq) -> Result<(RewindPreview, Seq)> {
        self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        let end = self.step_end(seq)?;
        runner.abandon_turn()?;
        let from = runner.snapshot().await?;
        // From this commit on the rewind is certain: recovery finishes it after a crash.
        let rewind = self.commit(|commit| {
            let entry = commit.append_under(end.seq, None, Body::Rewind { to: end.seq, from })?;
            commit.update(|pending: &mut Pending| {
                (pending.restore, pending.checkpoint) = (Some(end.checkpoint), Some(entry.seq))
            })?;
            Ok(entry.seq)
        })?;
        runner.state.distrust();
        let restored = runner.finish_restore(end.checkpoint).await?;
        runner.checkpoint_now(rewind).await?;
        Ok((restored, from))
    }
}

impl Runner {
    /// Stops whatever could still be writing, and saves the files under an entry of their own.
    async fn snapshot(&mut self) -> Result<Seq> {
        let history = self.session.history()?;
        self.drop_sandbox().await;
        self.finish_saving().await?;
        let seq = self.append(Body::Snapshot)?;
        blocking(move || Ok(history.checkpoint_thoroughly(seq)?)).await?;
        Ok(seq)
    }

    pub(super) async fn finish_restore(&mut self, checkpoint: Seq) -> Result<RewindPreview> {
        let history = self.session.history()?;
        let restored = blocking(move || Ok(history.restore(checkpoint)?)).await?;
        self.session
            .commit(|commit| commit.update(|pending: &mut Pending| pending.restore = None))?;
        Ok(restored)
    }

    /// Records something other than a tool call that changed the files, and checkpoints them.
    pub(super) async fn record_file_change(
        &mut self,
        body: Body,
        change_info: impl FnOnce(&mut pidesk_protocol::session::SessionInfo),
    ) -> Result<()> {
        let checkpointed = self.session.history.is_some();
        let [seq] = self.record(|commit| {
            let entry = commit.append(body)?;
            commit.update(change_info)?;
            commit.update(|pending: &mut Pending| {
                pending.checkpoint = checkpointed.then_some(entry.seq)
            })?;
            Ok([entry])
        })?;
        self.checkpoint_now(seq).await
    }
}
