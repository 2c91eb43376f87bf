//! Merging the person's newer work into the workspace, in a way that can be taken back.

use std::{fs, path::Path};

use pidesk_protocol::changes::Refreshed;
use pidesk_record::{entry::Body, pending::Pending};
use pidesk_workspace::{Cancel, import};

use crate::{
    Error, Result,
    folders::remove_folder,
    parts::{Layout, Parts},
    tasks::blocking,
};

/// Also syncs the S3 mounts.
pub(crate) async fn refresh(
    Parts { journal, files, checkpointer, lease, s3, .. }: &Parts,
) -> Result<Refreshed> {
    let info = journal.info()?;
    s3.sync_all().await?;
    if info.project.is_none() && !info.mounts.is_empty() {
        return Ok(Refreshed::default());
    }
    let history = files.required_history()?;
    if info.project.is_none() {
        return Err(Error::refused("this session has no project to refresh from"));
    }
    let project = files.project()?;
    lease.discard().await;
    let from = checkpointer.snapshot().await?;
    // Until the refresh is in the record, recovery puts the files back.
    journal.change_pending(|pending| pending.restore = Some(from))?;
    let (record, layout, source) = (journal.clone(), files.layout.clone(), project.clone());
    let refreshed = blocking(move || {
        let mut report = record.lend(|store| history.refresh(store))?;
        report.git = refresh_git(&layout, source.as_ref(), report.found_newer_work())?;
        Ok(report)
    });
    let mut report = refreshed.await.inspect_err(|_| journal.distrust())?;
    let undo = report.found_newer_work().then_some(from);
    report.source_commit = import::source_commit(project.as_ref());
    let seq = journal.commit(|commit| {
        let seq = commit.append(Body::Refresh { from, report: Box::new(report.clone()) })?.seq;
        commit.update(|it: &mut Pending| (it.restore, it.checkpoint) = (None, Some(seq)))?;
        Ok(seq)
    })?;
    checkpointer.take_now(seq).await?;
    Ok(Refreshed { report, undo })
}

fn refresh_git(layout: &Layout, project: &Path, has_newer_files: bool) -> Result<Vec<String>> {
    let (workspace, staging) = (layout.workspace()?, layout.staging());
    remove_folder(&staging)?;
    fs::create_dir_all(&staging).map_err(Error::io("copy the project's git"))?;
    let news = import::refresh_git(project, &workspace, &staging, has_newer_files, &Cancel::new());
    remove_folder(&staging)?;
    Ok(news?)
}
