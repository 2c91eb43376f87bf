//! The in-memory copy of a session's history, kept in step with its store.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use pidesk_record::workspace::IgnoreRules;
use pidesk_store::Db;
use pidesk_workspace::{FolderIdentity, import::IgnoreMatcher};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{
    baseline::Baseline,
    error::{HistoryError, Result},
    manifest::{Checkpoint, Head},
    names,
    node::Node,
    path::RelPath,
    watch::Watch,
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

#[derive(Default)]
pub(crate) struct State {
    /// `None` until loaded, and after a failed write.
    revision: Option<i64>,
    pub project: Option<Arc<Project>>,
    /// The baseline layer of the live tree, which the next checkpoint records.
    pub layer: i64,
    /// The newest checkpoint is undo data and takes no more changes.
    pub sealed: bool,
    pub newest: Option<Checkpoint>,
    pub head: Head,
    pub watch: Watch,
    baseline: Option<Arc<Baseline>>,
}

impl State {
    /// Reads the store again if another process has changed it.
    pub fn catch_up(&mut self, db: &Db) -> Result<()> {
        db.read(|db| {
            let stored = db
                .prepare_cached("SELECT revision FROM history_state")?
                .query_row([], |row| row.get(0))?;
            if self.revision != Some(stored) {
                *self = Self::load(&*db.unchecked_transaction()?)?;
            }
            Ok(())
        })
    }

    fn load(db: &Connection) -> Result<Self> {
        let (revision, origin, layer, sealed): (_, Option<String>, _, _) =
            db.query_row("SELECT revision, origin, layer, sealed FROM history_state", [], |row| {
                row.try_into()
            })?;
        let project = origin.map(|json| serde_json::from_str(&json)).transpose()?;
        let newest = Checkpoint::at_or_before(db, u64::MAX)?;
        // Without a checkpoint, any rows are those of a baseline that was cut short.
        let head = if newest.is_some() { Head::load(db)? } else { Head::default() };
        Ok(Self { revision, project, layer, sealed, newest, head, ..Self::default() })
    }

    /// One transaction, which also saves `layer` and `sealed` as `change` leaves them.
    pub fn commit<T>(
        &mut self,
        db: &Db,
        change: impl FnOnce(&Connection, &mut Self) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.revision = None;
        let (value, revision) = db.write(|db| {
            let value = change(db, self)?;
            let save = "UPDATE history_state SET revision = revision + 1, layer = ?, sealed = ? RETURNING revision";
            let revision = db.prepare_cached(save)?.query_row(params![self.layer, self.sealed], |row| row.get(0))?;
            Ok::<_, HistoryError>((value, revision))
        })?;
        self.revision = revision;
        Ok(value)
    }

    pub fn newest(&self) -> Result<&Checkpoint> {
        self.newest.as_ref().ok_or(HistoryError::NoBaseline)
    }

    pub fn project(&self) -> Result<Arc<Project>> {
        self.project.clone().ok_or(HistoryError::NoProject)
    }

    /// The baseline that goes with the newest checkpoint.
    pub fn reviewed_baseline(&mut self, db: &Db) -> Result<Arc<Baseline>> {
        self.baseline(db, self.newest()?.layer)
    }

    pub fn baseline(&mut self, db: &Db, layer: i64) -> Result<Arc<Baseline>> {
        if let Some(cached) = self.baseline.as_ref().filter(|cached| cached.layer == layer) {
            return Ok(Arc::clone(cached));
        }
        let loaded = Arc::new(db.read(|db| Baseline::load(db, layer))?);
        Ok(Arc::clone(self.baseline.insert(loaded)))
    }

    pub fn forget_baseline(&mut self) {
        self.baseline = None;
    }
}
