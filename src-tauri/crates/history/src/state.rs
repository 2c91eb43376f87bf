//! The in-memory copy of a session's history, kept in step with its store.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use pidesk_confined::{FolderIdentity, RelPath, Watch};
use pidesk_record::{changes::Capped, loss::Lost, workspace::IgnoreRules};
use pidesk_store::Db;
use pidesk_workspace::import::IgnoreMatcher;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{
    baseline::{Baseline, IMPORT_LAYER},
    baseline_paths::BaselinePaths,
    error::{HistoryError, Result},
    generated::Generated,
    heirs::Heirs,
    manifest::{Checkpoint, Head},
    names,
    node::Node,
};

/// The project that the workspace was copied from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub project: PathBuf,
    /// The globs of ignored files that the import was asked for.
    pub include: Vec<String>,
    pub ignore: IgnoreRules,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Project {
    #[serde(flatten)]
    pub origin: Origin,
    /// Absent in what formats 1 and 2 stored.
    pub identity: Option<FolderIdentity>,
    #[serde(skip)]
    matcher: OnceLock<IgnoreMatcher>,
}

impl Project {
    pub fn new(origin: Origin, identity: FolderIdentity) -> Arc<Self> {
        Arc::new(Self { origin, identity: Some(identity), matcher: OnceLock::new() })
    }

    pub fn ignores(&self, path: &RelPath, is_folder: bool) -> bool {
        self.matcher
            .get_or_init(|| IgnoreMatcher::new(&self.origin.ignore))
            .is_ignored(&path.to_path(), is_folder)
    }

    /// Whether `path` is an ignored folder that the person included after the import. That is read
    /// from the baseline, so that a rewind past the inclusion takes it back.
    pub fn is_included_folder(&self, path: &RelPath, baseline: &Baseline) -> bool {
        baseline.get(path).is_some_and(Node::is_folder)
            && !names::is_in_git(path.bytes())
            && self.ignores(path, true)
    }
}

/// The JSON in the column `origin`. Without a project it has none of the project's keys.
#[derive(Serialize)]
struct Stored<'a> {
    #[serde(flatten)]
    project: Option<&'a Project>,
    #[serde(skip_serializing_if = "Generated::is_empty")]
    generated: &'a Generated,
}

impl Stored<'_> {
    /// In two steps, since a flattened `Option` would take a damaged project for none.
    fn read(json: &str) -> serde_json::Result<(Option<Arc<Project>>, Arc<Generated>)> {
        let mut keys: serde_json::Map<_, _> = serde_json::from_str(json)?;
        let generated = keys.remove("generated").map(serde_json::from_value).transpose()?;
        let project = (!keys.is_empty()).then(|| serde_json::from_value(keys.into()));
        Ok((project.transpose()?, generated.unwrap_or_default()))
    }
}

pub(crate) struct State {
    pub db: Db,
    /// `None` until loaded, and after a failed write.
    revision: Option<i64>,
    pub project: Option<Arc<Project>>,
    pub generated: Arc<Generated>,
    /// The baseline layer of the live tree, which the next checkpoint records.
    pub layer: i64,
    /// The newest checkpoint is undo data and takes no more changes.
    pub sealed: bool,
    pub newest: Option<Checkpoint>,
    pub head: Head,
    pub watch: Watch,
    /// As far as [`Self::follow_heirs`] last took them.
    pub heirs: Heirs,
    /// For each step that was asked about since the last change. The window asks often.
    pub unrestored: HashMap<u64, Capped<Lost>>,
    baseline: Option<Arc<Baseline>>,
    baseline_paths: Arc<BaselinePaths>,
}

impl State {
    /// Empty until it has caught up. `baseline_paths` is told when the baseline changes.
    pub fn new(db: Db, baseline_paths: Arc<BaselinePaths>) -> Self {
        Self {
            db,
            revision: None,
            project: None,
            generated: Arc::default(),
            layer: IMPORT_LAYER,
            sealed: false,
            newest: None,
            head: Head::default(),
            watch: Watch::default(),
            heirs: Heirs::default(),
            unrestored: HashMap::new(),
            baseline: None,
            baseline_paths,
        }
    }

    /// Reads the store again if another process has changed it.
    pub fn catch_up(&mut self) -> Result<()> {
        self.db.clone().read(|db| {
            let stored = db
                .prepare_cached("SELECT revision FROM history_state")?
                .query_row([], |row| row.get(0))?;
            if self.revision != Some(stored) {
                *self = self.load(&*db.unchecked_transaction()?)?;
                self.baseline_paths.forget();
            }
            Ok(())
        })
    }

    fn load(&self, db: &Connection) -> Result<Self> {
        let (revision, origin, layer, sealed): (_, Option<String>, _, _) =
            db.query_row("SELECT revision, origin, layer, sealed FROM history_state", [], |row| {
                row.try_into()
            })?;
        let (project, generated) = Stored::read(origin.as_deref().unwrap_or("{}"))?;
        let newest = Checkpoint::at_or_before(db, u64::MAX)?;
        // Without a checkpoint, any rows are those of a baseline that was cut short.
        let head = if newest.is_some() { Head::load(db)? } else { Head::default() };
        let empty = Self::new(self.db.clone(), Arc::clone(&self.baseline_paths));
        Ok(Self { revision, project, generated, layer, sealed, newest, head, ..empty })
    }

    /// One transaction, which also saves `layer` and `sealed` as `change` leaves them.
    pub fn commit<T>(
        &mut self,
        change: impl FnOnce(&Connection, &mut Self) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.revision = None;
        // Only a rewind, a discard or another baseline can bring a settled loss back.
        self.unrestored.retain(|_, files| files.is_empty());
        let (value, revision) = self.db.clone().write(|db| {
            let value = change(db, self)?;
            let save = "UPDATE history_state SET revision = revision + 1, layer = ?, sealed = ? RETURNING revision";
            let revision = db.prepare_cached(save)?.query_row(params![self.layer, self.sealed], |row| row.get(0))?;
            Ok::<_, HistoryError>((value, revision))
        })?;
        self.revision = revision;
        Ok(value)
    }

    /// A commit that changes the baseline's entries.
    pub fn commit_baseline<T>(
        &mut self,
        change: impl FnOnce(&Connection, &mut Self) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let committed = self.commit(change);
        self.baseline = None;
        self.unrestored.clear();
        self.baseline_paths.forget();
        committed
    }

    pub fn set_project(&mut self, project: Arc<Project>) -> Result<()> {
        self.store(Some(project), Arc::clone(&self.generated))
    }

    pub fn set_generated(&mut self, generated: Arc<Generated>) -> Result<()> {
        if generated == self.generated {
            return Ok(());
        }
        self.store(self.project.clone(), generated)
    }

    fn store(&mut self, project: Option<Arc<Project>>, generated: Arc<Generated>) -> Result<()> {
        let stored = Stored { project: project.as_deref(), generated: &generated };
        let json = serde_json::to_string(&stored)?;
        self.commit(|db, state| {
            (state.project, state.generated) = (project, generated);
            db.execute("UPDATE history_state SET origin = ?", [json]).map(drop)
        })
    }

    pub fn newest(&self) -> Result<&Checkpoint> {
        self.newest.as_ref().ok_or(HistoryError::NoBaseline)
    }

    pub fn project(&self) -> Result<Arc<Project>> {
        self.project.clone().ok_or(HistoryError::NoProject)
    }

    /// The baseline that goes with the newest checkpoint.
    pub fn reviewed_baseline(&mut self) -> Result<Arc<Baseline>> {
        self.baseline(self.newest()?.layer)
    }

    /// Returns the baseline that they descend from.
    pub fn follow_heirs(&mut self) -> Result<Arc<Baseline>> {
        let baseline = self.reviewed_baseline()?;
        self.db.read(|db| self.heirs.catch_up(db, &baseline))?;
        Ok(baseline)
    }

    pub fn baseline(&mut self, layer: i64) -> Result<Arc<Baseline>> {
        if let Some(cached) = self.baseline.as_ref().filter(|cached| cached.layer == layer) {
            return Ok(Arc::clone(cached));
        }
        self.heirs = Heirs::default();
        let loaded = Arc::new(self.db.read(|db| Baseline::load(db, layer))?);
        Ok(Arc::clone(self.baseline.insert(loaded)))
    }
}
