//! Copying a project in: [`plan`] measures, [`copy`] copies.

pub(crate) mod attach;
pub(crate) mod gather;
mod git;
pub(crate) mod items;
mod matcher;
pub(crate) mod report;
mod selected;
mod selection;
pub(crate) mod transfer;
mod twins;

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use pidesk_confined::Kind;
use pidesk_record::workspace::{IgnoreRules, ImportPlan, ImportReport};

pub use self::{
    git::{ATTRIBUTES_FILE, AttributeFiles, BranchDraft, Committed, GitFile, PersonsGit, Tracking},
    matcher::IgnoreMatcher,
    report::looks_secret,
    selected::Selected,
};
use self::{
    git::{GitCopy, Refresh, Repository},
    items::copy_all,
    report::{leave_out, summarise},
    selection::Selection,
    transfer::{Transfer, check_import},
};
use crate::{
    Cancel, OnProgress,
    error::{At, Result},
    files::{open_host_folder, real_folder},
};

/// The commit that a project is on, if it is in a git repository.
pub fn source_commit(project: &Path) -> Option<String> {
    git::head(git::enclosing_top(project)?)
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
    let repositories = plan_repositories(&repositories, &items, cancel)?;
    let mut summary = summarise(project.display().to_string(), &items, left_out);
    let nothing = HashSet::new();
    for bytes in repositories.iter().flat_map(|git| git.sizes_beyond(&nothing)) {
        summary.files += 1;
        summary.bytes += bytes;
    }
    summary.source_commit = source_commit;
    Ok(Plan { project, items, repositories, rules, summary })
}

fn plan_repositories(
    repositories: &HashMap<PathBuf, Repository>,
    items: &[Selected],
    cancel: &Cancel,
) -> Result<Vec<GitCopy>> {
    let mut files: HashMap<&Path, Vec<&Path>> = HashMap::new();
    for Selected { path, .. } in items.iter().filter(|item| item.kind == Kind::File) {
        if let Some(top) = path.ancestors().find(|top| repositories.contains_key(*top)) {
            files.entry(top).or_default().extend(path.strip_prefix(top));
        }
    }
    let plan = |(top, repository): (&PathBuf, _)| {
        GitCopy::plan(repository, top, &files.remove(top.as_path()).unwrap_or_default(), cancel)
    };
    repositories.iter().map(plan).collect()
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
    let missed = copy_all(&transfer, &open_host_folder(&plan.project)?, &into, &plan.items)?;
    let mut report = plan.summary.clone();
    leave_out(&mut report, missed);
    for repository in &plan.repositories {
        leave_out(&mut report, repository.copy(&into, &transfer)?);
    }
    Ok(transfer.finish(report))
}

/// Brings each `.git` in `workspace` up to date with the project's, and says what changed. The
/// sandbox must be stopped. `staging` is an empty folder on the same disk. After an error the
/// workspace has to be put back.
pub fn refresh_git(
    project: &Path,
    workspace: &Path,
    staging: &Path,
    has_newer_files: bool,
    cancel: &Cancel,
) -> Result<Vec<String>> {
    let Selection { items, repositories, .. } =
        selection::select(&real_folder(project)?, &[], cancel)?;
    let copies = plan_repositories(&repositories, &items, cancel)?;
    let transfer = &Transfer::new(&ImportPlan::default(), &|_| {}, cancel);
    let workspace = &open_host_folder(workspace)?;
    let refresh = Refresh { workspace, staging, has_newer_files, transfer, cancel };
    let news = copies.iter().map(|copy| refresh.run(&repositories[&copy.folder], copy));
    let mut news: Vec<_> = news.filter_map(Result::transpose).collect::<Result<_>>()?;
    news.sort();
    Ok(news)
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
