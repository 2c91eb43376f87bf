//! Bringing the person's files in: a project and attachments.

use std::{fs, path::PathBuf};

use pidesk_protocol::{
    citations::absolute,
    workspace::{Included, ProjectCopied, Sample},
};
use pidesk_store::JobId;

use super::{
    arrival::{Intake, bring_in},
    staging::{Staging, stage_attachments, stage_included, stage_project},
};
use crate::{
    Error, Result,
    environment::{self, Setting},
    parts::Lease,
    samples,
};

const COPYING_FILES: &str = "Copying files";

/// `include` holds globs for ignored files that are wanted all the same.
pub(crate) async fn project(
    intake: Intake<'_>,
    lease: &Lease,
    project: PathBuf,
    include: Vec<String>,
) -> Result<ProjectCopied> {
    let Intake { journal, files, live, checkpointer, .. } = intake;
    files.required_history()?;
    if let Some(project) = journal.info()?.project {
        return Err(Error::refused(format!(
            "this session already has the project {project}; start a new session for another"
        )));
    }
    lease.stop().await?;
    let copy = move |staging: &Staging| stage_project(staging, &project, include);
    let (project, report) = bring_in(intake, "Copying the project", copy).await?;
    let remark =
        environment::adopt(Setting { journal, files, live, checkpointer, lease }, &project).await?;
    Ok(ProjectCopied { report, remark })
}

/// Copies files into `/workspace`, and returns their paths there.
pub(crate) async fn attach(intake: Intake<'_>, files: Vec<PathBuf>) -> Result<Vec<String>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    intake.checkpointer.make_safe().await?;
    let paths =
        bring_in(intake, COPYING_FILES, move |staging| stage_attachments(staging, &files)).await?;
    Box::pin(environment::adopt_data(intake.journal, intake.files)).await?;
    Ok(paths)
}

/// Nobody waits for this, so a failure goes into the record and the work goes on.
pub(crate) async fn attach_queued(
    intake: Intake<'_>,
    job: JobId,
    files: Vec<PathBuf>,
) -> Result<()> {
    intake.checkpointer.make_safe().await?;
    if !intake.journal.commit(|commit| commit.dequeue(job))? {
        return Ok(());
    }
    match Box::pin(attach(intake, files)).await {
        Err(error @ Error::Store(_)) => Err(error),
        Err(error) => {
            intake.journal.note(format!("The files were not attached: {error}")).map(drop)
        }
        Ok(_) => Ok(()),
    }
}

pub(crate) async fn attach_text(intake: Intake<'_>, text: String) -> Result<String> {
    Ok(attach_contents(intake, vec![("pasted.txt", text.into_bytes())]).await?.concat())
}

pub(crate) async fn attach_sample(intake: Intake<'_>, sample: Sample) -> Result<()> {
    let workspace = intake.files.workspace()?;
    let mut missing = samples::files(sample);
    missing.retain(|(name, _)| !workspace.exists(&absolute(name)));
    if !missing.is_empty() {
        attach_contents(intake, missing).await?;
    }
    Ok(())
}

async fn attach_contents(
    intake: Intake<'_>,
    contents: Vec<(&'static str, Vec<u8>)>,
) -> Result<Vec<String>> {
    intake.checkpointer.make_safe().await?;
    let copy = move |staging: &Staging| {
        let save = |(name, content)| {
            let file = staging.scratch.join(name);
            fs::write(&file, content).map(|()| file).map_err(Error::io("save the text"))
        };
        stage_attachments(staging, &contents.into_iter().map(save).collect::<Result<Vec<_>>>()?)
    };
    bring_in(intake, COPYING_FILES, copy).await
}

/// Copies in what the import left out and `globs` match.
pub(crate) async fn include(intake: Intake<'_>, globs: Vec<String>) -> Result<Included> {
    if globs.is_empty() {
        return Ok(Included::default());
    }
    intake.checkpointer.make_safe().await?;
    let project = PathBuf::from(intake.files.project()?);
    let copy = move |staging: &Staging| stage_included(staging, &project, &globs);
    let (paths, reports) = bring_in(intake, COPYING_FILES, copy).await?;
    let left_out = reports.iter().filter_map(|report| report.left_out_in_words());
    Ok(Included {
        paths,
        remarks: left_out.map(|it| intake.journal.note(it)).collect::<Result<_>>()?,
    })
}
