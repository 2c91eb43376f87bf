//! Which of a project's paths an import copies.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use pidesk_protocol::workspace::{FileKind, IgnoreFolder, IgnoreRules, LeftOut, LeftOutReason};

use super::{
    Selected,
    gather::Gathered,
    git::{self, Repository},
    git_index::Tracked,
};
use crate::{
    Cancel, database,
    error::{Error, Result},
    files::open_host_folder,
    names::{PathGlob, show_path},
    rules::{GIT, GITIGNORE, Rules, read_patterns},
    walk::{Entry, Visitor, walk},
};

/// Far above any project, so that choosing a whole disk fails early.
const MAX_PATHS: usize = 2_000_000;
const SHARED_MEMORY: &[u8] = database::SHARED_MEMORY_SUFFIX.as_bytes();

pub(super) struct Selection {
    pub items: Vec<Selected>,
    pub left_out: Vec<LeftOut>,
    /// Each with the project folder that it belongs to.
    pub repositories: Vec<(PathBuf, Repository)>,
    pub rules: IgnoreRules,
}

pub(super) fn select(project: &Path, include: &[String], cancel: &Cancel) -> Result<Selection> {
    let mut selector = Selector {
        project,
        prefix: PathBuf::new(),
        include: include.iter().map(|glob| PathGlob::new(glob, false)).collect::<Result<_>>()?,
        personal_patterns: git::personal_patterns(),
        gathered: Gathered::default(),
        found: Mutex::default(),
    };
    let scope = selector.scope_from_above().unwrap_or_default();
    walk(&open_host_folder(project)?, &selector.prefix, scope, &selector, cancel)?;
    if selector.is_done() {
        let project = project.display();
        return Err(Error::Invalid(format!(
            "{project} holds over {MAX_PATHS} files. Mount it read-only instead"
        )));
    }

    let Found { repositories, mut folders, kept } = selector.found.into_inner();
    let above_kept: BTreeSet<_> = kept.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in above_kept.into_iter().filter(|path| path.parent().is_some()) {
        selector.gathered.add(folder, FileKind::Folder, 0);
    }
    let (items, left_out) = selector.gathered.finish();
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    let kept = kept.iter().map(|path| show_path(path)).collect();
    let rules = IgnoreRules { prefix: show_path(&selector.prefix), folders, kept };
    Ok(Selection { items, left_out, repositories, rules })
}

struct Selector<'a> {
    project: &'a Path,
    /// Where the project lies in the repository around it. The walk's paths start with it.
    prefix: PathBuf,
    include: Vec<PathGlob>,
    personal_patterns: Vec<String>,
    gathered: Gathered,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    repositories: Vec<(PathBuf, Repository)>,
    folders: Vec<IgnoreFolder>,
    kept: BTreeSet<PathBuf>,
}

#[derive(Clone, Default)]
struct Scope {
    rules: Rules,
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
    /// A project inside a repository obeys the rules of the folders above it, unless these ignore
    /// the project itself, as a home folder kept in git does.
    fn scope_from_above(&mut self) -> Option<Scope> {
        let (top, repository) = git::enclosing(self.project.parent()?)?;
        let prefix = self.project.strip_prefix(top).ok()?;
        let (mut scope, mut folder) = (Scope::default(), PathBuf::new());
        for name in prefix {
            let dir = open_host_folder(&top.join(&folder)).ok()?;
            let repository = folder.parent().is_none().then_some(&repository);
            scope = self.capture(scope, &folder, read_patterns(&dir, GITIGNORE), repository);
            folder.push(name);
            if scope.rules.ignores(&folder, true) {
                self.found = Mutex::default();
                return None;
            }
        }
        self.prefix = folder;
        Some(scope)
    }

    /// Adds a folder's own patterns to the scope, and keeps them for [`IgnoreRules`].
    fn capture(
        &self,
        mut scope: Scope,
        folder: &Path,
        own: Vec<String>,
        repository: Option<&Repository>,
    ) -> Scope {
        let is_repository = repository.is_some();
        let mut patterns = Vec::new();
        if is_repository || folder.parent().is_none() {
            patterns.clone_from(&self.personal_patterns);
        }
        if let Some(repository) = repository {
            patterns.extend(repository.excluded_patterns());
            scope.tracked = Arc::new(repository.tracked(folder));
        }
        patterns.extend(own);
        scope.rules = scope.rules.inside(folder, &patterns, is_repository);
        if is_repository || !patterns.is_empty() {
            let captured = IgnoreFolder { path: show_path(folder), patterns, is_repository };
            self.found.lock().folders.push(captured);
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
        let holds = |name: &str| entries.iter().any(|entry| entry.name == name);
        let folder = self.in_project(path);
        let repository = holds(GIT).then(|| Repository::at(&self.project.join(folder))).flatten();
        let own = if holds(GITIGNORE) { read_patterns(dir, GITIGNORE) } else { Vec::new() };
        let scope = self.capture(scope, path, own, repository.as_ref());
        if let Some(repository) = repository {
            self.found.lock().repositories.push((folder.into(), repository));
        } else if holds(GIT) {
            self.gathered.leave_out(&folder.join(GIT), FileKind::Folder, LeftOutReason::Unreadable);
        }
        scope
    }

    fn visit(&self, scope: &Scope, dir: &Dir, full: &Path, entry: &Entry) -> Option<Scope> {
        if entry.name == GIT {
            return None;
        }
        let path = self.in_project(full);
        let is_folder = entry.kind == FileKind::Folder;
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
            Some(folder) => {
                self.gathered.leave_out(folder, FileKind::Folder, LeftOutReason::Ignored)
            }
            None => self.gathered.leave_out(path, entry.kind, LeftOutReason::Ignored),
        }
        None
    }

    fn unreadable(&self, folder: &Path) {
        self.gathered.leave_out(
            self.in_project(folder),
            FileKind::Folder,
            LeftOutReason::Unreadable,
        );
    }

    fn is_done(&self) -> bool {
        self.gathered.count() > MAX_PATHS
    }
}
