use std::{io::Write, path::Path, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use pidesk_protocol::{
    changes::{ApplyChoice, NewBranch, Revision, RewindPreview},
    losses::Restored,
    review::{Comparison, Detail, FileDiff, Outline, Stretch, Subject},
};
use pidesk_record::{
    changes::{ApplyReport, Capped, FileChange, NotCovered, RefreshReport},
    checkpoint::CheckpointSummary,
    entry::Seq,
    loss::Lost,
    review::{CommitReport, Discarded},
};
use pidesk_settings::HistorySettings;
use pidesk_store::{Db, Store};
use rayon::prelude::*;

use crate::{
    apply,
    baseline_paths::BaselinePaths,
    caches,
    checkpoint::{self, Source},
    diff,
    error::Result,
    generated::Generated,
    loss::{self, Sources, commits::Trackings},
    manifest::{Checkpoint, Writer},
    node::{Hash, leaf},
    objects::{Objects, Shelf},
    patch, project, refresh, restore, review, revise,
    scan::Survey,
    state::{Origin, State},
    survey::Surveyor,
    workspace::{WorkspaceFolder, parse_path},
};

/// One session's checkpoints and baseline. It takes the lock, and hands each job the parts it needs.
///
/// Changes, diffs, patches and previews describe the newest checkpoint, not the live tree.
/// They write nothing, so a process that does not own the session may call them.
pub struct History {
    state: Mutex<State>,
    objects: Objects,
    workspace: WorkspaceFolder,
    settings: Mutex<HistorySettings>,
    trackings: Trackings,
    /// These two answer while a checkpoint holds `state`.
    db: Db,
    baseline_paths: Arc<BaselinePaths>,
}

impl History {
    /// Reads and creates nothing until it is needed.
    pub fn open(db: Db, shelf: Shelf, workspace: &Path, settings: HistorySettings) -> Self {
        let baseline_paths = Arc::default();
        Self {
            state: Mutex::new(State::new(db.clone(), Arc::clone(&baseline_paths))),
            objects: Objects::new(shelf),
            workspace: WorkspaceFolder::new(workspace),
            settings: Mutex::new(settings),
            trackings: Trackings::default(),
            db,
            baseline_paths,
        }
    }

    /// Holds from the next checkpoint on.
    pub fn configure(&self, settings: HistorySettings) {
        if std::mem::replace(&mut *self.settings.lock(), settings.clone()) != settings {
            self.state.lock().watch.distrust();
        }
    }

    /// Names the project that Apply writes to. Without one, changes, checkpoints and rewind still work.
    pub fn set_origin(&self, origin: Origin) -> Result<()> {
        project::set_origin(&mut *self.state()?, origin)
    }

    /// Fails unless the project's path still leads to the project.
    pub fn check_project(&self) -> Result<()> {
        project::open(&mut *self.state()?).map(drop)
    }

    /// Takes the person's word that `folder` is the project now, unless it is plainly another.
    pub fn relocate(&self, folder: &Path) -> Result<()> {
        project::relocate(&mut *self.state()?, folder)
    }

    /// Records the workspace as the person's files, and as checkpoint 0. Does nothing the second time.
    pub fn baseline(&self) -> Result<()> {
        checkpoint::take_baseline(&mut *self.state()?, &self.surveyor())
    }

    /// What its saved content takes on disk, with that which other sessions share.
    pub fn stored_bytes(&self) -> Result<u64> {
        self.objects.stored_bytes()
    }

    pub fn has_baseline(&self) -> Result<bool> {
        Ok(self.newest_stored()?.is_some())
    }

    /// Takes files or folders just copied into the workspace as the person's.
    /// It counts from the next checkpoint with a new `seq`.
    pub fn add_to_baseline(&self, paths: &[String], source: Source) -> Result<()> {
        checkpoint::add_to_baseline(&mut *self.state()?, &self.surveyor(), paths, source)
    }

    /// Takes files, each with the SHA-256 of its content, as made by set-up. Checkpoints hold them,
    /// but they are no changes while they have a content that was marked. Mark them before the
    /// checkpoint, or its summary names them.
    pub fn mark_generated(&self, files: &[(String, [u8; 32])]) -> Result<()> {
        let state = &mut *self.state()?;
        let mut generated = Generated::clone(&state.generated);
        for (path, content) in files {
            generated.mark(&parse_path(path)?, Hash(*content));
        }
        state.set_generated(Arc::new(generated))
    }

    /// Whether a file with this SHA-256 at `path` is as set-up made it, and so is nobody's work.
    /// That is never so of a path that the baseline holds.
    pub fn is_generated(&self, path: &str, content: [u8; 32]) -> Result<bool> {
        let state = &mut *self.state()?;
        let baseline = state.baseline(state.layer)?;
        Ok(state.generated.has(&parse_path(path)?, Hash(content), &baseline))
    }

    /// Whether nothing at or under `path` came from the person, or is the last copy of something
    /// that did. False when in doubt.
    pub fn holds_only_agent_files(&self, path: &str) -> bool {
        let check = || -> Result<bool> {
            let path = parse_path(path)?;
            if path.is_root()
                || !self.has_baseline()?
                || self.workspace.has_link_on_the_way_to(&path)
                || self.baseline_paths.has_any_at_or_under(&self.db, &path)?
            {
                return Ok(false);
            }
            let state = &mut *self.state()?;
            let baseline = state.follow_heirs()?;
            let is_at_home = |origin: &_| {
                state.head.get(origin).is_some() || caches::is_made_again(origin, &baseline)
            };
            Ok(!state.heirs.has_last_copy_in(&path, is_at_home))
        };
        check().unwrap_or(false)
    }

    /// Saves the workspace after the step `seq`, and says what changed since the checkpoint before.
    ///
    /// Repeating the newest `seq` adds to that checkpoint whatever has changed meanwhile, unless a
    /// rewind, refresh or attach has begun since. A failure is recorded, and a repeat can mend it.
    pub fn checkpoint(&self, seq: u64) -> Result<CheckpointSummary> {
        checkpoint::take(
            &mut *self.state()?,
            &self.surveyor(),
            self.sources(),
            seq,
            Survey::Quick,
            Writer::Step,
        )
    }

    /// A checkpoint that scans even if the system has reported no write.
    pub fn checkpoint_by_scanning(&self, seq: u64, writer: Writer) -> Result<CheckpointSummary> {
        let state = &mut *self.state()?;
        state.watch.distrust();
        checkpoint::take(state, &self.surveyor(), self.sources(), seq, Survey::Quick, writer)
    }

    /// A checkpoint that trusts no timestamp. Take one before a rewind or refresh, with the sandbox stopped.
    pub fn checkpoint_thoroughly(&self, seq: u64) -> Result<CheckpointSummary> {
        checkpoint::take(
            &mut *self.state()?,
            &self.surveyor(),
            self.sources(),
            seq,
            Survey::Thorough,
            Writer::Nobody,
        )
    }

    /// Whether the newest checkpoint is known to hold the files as they are. It scans nothing,
    /// and waits for no reader.
    pub fn is_current(&self) -> Result<bool> {
        let Some(mut state) = self.state.try_lock() else { return Ok(false) };
        state.catch_up()?;
        checkpoint::is_current(&mut state)
    }

    /// Whether the files may have lost something of the person's since the newest checkpoint, as
    /// far as that can be told at once. It scans nothing.
    pub fn suspects_loss(&self) -> Result<bool> {
        loss::is_worth_a_wait(&mut *self.state()?, self.sources(), &self.surveyor())
    }

    /// Whether `path` came from the person with work that their git does not have. True when in doubt.
    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.state()
            .and_then(|mut state| loss::is_uncommitted(&mut state, self.sources(), path))
            .unwrap_or(true)
    }

    /// Those of the files that the step `seq` `lost` whose content the newest checkpoint still lacks.
    pub fn unrestored(&self, seq: u64, lost: &Capped<Lost>) -> Result<Capped<Lost>> {
        loss::unrestored(&mut *self.state()?, self.sources(), seq, lost)
    }

    /// Brings them back: all, or those at or under `named`. Checkpoint just before, and afterwards.
    pub fn bring_back(
        &self,
        seq: u64,
        lost: &Capped<Lost>,
        named: &[String],
    ) -> Result<Vec<Restored>> {
        let state = &mut *self.state()?;
        // Even if nothing is written, so that the step is given an entry for what it checkpointed.
        state.watch.distrust();
        let (nodes, files) = loss::plan_comeback(state, self.sources(), seq, lost, named)?;
        revise::put(state, &self.surveyor(), nodes).map(|()| files)
    }

    /// Whether the newest checkpoint failed, so that the files may be ahead of what is reviewed.
    pub fn is_behind(&self) -> Result<bool> {
        Ok(self.newest_stored()?.is_some_and(|newest| newest.failure.is_some()))
    }

    /// Nothing in a `.git` is ever a change.
    pub fn changes(&self, comparison: Comparison, include_ignored: bool) -> Result<Outline> {
        let state = &mut *self.state()?;
        review::outline(state, &self.objects, &self.workspace, comparison, include_ignored)
    }

    pub fn diffs(
        &self,
        comparison: Comparison,
        files: &[Subject],
        detail: Detail,
    ) -> Result<Vec<FileDiff>> {
        let pairs = diff::pairs(&mut *self.state()?, comparison, files, detail)?;
        pairs.par_iter().map(|pair| pair.diff(&self.objects, detail)).collect()
    }

    /// Lines of a file's newer version.
    pub fn context(
        &self,
        comparison: Comparison,
        file: Subject,
        lines: Stretch,
    ) -> Result<Vec<String>> {
        let pair = diff::pairs(&mut *self.state()?, comparison, &[file], Detail::Counts)?.pop();
        pair.map_or(Ok(Vec::new()), |pair| pair.context(&self.objects, lines))
    }

    /// Writes a file as the checkpoint at or before `seq` has it. False if it has none, or no longer.
    pub fn copy_file_at(&self, seq: u64, path: &str, out: &mut dyn Write) -> Result<bool> {
        let (state, path) = (self.state()?, parse_path(path)?);
        let node = leaf(state.db.read(|db| state.head.as_at(db, seq))?.get(&path)).cloned();
        drop(state);
        match node.filter(|node| node.uncovered_reason().is_none() && !node.is_link()) {
            Some(node) if !self.objects.is_evicted(&node)? => {
                self.objects.copy_content(&node, out).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Fails as [`History::revise`] would, and writes nothing.
    pub fn check_revision(&self, revision: &Revision) -> Result<()> {
        revise::plan(&mut *self.state()?, &self.surveyor(), revision).map(drop)
    }

    /// Changes the workspace, and names the files. Checkpoint on both sides, as for a refresh.
    pub fn revise(&self, revision: &Revision) -> Result<Vec<Discarded>> {
        revise::revise(&mut *self.state()?, &self.surveyor(), revision)
    }

    /// Writes the changes that are not ignored as a patch for `git apply`, and returns those it could not include.
    pub fn write_patch(&self, out: &mut dyn Write) -> Result<Vec<NotCovered>> {
        self.write_patch_of(out, |_| true)
    }

    /// The same for the changes that are `wanted`.
    pub fn write_patch_of(
        &self,
        out: &mut dyn Write,
        wanted: impl FnMut(&FileChange) -> bool,
    ) -> Result<Vec<NotCovered>> {
        let state = &mut *self.state()?;
        let changes = review::review(state, &self.objects, &self.workspace)?;
        patch::write(state, &self.objects, &changes, out, wanted)
    }

    /// Writes the newest checkpoint's version of the chosen changes to the project, and records it
    /// in `record`. If any is refused, nothing is written.
    pub fn apply(&self, record: &Store, choice: &ApplyChoice) -> Result<ApplyReport> {
        apply::apply(&mut *self.state()?, &self.objects, &self.workspace, record, choice)
    }

    /// Commits the chosen changes to a new branch of the project's repository, and records that.
    pub fn apply_to_branch(
        &self,
        record: &Store,
        choice: &ApplyChoice,
        branch: &NewBranch,
    ) -> Result<CommitReport> {
        let state = &mut *self.state()?;
        apply::to_branch(state, &self.objects, &self.workspace, record, choice, branch)
    }

    /// Puts back the originals that the Apply `id`, recorded at `entry`, replaced. They become
    /// changes again. A file that has changed since stays, with what belongs to it, and the report
    /// then has an id.
    pub fn undo_apply(&self, record: &Store, id: u64, entry: Seq) -> Result<ApplyReport> {
        apply::undo(&mut *self.state()?, &self.objects, record, id, entry)
    }

    /// Whether a process died during an Apply or an undo.
    pub fn has_unfinished_apply(&self) -> Result<bool> {
        apply::is_unfinished(&self.db)
    }

    /// Finishes that Apply or undo, or takes it back if the project has since changed in its way.
    pub fn finish_apply(&self, record: &Store) -> Result<()> {
        apply::finish(&mut *self.state()?, &self.objects, record)
    }

    /// What the person has changed in the project since it was copied in. To be quick, it does
    /// not read a file that still has the size and time of its copy.
    pub fn project_moved_on(&self) -> Result<Capped<FileChange>> {
        refresh::moved_on(self.state()?)
    }

    /// A three-way merge of the project into the workspace. The workspace's `.git` stays as it is.
    ///
    /// Stop the sandbox and checkpoint first, and checkpoint under a new `seq` afterwards; restoring
    /// the first of those undoes the refresh, and is the way out if this is cut short.
    pub fn refresh(&self, record: &Store) -> Result<RefreshReport> {
        refresh::refresh(&mut *self.state()?, &self.surveyor(), record)
    }

    /// What [`History::restore`] would do to the files of the newest checkpoint.
    pub fn preview_restore(&self, seq: u64) -> Result<RewindPreview> {
        restore::preview(&mut *self.state()?, &self.objects, seq)
    }

    /// Makes the workspace as it was at the newest checkpoint labelled `seq` or less.
    ///
    /// Stop the sandbox and checkpoint first, and checkpoint under a new `seq` afterwards; restoring
    /// the first of those undoes the rewind. If this is cut short, call it again.
    pub fn restore(&self, seq: u64) -> Result<RewindPreview> {
        restore::restore(&mut *self.state()?, &self.surveyor(), seq)
    }

    /// Starts `fork`, a new session with an empty workspace, from the files as they were at `seq`.
    /// It gets this session's project and baseline, so the same changes show there and can be applied.
    pub fn fork_into(&self, seq: u64, fork: &History) -> Result<RewindPreview> {
        let state = &mut *self.state()?;
        restore::fork_into(state, &self.objects, seq, &mut *fork.state()?, &fork.surveyor())
    }

    fn state(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        state.catch_up()?;
        Ok(state)
    }

    fn surveyor(&self) -> Surveyor<'_> {
        let settings = self.settings.lock().clone();
        Surveyor { workspace: &self.workspace, objects: &self.objects, settings }
    }

    fn sources(&self) -> Sources<'_> {
        Sources { objects: &self.objects, trackings: &self.trackings }
    }

    fn newest_stored(&self) -> Result<Option<Checkpoint>> {
        Ok(self.db.read(|db| Checkpoint::at_or_before(db, u64::MAX))?)
    }
}
