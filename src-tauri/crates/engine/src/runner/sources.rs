//! Bringing the person's files in: a project and attachments.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use pidesk_history::{Origin, Source};
use pidesk_protocol::{
    entry::Body,
    session::SessionInfo,
    workspace::{ImportReport, WORKSPACE_ROOT},
};
use pidesk_workspace::{Cancel, OnProgress, Workspace, import};

use super::{Runner, activity::Showing};
use crate::{Client, Error, Result, blocking, files::remove_folder, session::Session};

impl Session {
    /// Copies a project in. `include` holds globs for ignored files that are wanted all the same.
    pub async fn import_project(
        self: &Arc<Self>,
        project: PathBuf,
        include: Vec<String>,
    ) -> Result<ImportReport> {
        let history = self.history()?;
        let mut runner = Runner::take_idle(self).await?;
        if let Some(project) = self.info()?.project {
            return Err(Error::refused(format!(
                "this session already has the project {project}; start a new session for another"
            )));
        }
        runner.stop_sandbox().await?;
        runner.wait_for_saving().await?;
        let showing = Showing::new(self, "Copying the project");
        let (session, reporter, cancel) = (self.clone(), showing.reporter(), runner.cancel.clone());
        let (project, report) = blocking(move || {
            let plan = import::plan(&project, &include, &cancel)?;
            session.check_outside_data_folder(plan.project())?;
            let (staging, workspace) = (session.layout.staging(), session.layout.workspace()?);
            remove_folder(&staging)?;
            fs::create_dir(&staging).map_err(Error::io("copy the project"))?;
            plan.check_room(&staging, session.settings()?.workspace.import_limit_bytes())?;
            let copied =
                import::copy(&plan, &staging, &|progress| reporter.progress(progress), &cancel)
                    .map_err(Error::from)
                    .and_then(|report| Ok((move_contents(&staging, &workspace)?, report)));
            remove_folder(&staging)?;
            let (names, report) = copied?;
            history.set_origin(Origin {
                project: plan.project().to_owned(),
                include,
                ignore: plan.ignore_rules().clone(),
            })?;
            if history.has_baseline()? {
                history.add_to_baseline(&names, Source::Project)?;
            }
            Ok((plan.project().to_string_lossy().into_owned(), report))
        })
        .await?;
        drop(showing);
        let body = Body::Import { project: project.clone(), report: Box::new(report.clone()) };
        let set_project = |info: &mut SessionInfo| info.project = Some(project.clone());
        if runner.state.has_baseline {
            runner.record_file_change(body, set_project).await?;
        } else {
            runner.record(|commit| {
                commit.update(set_project).and_then(|()| Ok([commit.append(body)?]))
            })?;
            // A command line that only makes the session should not wait for it: the next one will.
            if self.services.config.client != Client::Cli {
                runner.start_baseline();
            }
        }
        runner.adopt_project_environment(&project).await?;
        Ok(report)
    }

    /// Copies files into `/workspace`, and returns their paths there.
    pub async fn attach(self: &Arc<Self>, files: Vec<PathBuf>) -> Result<Vec<String>> {
        self.copy_in(files, Source::Attached, |workspace, file, progress, cancel| {
            Ok((vec![workspace.attach(file, progress, cancel)?], ImportReport::default()))
        })
        .await
    }

    pub(crate) async fn attach_text(self: &Arc<Self>, text: String) -> Result<String> {
        let folder =
            tempfile::tempdir_in(&self.layout.folder).map_err(Error::io("save the text"))?;
        let file = folder.path().join("pasted.txt");
        fs::write(&file, text).map_err(Error::io("save the text"))?;
        Ok(self.attach(vec![file]).await?.concat())
    }

    /// Copies in paths of the project that the import left out.
    pub async fn include(self: &Arc<Self>, paths: Vec<String>) -> Result<()> {
        let globs = paths.iter().map(|path| import::exact_glob(path)).collect();
        self.include_matching(globs).await.map(drop)
    }

    /// Copies in what the import left out and `globs` match, and returns the paths in `/workspace`.
    pub async fn include_matching(self: &Arc<Self>, globs: Vec<String>) -> Result<Vec<String>> {
        let project = PathBuf::from(
            self.info()?.project.ok_or_else(|| Error::refused("this session has no project"))?,
        );
        self.copy_in(globs, Source::Project, move |workspace, glob, progress, cancel| {
            let (paths, report) = workspace.include(&project, glob, progress, cancel)?;
            Ok((paths.iter().map(|path| format!("{WORKSPACE_ROOT}/{path}")).collect(), report))
        })
        .await
    }

    /// What was copied before a failure is recorded all the same.
    async fn copy_in<T: Send + 'static>(
        self: &Arc<Self>,
        items: Vec<T>,
        source: Source,
        copy: impl Fn(&Workspace, &T, &OnProgress, &Cancel) -> Result<(Vec<String>, ImportReport)>
        + Send
        + 'static,
    ) -> Result<Vec<String>> {
        let mut runner = Runner::take_idle(self).await?;
        runner.finish_saving().await?;
        let showing = Showing::new(self, "Copying files");
        let (workspace, history) = (self.workspace()?, self.history.clone());
        let (reporter, cancel) = (showing.reporter(), runner.cancel.clone());
        let (paths, reports, copied) = blocking(move || {
            let progress = move |progress| reporter.progress(progress);
            let (mut paths, mut reports) = (Vec::new(), Vec::new());
            let copied = items.iter().try_for_each(|item| {
                copy(&workspace, item, &progress, &cancel).map(|(new, report)| {
                    paths.extend(new);
                    reports.push(report);
                })
            });
            let relative: Vec<_> = paths
                .iter()
                .filter_map(|path| crate::tools::relative(path))
                .map(str::to_owned)
                .collect();
            if let Some(history) = history.filter(|_| !relative.is_empty()) {
                history.add_to_baseline(&relative, source)?;
            }
            Ok((paths, reports, copied))
        })
        .await?;
        self.layout.touch();
        if !paths.is_empty() {
            runner.record_file_change(Body::Attach { paths: paths.clone() }, |_| {}).await?;
        }
        reports.iter().try_for_each(|report| runner.note_left_out(report))?;
        copied.map(|()| paths)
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

    fn check_outside_data_folder(&self, project: &Path) -> Result<()> {
        let home = dunce::canonicalize(&self.services.config.home)
            .map_err(Error::io("find the data folder"))?;
        if home.starts_with(project) {
            return Err(Error::refused(format!(
                "{} holds PiDesk's data folder, with every other session in it; choose a folder further down, or move PIDESK_HOME",
                project.display()
            )));
        }
        Ok(())
    }
}

impl Runner {
    pub(super) fn note_left_out(&mut self, report: &ImportReport) -> Result<()> {
        report.left_out_in_words().map_or(Ok(()), |words| self.note(words))
    }
}

/// Moves a finished copy into the workspace, and returns the names that it moved.
fn move_contents(staging: &Path, workspace: &Path) -> Result<Vec<String>> {
    let failed = || Error::io("move the project into the workspace");
    let names: Vec<_> = fs::read_dir(staging)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
        .map_err(failed())?;
    if let Some(taken) = names.iter().find(|name| workspace.join(name).symlink_metadata().is_ok()) {
        return Err(Error::refused(format!(
            "the workspace already has {}; open the project in a new session",
            taken.display()
        )));
    }
    names
        .iter()
        .try_for_each(|name| fs::rename(staging.join(name), workspace.join(name)))
        .map_err(failed())?;
    Ok(names.iter().map(|name| name.to_string_lossy().into_owned()).collect())
}
