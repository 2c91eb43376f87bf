//! The person's folder, known by more than its path.

use std::{
    io,
    path::{Path, PathBuf},
};

use pidesk_workspace::FolderIdentity;
use walkdir::WalkDir;

use crate::{
    History, HistoryError,
    baseline::Baseline,
    error::Result,
    names,
    node::{Node, alike, leaf},
    path::RelPath,
    state::{Origin, State},
    tree::Tree,
};

pub(crate) struct ProjectFolder {
    pub tree: Tree,
    path: PathBuf,
}

impl History {
    /// Fails unless the project's path still leads to the project.
    pub fn check_project(&self) -> Result<()> {
        self.open_project(&mut *self.state()?).map(drop)
    }

    /// Takes the person's word that `folder` is the project now, unless it is plainly another.
    pub fn relocate(&self, folder: &Path) -> Result<()> {
        let mut state = self.state()?;
        let (known, layer) = (state.project()?, state.layer);
        let origin = Origin { project: folder.to_owned(), ..known.origin.clone() };
        let found = ProjectFolder::open(&origin)?;
        let is_plausible = folder == known.origin.project
            || found.identity().ok() == known.identity
            || found.resembles(&*state.baseline(&self.db, layer)?);
        drop(state);
        if is_plausible {
            self.set_origin(origin)
        } else {
            Err(HistoryError::NotTheProject(found.path))
        }
    }

    pub(crate) fn open_project(&self, state: &mut State) -> Result<ProjectFolder> {
        let known = state.project()?;
        let folder = ProjectFolder::open(&known.origin)?;
        let is_the_project = match &known.identity {
            Some(identity) => folder.identity().is_ok_and(|found| found == *identity),
            // Formats 1 and 2 stored no identity.
            None => folder.resembles(&*state.baseline(&self.db, state.layer)?),
        };
        if is_the_project { Ok(folder) } else { Err(HistoryError::ProjectReplaced(folder.path)) }
    }
}

impl ProjectFolder {
    pub fn identity(&self) -> io::Result<FolderIdentity> {
        Ok(FolderIdentity::of(&self.tree.root().try_clone()?.into_std_file().metadata()?))
    }

    /// Whatever folder has the path.
    pub fn open(origin: &Origin) -> Result<Self> {
        match Tree::open(&origin.project) {
            Ok(tree) => Ok(Self { tree, path: origin.project.clone() }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(HistoryError::ProjectGone(origin.project.clone()))
            }
            Err(cause) => Err(unreadable(origin, cause)),
        }
    }

    /// Whether at least half of the project's files are there.
    fn resembles(&self, baseline: &Baseline) -> bool {
        let originals = baseline.iter().filter(|(path, _)| baseline.original(path).is_some());
        let (there, missing): (Vec<_>, Vec<_>) = originals
            .filter(|(path, _)| !names::is_in_git(path.bytes()))
            .partition(|(path, _)| self.tree.metadata(path).is_some());
        there.len() >= missing.len()
    }

    pub fn full_path(&self, path: &RelPath) -> PathBuf {
        self.path.join(path.to_path().components().collect::<PathBuf>())
    }

    /// What is spelled otherwise is not there: a change of case must not pass for a file that is
    /// there twice.
    pub fn inspect(&self, path: &RelPath) -> io::Result<Option<Node>> {
        if self.tree.is_alias(path) { Ok(None) } else { self.tree.inspect(path) }
    }

    /// Whether the file at `path` is `node`. A folder counts as no file.
    pub fn holds(&self, path: &RelPath, node: Option<&Node>) -> bool {
        self.inspect(path).is_ok_and(|found| alike(leaf(found.as_ref()), node))
    }

    pub fn has_folder(&self, path: &RelPath) -> bool {
        self.tree.metadata(path).is_some_and(|found| found.is_dir()) && !self.tree.is_alias(path)
    }

    pub fn everything_in(&self, folder: &RelPath) -> impl Iterator<Item = RelPath> {
        let found = WalkDir::new(self.full_path(folder)).min_depth(1).into_iter().flatten();
        found.filter_map(|it| it.path().strip_prefix(&self.path).map(RelPath::from_relative).ok())
    }

    /// Whether a folder, or a name in another letter case, stands where a new file is to go.
    pub fn is_blocked(&self, path: &RelPath) -> bool {
        self.tree.is_alias(path) || self.has_folder(path)
    }
}

pub(crate) fn unreadable(origin: &Origin, cause: impl ToString) -> HistoryError {
    HistoryError::ProjectUnreadable { path: origin.project.clone(), cause: cause.to_string() }
}
