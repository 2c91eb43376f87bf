use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};
use pidesk_settings::HistorySettings;
use pidesk_store::Db;
use rusqlite::Connection;

use crate::{
    baseline,
    error::{Attempt, Result},
    manifest::Checkpoint,
    node::Hash,
    objects::Objects,
    path::RelPath,
    project::{self, ProjectFolder},
    state::{Origin, Project, State},
    tree::{self, Tree},
};

/// One session's checkpoints and baseline.
///
/// Changes, diffs, patches and previews describe the newest checkpoint, not the live tree.
/// They write nothing, so a process that does not own the session may call them.
pub struct History {
    pub(crate) db: Db,
    pub(crate) objects: Objects,
    settings: Mutex<HistorySettings>,
    /// Of files being written. It is the same after a crash, and differs between sessions that share a project.
    pub(crate) draft_name: String,
    workspace: PathBuf,
    state: Mutex<State>,
    /// In lower case, as the disk may not tell cases apart. Kept apart from `state`, which a checkpoint holds.
    baseline_paths: Mutex<Option<BTreeSet<RelPath>>>,
}

impl History {
    /// Reads and creates nothing until it is needed.
    pub fn open(db: Db, objects: &Path, workspace: &Path, settings: HistorySettings) -> Self {
        let session = Hash::of(objects.as_os_str().as_encoded_bytes()).to_string();
        Self {
            db,
            objects: Objects::new(objects.to_owned()),
            settings: Mutex::new(settings),
            draft_name: format!(".pidesk-{}.tmp", &session[..12]),
            workspace: workspace.to_owned(),
            state: Mutex::default(),
            baseline_paths: Mutex::default(),
        }
    }

    /// Names the project that Apply writes to. Without one, changes, checkpoints and rewind still work.
    pub fn set_origin(&self, origin: Origin) -> Result<()> {
        let identity = ProjectFolder::open(&origin)?
            .identity()
            .map_err(|cause| project::unreadable(&origin, cause))?;
        self.set_project(Project::new(origin, identity))
    }

    pub(crate) fn set_project(&self, project: Arc<Project>) -> Result<()> {
        let json = serde_json::to_string(&project)?;
        self.state()?.commit(&self.db, |db, state| {
            state.project = Some(project);
            db.execute("UPDATE history_state SET origin = ?", [json]).map(drop)
        })
    }

    /// Holds from the next checkpoint on.
    pub fn configure(&self, settings: HistorySettings) {
        if std::mem::replace(&mut *self.settings.lock(), settings.clone()) != settings {
            self.state.lock().watch.distrust();
        }
    }

    pub(crate) fn settings(&self) -> HistorySettings {
        self.settings.lock().clone()
    }

    pub fn has_baseline(&self) -> Result<bool> {
        Ok(self.db.read(|db| Checkpoint::at_or_before(db, u64::MAX))?.is_some())
    }

    /// Whether nothing at or under `path` came from the person. False when in doubt.
    /// It does not wait for a running checkpoint.
    pub fn holds_only_agent_files(&self, path: &str) -> bool {
        let check = || -> Result<bool> {
            let path = RelPath::parse(path)?;
            if path.is_root() || !self.has_baseline()? || self.passes_through_link(&path) {
                return Ok(false);
            }
            let mut cached = self.baseline_paths.lock();
            let paths = match &mut *cached {
                Some(paths) => paths,
                unread => unread.insert(
                    self.db.read(baseline::all_paths)?.iter().map(RelPath::to_lowercase).collect(),
                ),
            };
            let path = path.to_lowercase();
            let first_inside = paths.range(path.with_suffix("/")..).next();
            Ok(!paths.contains(&path)
                && !first_inside.is_some_and(|inside| inside.is_at_or_under(&path)))
        };
        check().unwrap_or(false)
    }

    fn passes_through_link(&self, path: &RelPath) -> bool {
        path.ancestors()
            .chain([path.clone()])
            .any(|part| self.workspace.join(part.to_path()).is_symlink())
    }

    pub(crate) fn state(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        state.catch_up(&self.db)?;
        Ok(state)
    }

    /// A commit that changes the baseline's entries.
    pub(crate) fn commit_baseline<T>(
        &self,
        state: &mut State,
        change: impl FnOnce(&Connection, &mut State) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let committed = state.commit(&self.db, change);
        state.forget_baseline();
        *self.baseline_paths.lock() = None;
        committed
    }

    pub(crate) fn workspace_folder(&self) -> &Path {
        &self.workspace
    }

    pub(crate) fn workspace(&self) -> Result<Tree> {
        tree::reopen_to_owner(&self.workspace)
            .and_then(|()| Tree::open(&self.workspace))
            .attempting(format_args!("open the workspace {}", self.workspace.display()))
    }
}
