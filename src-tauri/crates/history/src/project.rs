//! The person's folder, known by more than its path.

use std::{
    io,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use pidesk_confined::{FolderIdentity, RelPath, Tree};

use crate::{
    HistoryError,
    baseline::Baseline,
    disk::inspect,
    error::Result,
    names,
    node::{Node, alike, leaf},
    state::{Origin, Project, State},
};

pub(crate) struct ProjectFolder {
    pub tree: Tree,
    path: PathBuf,
}

pub(crate) fn set_origin(state: &mut State, origin: Origin) -> Result<()> {
    let identity =
        ProjectFolder::open(&origin)?.identity().map_err(|cause| unreadable(&origin, cause))?;
    state.set_project(Project::new(origin, identity))
}

pub(crate) fn relocate(state: &mut State, folder: &Path) -> Result<()> {
    let (known, layer) = (state.project()?, state.layer);
    let origin = Origin { project: folder.to_owned(), ..known.origin.clone() };
    let found = ProjectFolder::open(&origin)?;
    let is_plausible = folder == known.origin.project
        || found.identity().ok() == known.identity
        || found.resembles(&*state.baseline(layer)?);
    if is_plausible {
        set_origin(state, origin)
    } else {
        Err(HistoryError::NotTheProject(found.path))
    }
}

/// Fails unless the project's path still leads to the project.
pub(crate) fn open(state: &mut State) -> Result<ProjectFolder> {
    let known = state.project()?;
    let folder = ProjectFolder::open(&known.origin)?;
    let is_the_project = match &known.identity {
        Some(identity) => folder.identity().is_ok_and(|found| found == *identity),
        // Formats 1 and 2 stored no identity.
        None => folder.resembles(&*state.baseline(state.layer)?),
    };
    if is_the_project { Ok(folder) } else { Err(HistoryError::ProjectReplaced(folder.path)) }
}

impl ProjectFolder {
    fn identity(&self) -> io::Result<FolderIdentity> {
        FolderIdentity::of(self.tree.root())
    }

    /// Whatever folder has the path.
    fn open(origin: &Origin) -> Result<Self> {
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
        if self.tree.is_alias(path) { Ok(None) } else { inspect(&self.tree, path) }
    }

    /// Whether the file at `path` is `node`. A folder counts as no file.
    pub fn holds(&self, path: &RelPath, node: Option<&Node>) -> bool {
        self.inspect(path).is_ok_and(|found| alike(leaf(found.as_ref()), node))
    }

    pub fn has_folder(&self, path: &RelPath) -> bool {
        self.tree.metadata(path).is_some_and(|found| found.is_dir()) && !self.tree.is_alias(path)
    }

    /// The first path beneath `folder` that does not go.
    pub fn first_staying_in(
        &self,
        folder: &RelPath,
        goes: impl Fn(&RelPath) -> bool + Sync,
    ) -> Option<RelPath> {
        let staying = Mutex::new(Vec::new());
        let listed = self.tree.each_in(folder, |path, _, _| {
            let goes = goes(path);
            if !goes {
                staying.lock().push(path.clone());
            }
            goes
        });
        listed.ok().and_then(|()| staying.into_inner().into_iter().min())
    }

    /// Whether a folder, or a name in another letter case, stands where a new file is to go.
    pub fn is_blocked(&self, path: &RelPath) -> bool {
        self.tree.is_alias(path) || self.has_folder(path)
    }
}

pub(crate) fn unreadable(origin: &Origin, cause: impl ToString) -> HistoryError {
    HistoryError::ProjectUnreadable { path: origin.project.clone(), cause: cause.to_string() }
}
