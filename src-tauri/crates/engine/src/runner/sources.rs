//! Bringing the person's files in: a project and attachments.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use pidesk_history::Origin;
use pidesk_protocol::{
    entry::Body,
    workspace::{FileKind, ImportReport, WORKSPACE_ROOT},
};
use pidesk_workspace::{Workspace, import};

use super::{
    Runner,
    arrival::{Arrival, Staged, Staging},
};
use crate::{Error, Result, session::Session};

const COPYING_FILES: &str = "Copying files";

impl Session {
    /// Copies a project in. `include` holds globs for ignored files that are wanted all the same.
    pub async fn import_project(
        self: &Arc<Self>,
        project: PathBuf,
        include: Vec<String>,
    ) -> Result<ImportReport> {
        self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        if let Some(project) = self.info()?.project {
            return Err(Error::refused(format!(
                "this session already has the project {project}; start a new session for another"
            )));
        }
        runner.stop_sandbox().await?;
        runner.wait_for_saving().await?;
        let copy = move |staging: &Staging| stage_project(staging, &project, include);
        let (project, report) = runner.bring_in("Copying the project", copy).await?;
        runner.adopt_project_environment(&project).await?;
        Ok(report)
    }

    /// Copies files into `/workspace`, and returns their paths there.
    pub async fn attach(self: &Arc<Self>, files: Vec<PathBuf>) -> Result<Vec<String>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let copy = move |staging: &Staging| stage_attachments(staging, &files);
        self.ready_for_files().await?.bring_in(COPYING_FILES, copy).await
    }

    pub(crate) async fn attach_text(self: &Arc<Self>, text: String) -> Result<String> {
        let copy = move |staging: &Staging| {
            let file = staging.scratch.join("pasted.txt");
            fs::write(&file, text).map_err(Error::io("save the text"))?;
            stage_attachments(staging, &[file])
        };
        Ok(self.ready_for_files().await?.bring_in(COPYING_FILES, copy).await?.concat())
    }

    /// Copies in paths of the project that the import left out.
    pub async fn include(self: &Arc<Self>, paths: Vec<String>) -> Result<()> {
        let globs = paths.iter().map(|path| import::exact_glob(path)).collect();
        self.include_matching(globs).await.map(drop)
    }

    /// Copies in what the import left out and `globs` match, and returns the paths in `/workspace`.
    pub async fn include_matching(self: &Arc<Self>, globs: Vec<String>) -> Result<Vec<String>> {
        if globs.is_empty() {
            return Ok(Vec::new());
        }
        let mut runner = self.ready_for_files().await?;
        let project = PathBuf::from(self.project()?);
        let copy = move |staging: &Staging| stage_included(staging, &project, &globs);
        let (paths, reports) = runner.bring_in(COPYING_FILES, copy).await?;
        reports.iter().try_for_each(|report| runner.note_left_out(report))?;
        Ok(paths)
    }

    async fn ready_for_files(self: &Arc<Self>) -> Result<Runner> {
        let mut runner = Runner::take_idle(self).await?;
        runner.finish_saving().await?;
        Ok(runner)
    }

    /// Wipes an ephemeral session's files. The transcript stays.
    pub(crate) async fn wipe(self: &Arc<Self>) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        runner.drop_sandbox().await;
        if self.layout.wipe()? {
            let text = "This session is ephemeral and was left idle, so everything in /workspace was wiped.".to_owned();
            runner.append(Body::Note { text, for_model: true })?;
        }
        Ok(())
    }

    /// The project's folder, provided that it is still the one that was copied.
    pub(super) fn project(&self) -> Result<String> {
        let project =
            self.info()?.project.ok_or_else(|| Error::refused("this session has no project"))?;
        self.history()?.check_project()?;
        Ok(project)
    }

    /// Returns the path as it is recorded.
    pub(super) fn accept_as_project(&self, project: &Path) -> Result<String> {
        let home = dunce::canonicalize(&self.services.config.home)
            .map_err(Error::io("find the data folder"))?;
        if home.starts_with(project) {
            return Err(Error::refused(format!(
                "{} holds PiDesk's data folder, with every other session in it; choose a folder further down, or move PIDESK_HOME",
                project.display()
            )));
        }
        project.to_str().map(str::to_owned).ok_or_else(|| {
            Error::refused(format!(
                "the path {} is not valid UTF-8; rename the folder whose name is not",
                project.display()
            ))
        })
    }
}

impl Runner {
    pub(super) fn note_left_out(&mut self, report: &ImportReport) -> Result<()> {
        report.left_out_in_words().map_or(Ok(()), |words| self.note(words))
    }
}

fn stage_project(
    staging: &Staging,
    project: &Path,
    include: Vec<String>,
) -> Staged<(String, ImportReport)> {
    let Staging { session, files, progress, cancel, .. } = staging;
    let plan = import::plan(project, &include, cancel)?;
    let project = session.accept_as_project(plan.project())?;
    plan.check_room(files, session.settings()?.workspace.import_limit_bytes())?;
    let report = import::copy(&plan, files, progress, cancel)?;
    let names = free_names(staging, "open the project in a new session")?;
    let origin =
        Origin { project: plan.project().to_owned(), include, ignore: plan.ignore_rules().clone() };
    let arrival = Arrival::Project {
        origin: Box::new(origin),
        names: names.iter().map(|name| pidesk_workspace::show_name(name)).collect(),
        report: Box::new(report.clone()),
    };
    Ok((arrival, (project, report)))
}

fn stage_attachments(staging: &Staging, files: &[PathBuf]) -> Staged<Vec<String>> {
    let failed = || Error::io("copy the files");
    // An empty file stands in for each name that is taken, so that a copy gets a number.
    let taken = names_in(&staging.session.layout.workspace()?)?;
    let stand_ins: Vec<_> = taken.iter().map(|name| staging.files.join(name)).collect();
    stand_ins.iter().try_for_each(|path| fs::write(path, "")).map_err(failed())?;
    let staged = staged_workspace(staging)?;
    let attach = |file: &PathBuf| Ok(staged.attach(file, staging.progress, staging.cancel)?);
    let paths: Vec<_> = files.iter().map(attach).collect::<Result<_>>()?;
    stand_ins.iter().try_for_each(fs::remove_file).map_err(failed())?;
    free_names(staging, "attach the file again")?;
    Ok((Arrival::Attached(paths.clone()), paths))
}

fn stage_included(
    staging: &Staging,
    project: &Path,
    globs: &[String],
) -> Staged<(Vec<String>, Vec<ImportReport>)> {
    let (staged, workspace) = (staged_workspace(staging)?, staging.session.workspace()?);
    let is_free = |path: &String| match workspace.locate(path) {
        Ok((_, None)) => true,
        Ok((_, Some(FileKind::Folder))) => {
            matches!(staged.locate(path), Ok((_, Some(FileKind::Folder))))
        }
        _ => false,
    };
    let (mut paths, mut reports) = (Vec::new(), Vec::new());
    for glob in globs {
        let (matches, report) = staged.include(project, glob, staging.progress, staging.cancel)?;
        let before = paths.len();
        paths.extend(matches.iter().map(|path| format!("{WORKSPACE_ROOT}/{path}")).filter(is_free));
        if let Some(taken) = matches.first().filter(|_| paths.len() == before) {
            return Err(Error::refused(format!("the workspace already has {taken}")));
        }
        reports.push(report);
    }
    Ok((Arrival::Included(paths.clone()), (paths, reports)))
}

fn staged_workspace(staging: &Staging) -> Result<Workspace> {
    Ok(Workspace::open(&staging.files, &[], &staging.session.settings()?.workspace)?)
}

/// The names at the top of what is staged, none of which the workspace may have.
fn free_names(staging: &Staging, remedy: &str) -> Result<Vec<OsString>> {
    let (names, workspace) = (names_in(&staging.files)?, staging.session.layout.workspace()?);
    match names.iter().find(|name| workspace.join(name).symlink_metadata().is_ok()) {
        Some(taken) => {
            Err(Error::refused(format!("the workspace already has {}; {remedy}", taken.display())))
        }
        None => Ok(names),
    }
}

fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
        .map_err(Error::io(format!("read {}", folder.display())))
}
