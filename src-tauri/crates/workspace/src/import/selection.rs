//! Which of a project's paths an import copies.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    slice,
    sync::{Arc, OnceLock},
};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use pidesk_confined::{Entry, Kind, Visitor, open_regular, read_up_to};
use pidesk_record::workspace::{IgnoreFolder, IgnoreRules, IgnoreSyntax, LeftOut, LeftOutReason};

use super::{
    Selected,
    gather::Gathered,
    git::{self, Repository, Tracked},
    report,
};
use crate::{
    Cancel, database,
    error::{At, Error, Result},
    files::{open_host_folder, walk_until_cancelled},
    names::{PathGlob, show_path},
    rules::{GIT, GITIGNORE, Rules, patterns_in},
};

/// Far above any project, so that choosing a whole disk fails early.
const MAX_PATHS: usize = 2_000_000;
/// Git's own limit.
const MAX_GITIGNORE_BYTES: u64 = 100 * 1024 * 1024;
/// A name that no file has, so only a pattern for every name, such as `*`, matches it.
const UNNAMED: &str = "\0\0";
const SHARED_MEMORY: &[u8] = database::SHARED_MEMORY_SUFFIX.as_bytes();

pub(super) struct Selection {
    pub items: Vec<Selected>,
    pub left_out: Vec<LeftOut>,
    /// By the project folder that is their top.
    pub repositories: HashMap<PathBuf, Repository>,
    pub rules: IgnoreRules,
}

pub(super) fn select(project: &Path, include: &[String], cancel: &Cancel) -> Result<Selection> {
    if git::is_git_folder(project) {
        let project = project.display();
        return Err(Error::Invalid(format!(
            "{project} is git's own folder, which can hold credentials. Choose a checkout of it"
        )));
    }
    let mut selector = Selector {
        project,
        prefix: PathBuf::new(),
        include: include.iter().map(|glob| PathGlob::new(glob, false)).collect::<Result<_>>()?,
        gathered: Gathered::default(),
        found: Mutex::default(),
        failure: OnceLock::new(),
    };
    let scope = selector.scope_from_above()?;
    walk_until_cancelled(&open_host_folder(project)?, &selector.prefix, scope, &selector, cancel)?;
    if let Some(error) = selector.failure.take() {
        return Err(error);
    }
    if selector.is_done() {
        let project = project.display();
        return Err(Error::Invalid(format!(
            "{project} holds over {MAX_PATHS} files. Mount it read-only instead"
        )));
    }

    let Found { repositories, mut folders, mut kept, git_folders } = selector.found.into_inner();
    // A repository can lead to a git folder that the walk has already entered, as tracked.
    let is_in_git = |path: &Path| git_folders.iter().any(|folder| path.starts_with(folder));
    kept.retain(|path| !is_in_git(path));
    let above_kept: BTreeSet<_> = kept.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in above_kept.into_iter().filter(|path| path.parent().is_some()) {
        selector.gathered.add(folder, Kind::Folder, 0);
    }
    let (mut items, mut left_out) = selector.gathered.finish();
    items.retain(|item| !is_in_git(&item.path));
    left_out.retain(|it| !is_in_git(it.path.as_ref()));
    let is_outermost = |folder: &&PathBuf| !folder.parent().is_some_and(is_in_git);
    let git_folders: Vec<_> = git_folders.iter().filter(is_outermost).collect();
    for folder in &git_folders {
        left_out.push(report::left_out(folder, Kind::Folder, LeftOutReason::GitFolder));
    }
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    let kept = kept.iter().map(|path| show_path(path)).collect();
    let git_folders = git_folders.into_iter().map(|path| show_path(path)).collect();
    let rules = IgnoreRules { prefix: show_path(&selector.prefix), folders, kept, git_folders };
    Ok(Selection { items, left_out, repositories, rules })
}

struct Selector<'a> {
    project: &'a Path,
    /// Where the project lies in the repository around it. The walk's paths start with it.
    prefix: PathBuf,
    include: Vec<PathGlob>,
    gathered: Gathered,
    found: Mutex<Found>,
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Found {
    repositories: HashMap<PathBuf, Repository>,
    folders: Vec<IgnoreFolder>,
    kept: BTreeSet<PathBuf>,
    /// Those with another name than `.git`, relative to the project.
    git_folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Default)]
struct Scope {
    rules: Rules,
    syntax: IgnoreSyntax,
    tracked: Arc<Tracked>,
    /// The ignored folder that the walk entered, in search of tracked or included files.
    ignored_folder: Option<Arc<Path>>,
    is_included: bool,
}

impl Scope {
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.ignored_folder.is_some() || self.rules.ignores(path, is_folder)
    }
}

impl Selector<'_> {
    /// A project inside a repository obeys the rules of the folders above it. If these ignore the
    /// project itself, as a home folder kept in git does, those that would empty it are dropped.
    fn scope_from_above(&mut self) -> Result<Scope> {
        let Some(top) = git::enclosing_top(self.project).filter(|top| *top != self.project) else {
            return Ok(Scope::default());
        };
        let repository = Repository::open(top)?;
        let (syntax, mut patterns) = (repository.syntax(), repository.excluded_patterns()?);
        let (mut above, mut rules, mut is_ignored) = (Vec::new(), Rules::default(), false);
        for name in self.project.iter().skip(top.iter().count()) {
            let folder = self.prefix.clone();
            patterns.extend(read_gitignore(&open_host_folder(&top.join(&folder))?, &folder)?);
            rules = rules.inside_as(syntax, &folder, &patterns, false);
            above.push((folder, std::mem::take(&mut patterns)));
            self.prefix.push(name);
            is_ignored |= rules.ignores(&self.prefix, true);
        }
        let (mut scope, anything) = (Scope::default(), self.prefix.join(UNNAMED));
        for (folder, mut patterns) in above {
            let alone = |it: &[String]| Rules::default().inside_as(syntax, &folder, it, false);
            if is_ignored {
                patterns.retain(|it| !alone(slice::from_ref(it)).ignores(&anything, true));
            }
            let repository = folder.parent().is_none().then_some(&repository);
            scope = self.capture(scope, &folder, patterns, repository);
        }
        Ok(scope)
    }

    fn scope_inside(
        &self,
        scope: Scope,
        dir: &Dir,
        path: &Path,
        entries: &[Entry],
    ) -> Result<Scope> {
        let holds = |name: &str| entries.iter().any(|entry| entry.name == name);
        let folder = self.in_project(path);
        let top = self.project.join(folder);
        let is_repository = holds(GIT) && git::is_top(&top);
        let repository = is_repository.then(|| Repository::open(&top)).transpose()?;
        let mut patterns = match &repository {
            Some(repository) => repository.excluded_patterns()?,
            None if path.parent().is_none() => git::personal_patterns(self.project)?,
            None => Vec::new(),
        };
        if holds(GITIGNORE) {
            patterns.extend(read_gitignore(dir, path)?);
        }
        let scope = self.capture(scope, path, patterns, repository.as_ref());
        if let Some(repository) = repository {
            self.found.lock().repositories.insert(folder.into(), repository);
        } else if holds(GIT) {
            self.gathered.leave_out(&folder.join(GIT), Kind::Folder, LeftOutReason::Unreadable);
        }
        Ok(scope)
    }

    /// Adds a folder's patterns to the scope, and keeps them for [`IgnoreRules`].
    fn capture(
        &self,
        mut scope: Scope,
        folder: &Path,
        patterns: Vec<String>,
        repository: Option<&Repository>,
    ) -> Scope {
        if let Some(repository) = repository {
            scope.tracked = Arc::new(repository.tracked(folder));
            scope.syntax = repository.syntax();
            self.found.lock().git_folders.extend(repository.git_folders_in(self.project));
        }
        let (is_repository, syntax) = (repository.is_some(), scope.syntax);
        scope.rules = scope.rules.inside_as(syntax, folder, &patterns, is_repository);
        if is_repository || !patterns.is_empty() {
            let path = show_path(folder);
            self.found.lock().folders.push(IgnoreFolder { path, patterns, is_repository, syntax });
        }
        scope
    }

    fn in_project<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.prefix).unwrap_or(path)
    }
}

impl Visitor for Selector<'_> {
    type Scope = Scope;

    fn enter(&self, scope: Scope, dir: &Dir, path: &Path, entries: &[Entry]) -> Scope {
        if scope.ignored_folder.is_some() {
            return scope;
        }
        self.scope_inside(scope, dir, path, entries).unwrap_or_else(|error| {
            let _ = self.failure.set(error);
            Scope::default()
        })
    }

    fn visit(&self, scope: &Scope, dir: &Dir, full: &Path, entry: &Entry) -> Option<Scope> {
        if entry.name == GIT {
            return None;
        }
        let path = self.in_project(full);
        let is_folder = entry.kind == Kind::Folder;
        // One that is tracked, such as a test's fixture, is part of the project.
        if is_folder
            && !scope.tracked.has_any_below(full)
            && git::is_git_folder(&self.project.join(path))
        {
            self.found.lock().git_folders.insert(path.into());
            return None;
        }
        let owner = database::owner(dir, entry.name.as_ref()).filter(|_| !is_folder);
        if owner.is_some() && entry.name.as_encoded_bytes().ends_with(SHARED_MEMORY) {
            return None;
        }
        // A journal goes or stays with its database.
        let owner = owner.map(|name| full.with_file_name(name));
        let judged = owner.as_deref().unwrap_or(full);
        let is_included = scope.is_included
            || self.include.iter().any(|glob| glob.matches(self.in_project(judged)));
        let is_ignored = scope.ignores(judged, is_folder);
        if !is_ignored || is_included || scope.tracked.contains(judged) {
            if is_ignored || (owner.is_some() && scope.ignores(full, false)) {
                self.found.lock().kept.insert(path.into());
            }
            self.gathered.take(dir, path, entry);
            return is_folder.then(|| Scope { ignored_folder: None, is_included, ..scope.clone() });
        }
        let may_hold_wanted = scope.tracked.has_any_below(full)
            || self.include.iter().any(|glob| glob.may_match_below(path));
        if is_folder && may_hold_wanted {
            let ignored_folder = scope.ignored_folder.clone().or_else(|| Some(path.into()));
            return Some(Scope { ignored_folder, ..scope.clone() });
        }
        match &scope.ignored_folder {
            Some(folder) => self.gathered.leave_out(folder, Kind::Folder, LeftOutReason::Ignored),
            None => self.gathered.leave_out(path, entry.kind, LeftOutReason::Ignored),
        }
        None
    }

    fn unreadable(&self, _: Self::Scope, folder: &Path) {
        self.gathered.leave_out(self.in_project(folder), Kind::Folder, LeftOutReason::Unreadable);
    }

    fn is_done(&self) -> bool {
        self.gathered.count() > MAX_PATHS || self.failure.get().is_some()
    }
}

/// Like git, it reads none that is a link. One that cannot be read is an error, since what it
/// names would be copied.
fn read_gitignore(dir: &Dir, folder: &Path) -> Result<Vec<String>> {
    if !dir.symlink_metadata(GITIGNORE).is_ok_and(|found| found.is_file()) {
        return Ok(Vec::new());
    }
    let bytes = open_regular(dir, GITIGNORE)
        .and_then(|(file, metadata)| read_up_to(&file, &metadata, MAX_GITIGNORE_BYTES));
    Ok(patterns_in(&bytes.at(show_path(&folder.join(GITIGNORE)))?))
}
