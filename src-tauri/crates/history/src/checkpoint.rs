//! Taking checkpoints, and bringing the person's files into the baseline.

use pidesk_record::changes::{CheckpointSummary, NotCovered};
use pidesk_workspace::database;

use crate::{
    History, HistoryError,
    baseline::{self, Entry, IMPORT_LAYER},
    changes::Describer,
    error::Result,
    manifest::{self, Checkpoint, Delta, Writer},
    node::{Node, alike, leaf},
    path::RelPath,
    state::State,
    survey::Survey,
};

/// A large baseline is saved in parts, so that streamed text is not kept waiting for the connection.
const ROWS_PER_COMMIT: usize = 4096;

/// Where files that join the baseline came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// From outside the project. If changed, such a file is applied as a new one.
    Attached,
    /// From the same path in the project.
    Project,
}

impl History {
    /// Records the workspace as the person's files, and as checkpoint 0. Does nothing the second time.
    pub fn baseline(&self) -> Result<()> {
        let state = &mut *self.state()?;
        self.begin(
            state,
            |_, node| Entry { layer: IMPORT_LAYER, node: node.cloned(), attached: false },
            [],
        )
    }

    /// Checkpoint 0, with the baseline entry that `entry` gives for each path found and for each of `absent`.
    pub(crate) fn begin(
        &self,
        state: &mut State,
        entry: impl Fn(&RelPath, Option<&Node>) -> Entry,
        absent: impl IntoIterator<Item = RelPath>,
    ) -> Result<()> {
        if state.newest.is_some() {
            return Ok(());
        }
        self.commit_baseline(state, |db, _| {
            db.execute_batch("DELETE FROM checkpoint_head; DELETE FROM baseline_files")
        })?;
        let updates = self.survey(state, Survey::Intake(&[RelPath::default()]))?;
        let save = |db: &_, path: &RelPath, node: Option<&Node>| match entry(path, node) {
            Entry { node: None, .. } => Ok(()),
            entry => entry.save(db, path),
        };
        for part in updates.chunks(ROWS_PER_COMMIT) {
            state.commit(&self.db, |db, _| {
                manifest::save_head(db, part)?;
                part.iter().try_for_each(|update| save(db, &update.path, update.node.as_ref()))
            })?;
        }
        self.commit_baseline(state, |db, state| {
            absent.into_iter().try_for_each(|path| save(db, &path, None))?;
            state.newest.insert(Checkpoint::new(0, IMPORT_LAYER, Writer::Merge)).save(db)
        })?;
        state.head.absorb(updates);
        state.watch.scan_is_saved();
        Ok(())
    }

    /// Takes files or folders just copied into the workspace as the person's.
    /// It counts from the next checkpoint with a new `seq`.
    pub fn add_to_baseline(&self, paths: &[String], source: Source) -> Result<()> {
        let mut roots: Vec<_> =
            paths.iter().map(|path| RelPath::parse(path)).collect::<Result<_>>()?;
        let workspace = self.workspace()?;
        for root in roots.iter_mut().filter(|root| workspace.metadata(root).is_none()) {
            *root = root.unescaped();
        }
        let journals =
            roots.iter().flat_map(|root| database::journals(workspace.root(), &root.to_path()));
        roots.extend(journals.map(|journal| RelPath::from_relative(&journal)).collect::<Vec<_>>());
        let state = &mut *self.state()?;
        state.newest()?;
        let project = (source == Source::Project).then(|| self.open_project(state)).transpose()?;
        let updates = self.survey(state, Survey::Intake(&roots))?;
        let live = state.head.with(updates);
        let mut files: Vec<_> = live
            .iter()
            .filter(|(path, _)| roots.iter().any(|root| path.is_at_or_under(root)))
            .collect();
        if let Some(project) = project {
            self.put_edits_last(&workspace, state.newest()?.seq)?;
            // The agent may have made files of its own in an included folder.
            files.retain(|(path, node)| {
                let found = project.tree.inspect(path).ok().flatten();
                found.is_some_and(|found| alike(leaf(Some(&found)), leaf(Some(node))))
            });
        }
        self.objects.protect(files.iter().map(|(_, node)| *node))?;
        let entry = |node: &Node| Entry {
            node: Some(node.clone()),
            attached: source == Source::Attached,
            ..Entry::default()
        };
        let entries = files.into_iter().map(|(path, node)| (path.clone(), entry(node))).collect();
        self.commit_baseline(state, |db, state| {
            state.layer = baseline::add_layer(db, state.layer, entries)?;
            state.sealed = true;
            Ok(())
        })
    }

    /// Saves the workspace after the step `seq`, and says what changed since the checkpoint before.
    ///
    /// Repeating the newest `seq` adds to that checkpoint whatever has changed meanwhile, unless a
    /// rewind, refresh or attach has begun since. A failure is recorded, and a repeat can mend it.
    pub fn checkpoint(&self, seq: u64) -> Result<CheckpointSummary> {
        self.take_checkpoint(seq, Survey::Quick, Writer::Step)
    }

    /// Whether the newest checkpoint is known to hold the files as they are. It scans nothing.
    pub fn is_current(&self) -> Result<bool> {
        let state = &mut *self.state()?;
        Ok(newest_can_stand(state)? && state.watch.is_quiet())
    }

    /// A checkpoint that scans even if the system has reported no write.
    pub fn checkpoint_by_scanning(&self, seq: u64, writer: Writer) -> Result<CheckpointSummary> {
        self.state()?.watch.distrust();
        self.take_checkpoint(seq, Survey::Quick, writer)
    }

    /// Whether the newest checkpoint failed, so that the files may be ahead of what is reviewed.
    pub fn is_behind(&self) -> Result<bool> {
        let newest = self.db.read(|db| Checkpoint::at_or_before(db, u64::MAX))?;
        Ok(newest.is_some_and(|newest| newest.failure.is_some()))
    }

    /// A checkpoint that trusts no timestamp. Take one before a rewind or refresh, with the sandbox stopped.
    pub fn checkpoint_thoroughly(&self, seq: u64) -> Result<CheckpointSummary> {
        self.take_checkpoint(seq, Survey::Thorough, Writer::Nobody)
    }

    fn take_checkpoint(
        &self,
        seq: u64,
        survey: Survey,
        writer: Writer,
    ) -> Result<CheckpointSummary> {
        let state = &mut *self.state()?;
        let newest = state.newest()?.clone();
        // What a failed checkpoint missed is still its step's work.
        let mends = writer == Writer::Nobody && (newest.failure.is_some() || newest.seq == seq);
        let writer = if mends { newest.writer } else { writer };
        if seq < newest.seq {
            let earlier = self.db.read(|db| Checkpoint::at_or_before(db, seq))?;
            if !earlier.is_some_and(|earlier| earlier.seq == seq && earlier.failure.is_none()) {
                return Err(HistoryError::OutOfOrder { seq, newest: newest.seq });
            }
        } else if (seq > newest.seq || !state.sealed)
            && let Err(error) = self.save_checkpoint(state, seq, survey, writer)
        {
            self.record_failure(state, seq, writer, &error);
            return Err(error);
        }
        self.summary(state, seq)
    }

    fn save_checkpoint(
        &self,
        state: &mut State,
        seq: u64,
        survey: Survey,
        writer: Writer,
    ) -> Result<()> {
        // Most commands change nothing. The checkpoint before then stands for them, at no sync.
        let can_stand = newest_can_stand(state)?;
        if can_stand && matches!(survey, Survey::Quick) && state.watch.is_quiet() {
            return Ok(());
        }
        let updates = self.survey(state, survey)?;
        let has_new_content = !updates.is_empty();
        if can_stand && !has_new_content {
            state.watch.scan_is_saved();
            return Ok(());
        }
        state.commit(&self.db, |db, state| {
            manifest::save_deltas(db, seq, &state.head, &updates)?;
            manifest::save_head(db, &updates)?;
            state.sealed = false;
            state.newest.insert(Checkpoint::new(seq, state.layer, writer)).save(db)
        })?;
        state.head.absorb(updates);
        state.watch.scan_is_saved();
        if has_new_content { self.evict_over_budget(&state.head) } else { Ok(()) }
    }

    fn record_failure(&self, state: &mut State, seq: u64, writer: Writer, error: &HistoryError) {
        // On a full disk this fails too; the caller still gets the first error.
        let _ = state.catch_up(&self.db).and_then(|()| {
            let Checkpoint { seq: newest, layer, .. } = *state.newest()?;
            if newest == seq {
                return Ok(());
            }
            state.commit(&self.db, |db, state| {
                state.sealed = false;
                state
                    .newest
                    .insert(Checkpoint {
                        failure: Some(error.to_string()),
                        ..Checkpoint::new(seq, layer, writer)
                    })
                    .save(db)
            })
        });
    }

    fn summary(&self, state: &mut State, seq: u64) -> Result<CheckpointSummary> {
        let deltas = self.db.read(|db| manifest::deltas(db, seq))?;
        let mut summary = CheckpointSummary::default();
        if deltas.is_empty() {
            return Ok(summary);
        }
        let describer = Describer::new(state, &self.db)?;
        let mut changed = Vec::new();
        for Delta { path, old, new, .. } in &deltas {
            if let Some(reason) = new.as_ref().and_then(Node::uncovered_reason) {
                summary.not_covered.push(NotCovered { path: path.to_string(), reason });
            }
            if new.is_some() || state.head.view().hides(path).is_none() {
                changed.extend(describer.describe(path, old.as_ref(), new.as_ref()));
            }
        }
        // Build output must not push the real changes off the list.
        changed.sort_by_key(|change| change.ignored);
        summary.changed = changed.into_iter().collect();
        Ok(summary)
    }
}

/// Whether the newest checkpoint can stand for a later step that changed no file.
fn newest_can_stand(state: &State) -> Result<bool> {
    let newest = state.newest()?;
    Ok(!state.sealed && newest.layer == state.layer && newest.failure.is_none())
}
