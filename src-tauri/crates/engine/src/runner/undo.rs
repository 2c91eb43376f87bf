//! Refresh and rewind, each of which can be taken back.

use std::{fs, path::Path, sync::Arc};

use pidesk_protocol::{
    changes::{RefreshReport, RewindPreview},
    entry::{Body, Seq},
};
use pidesk_workspace::{Cancel, import};

use super::Runner;
use crate::{
    Error, Result, blocking,
    files::remove_folder,
    session::{Pending, Session},
};

impl Session {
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
        if info.project.is_none() {
            return Err(Error::refused("this session has no project to refresh from"));
        }
        let project = self.project()?;
        let from = runner.snapshot().await?;
        // Until the refresh is in the record, recovery puts the files back.
        self.commit(|commit| commit.update(|pending: &mut Pending| pending.restore = Some(from)))?;
        let (session, source) = (self.clone(), project.clone());
        let refreshed = blocking(move || {
            let mut report = history.refresh(&session.store)?;
            report.git = session.refresh_git(source.as_ref(), report.found_newer_work())?;
            Ok(report)
        })
        .await;
        let mut report = refreshed.inspect_err(|_| runner.state.distrust())?;
        let undo = report.found_newer_work().then_some(from);
        report.source_commit = import::source_commit(project.as_ref());
        let [seq] = runner.record(|commit| {
            let entry = commit.append(Body::Refresh { from, report: Box::new(report.clone()) })?;
            commit.update(|pending: &mut Pending| {
                (pending.restore, pending.checkpoint) = (None, Some(entry.seq))
            })?;
            Ok([entry])
        })?;
        runner.checkpoint_now(seq).await?;
        Ok((report, undo))
    }

    fn refresh_git(&self, project: &Path, has_newer_files: bool) -> Result<Vec<String>> {
        let (workspace, staging) = (self.layout.workspace()?, self.layout.staging());
        remove_folder(&staging)?;
        fs::create_dir_all(&staging).map_err(Error::io("copy the project's git"))?;
        let news =
            import::refresh_git(project, &workspace, &staging, has_newer_files, &Cancel::new());
        remove_folder(&staging)?;
        Ok(news?)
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
        let history = self.session.configured_history()?;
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
}
