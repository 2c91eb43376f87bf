//! Copying the person's files to a folder beside the workspace, from which they can move in at once.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use pidesk_history::Origin;
use pidesk_protocol::workspace::FileKind;
use pidesk_record::workspace::{ImportReport, WORKSPACE_ROOT};
use pidesk_workspace::{Cancel, OnProgress, Workspace, import};
use serde::{Deserialize, Serialize};

use crate::{Config, Error, Result, parts::Files};

/// What has been staged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Arrival {
    /// `names` are those at the top of the project.
    Project {
        origin: Box<Origin>,
        names: Vec<String>,
        report: Box<ImportReport>,
    },
    /// Paths in `/workspace`.
    Attached(Vec<String>),
    Included(Vec<String>),
}

/// With whatever else the caller wants to know of the copy.
pub(super) type Staged<T> = Result<(Arrival, T)>;

/// What a copy works with.
pub(super) struct Staging<'a> {
    pub session: &'a Files,
    /// What is put here goes to the same path in the workspace, unless something is there.
    pub files: PathBuf,
    /// For anything else that the copy needs meanwhile.
    pub scratch: PathBuf,
    pub progress: &'a OnProgress<'a>,
    pub cancel: &'a Cancel,
}

/// Returns the path as it is recorded.
pub(super) fn accept_as_project(config: &Config, project: &Path) -> Result<String> {
    let home = dunce::canonicalize(&config.home).map_err(Error::io("find the data folder"))?;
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

pub(super) fn stage_project(
    staging: &Staging,
    project: &Path,
    include: Vec<String>,
) -> Staged<(String, ImportReport)> {
    let Staging { session, files, progress, cancel, .. } = staging;
    let plan = import::plan(project, &include, cancel)?;
    let project = accept_as_project(&session.config, plan.project())?;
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

pub(super) fn stage_attachments(staging: &Staging, files: &[PathBuf]) -> Staged<Vec<String>> {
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

pub(super) fn stage_included(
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
