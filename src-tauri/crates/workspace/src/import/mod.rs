//! Copying a project in: [`plan`] measures, [`copy`] copies. Git itself is never run.

mod attach;
pub(crate) mod gather;
mod git;
mod git_config;
mod git_index;
mod matcher;
pub(crate) mod report;
mod selection;
pub(crate) mod transfer;
mod twins;

use std::{
    fs,
    path::{Path, PathBuf},
};

use pidesk_protocol::workspace::{FileKind, IgnoreRules, ImportPlan, ImportReport};

pub use self::matcher::IgnoreMatcher;
use self::{
    git::GitCopy,
    report::{leave_out, summarise},
    selection::Selection,
    transfer::{Transfer, check_import},
};
use crate::{
    Cancel, OnProgress,
    error::{At, Error, Result},
    files::open_host_folder,
};

/// A file, folder or link that an import copies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selected {
    /// Relative to the project.
    pub path: PathBuf,
    pub kind: FileKind,
    pub bytes: u64,
}

/// The commit that a project is on, if it is in a git repository.
pub fn source_commit(project: &Path) -> Option<String> {
    git::enclosing(project).and_then(|(_, repository)| repository.head())
}

#[derive(Debug)]
pub struct Plan {
    project: PathBuf,
    items: Vec<Selected>,
    repositories: Vec<GitCopy>,
    rules: IgnoreRules,
    summary: ImportPlan,
}

/// Finds what to copy. Ignored paths are left out unless git tracks them or a glob in `include`
/// matches them or a folder above them.
pub fn plan(project: &Path, include: &[String], cancel: &Cancel) -> Result<Plan> {
    let project = real_folder(project)?;
    let Selection { items, left_out, repositories, rules } =
        selection::select(&project, include, cancel)?;
    let source_commit = source_commit(&project);
    let repositories: Vec<_> = repositories
        .into_iter()
        .map(|(folder, repository)| repository.plan_copy(&folder, cancel))
        .collect::<Result<_>>()?;
    let mut summary = summarise(project.display().to_string(), &items, left_out);
    for file in repositories.iter().flat_map(GitCopy::items) {
        summary.files += u64::from(file.kind != FileKind::Folder);
        summary.bytes += file.bytes;
    }
    summary.source_commit = source_commit;
    Ok(Plan { project, items, repositories, rules, summary })
}

/// What an import of `project` would copy now, apart from `.git`, sorted by path.
pub fn select(project: &Path, include: &[String]) -> Result<Vec<Selected>> {
    Ok(selection::select(&real_folder(project)?, include, &Cancel::new())?.items)
}

/// The include glob that matches this project path and nothing else.
pub fn exact_glob(relative: &str) -> String {
    format!("/{}", globset::escape(relative.trim_matches('/')))
}

/// Copies into `destination`, which is created if need be. Nothing there is overwritten.
/// After an error or a cancellation it holds whole files only, but not all of them.
pub fn copy(
    plan: &Plan,
    destination: &Path,
    progress: &OnProgress<'_>,
    cancel: &Cancel,
) -> Result<ImportReport> {
    fs::create_dir_all(destination).at(destination.display())?;
    let into = open_host_folder(destination)?;
    twins::check(&plan.items, &into)?;
    let transfer = Transfer::new(&plan.summary, progress, cancel);
    let missed = transfer.copy_all(&open_host_folder(&plan.project)?, &into, &plan.items)?;
    let mut report = plan.summary.clone();
    leave_out(&mut report, missed);
    for repository in &plan.repositories {
        leave_out(&mut report, repository.copy(&into, &transfer)?);
    }
    Ok(transfer.finish(report))
}

impl Plan {
    /// The project's real path.
    pub fn project(&self) -> &Path {
        &self.project
    }

    pub fn summary(&self) -> &ImportPlan {
        &self.summary
    }

    pub fn ignore_rules(&self) -> &IgnoreRules {
        &self.rules
    }

    /// Refuses a copy that is over the limit, or that the destination's disk cannot hold.
    pub fn check_room(&self, destination: &Path, limit_bytes: u64) -> Result<()> {
        check_import(&self.summary.source, self.summary.bytes, destination, limit_bytes)
    }
}

fn real_folder(folder: &Path) -> Result<PathBuf> {
    let real = dunce::canonicalize(folder).at(folder.display())?;
    if real.is_dir() { Ok(real) } else { Err(Error::NotFolder(folder.display().to_string())) }
}
