//! Writing reviewed changes to the project, and taking them back.

use pidesk_protocol::changes::{
    AppliedFile, ApplyReport, ChangeStatus, Refusal, RefusalCause, Since,
};

use crate::{
    History, HistoryError,
    baseline::{self, Baseline, Entry},
    changes::{self, Change},
    error::{Attempt, Result},
    journal::{self, Write},
    manifest::{Checkpoint, Head},
    names,
    node::{Node, alike, leaf},
    path::RelPath,
    project::ProjectFolder,
    refresh::has_conflict_markers,
    state::State,
};

const FILES_NAMED_IN_MESSAGE: usize = 30;

#[derive(Default)]
struct Sorted {
    /// Each with its baseline entry and what to write.
    intended: Vec<(RelPath, Entry, Option<Node>)>,
    already_there: Vec<(RelPath, Entry)>,
    refused: Vec<Refusal>,
}

impl History {
    /// Writes the newest checkpoint's version of the named files or folders to the project, or with
    /// no names every change that is not ignored. An ignored file is written only if named itself.
    ///
    /// Files are applied or refused one by one. If this is cut short, call it again.
    pub fn apply(&self, paths: &[String]) -> Result<ApplyReport> {
        let state = &mut *self.state()?;
        let project = ProjectFolder::open(&state.project()?.origin)?;
        // Chosen first, so that repeating a cut Apply can name files that it had already written.
        let chosen = choose(self.changes_since(state, Since::Baseline)?, paths)?;
        let recovered = self.settle_cut_apply(state, &project)?;
        let baseline = state.reviewed_baseline(&self.db)?;
        let Sorted { intended, already_there, mut refused } =
            self.sort_out(chosen, &baseline, &project, &state.head);
        let new_nodes = intended.iter().filter_map(|(_, _, new)| new.as_ref());
        self.objects.protect(new_nodes)?;
        self.accept_as_the_persons(state, already_there)?;
        let (id, writes) = state.commit(&self.db, |db, _| {
            // One undo covers an Apply and the repeat that finished it.
            let id = recovered.map_or_else(|| journal::next_apply(db), Ok)?;
            let writes =
                intended.into_iter().map(|(path, old, new)| Write::intend(db, id, path, old, new));
            Ok((id, writes.collect::<rusqlite::Result<Vec<_>>>()?))
        })?;

        let mut outcomes = Vec::new();
        for write in &writes {
            let outcome = project.swap(self, &write.path, write.old.original(), write.new.as_ref());
            if outcome.is_ok() && write.new.is_none() {
                prune_after_deleting(&project, &state.head, &write.path);
            }
            outcomes.push(outcome.is_ok());
            refused
                .extend(outcome.err().map(|cause| Refusal { path: write.path.to_string(), cause }));
        }
        let applied = self.commit_baseline(state, |db, _| {
            record_outcomes(db, &writes, outcomes)?;
            journal::applied(db, id)
        })?;

        let mut report = ApplyReport { refused, ..ApplyReport::default() };
        for write in &applied {
            report.applied.push(applied_file(
                &write.path,
                write.old.original(),
                write.new.as_ref(),
            ));
            if write.new.is_some() && names::runs_by_itself(&write.path) {
                report.flagged.push(write.path.to_string());
            }
        }
        report.id = (!applied.is_empty()).then_some(id as u64);
        report.applied.sort_by(|a, b| a.path.cmp(&b.path));
        report.refused.sort_by(|a, b| a.path.cmp(&b.path));
        report.commit_message = commit_message(&report.applied);
        Ok(report)
    }

    /// Puts back the originals that an Apply replaced, except those that have changed since.
    /// They become changes again. The report has an id while some files remain to be undone.
    pub fn undo_apply(&self, id: u64) -> Result<ApplyReport> {
        let state = &mut *self.state()?;
        let project = ProjectFolder::open(&state.project()?.origin)?;
        self.settle_cut_apply(state, &project)?;
        let writes = self.db.read(|db| journal::applied(db, id as i64))?;
        if writes.is_empty() {
            return Err(HistoryError::NothingToUndo(id));
        }
        let baseline = state.reviewed_baseline(&self.db)?;
        let mut report = ApplyReport::default();
        let mut undone = Vec::new();
        for write in writes.iter().rev() {
            let (path, original, new) = (&write.path, write.old.original(), write.new.as_ref());
            let outcome = project
                .swap(self, path, new, original)
                .or_else(|cause| if project.holds(path, original) { Ok(()) } else { Err(cause) });
            match outcome {
                Ok(()) => {
                    project
                        .tree
                        .prune(path, |folder| baseline.get(folder).is_some_and(Node::is_folder));
                    report.applied.push(applied_file(path, new, original));
                    undone.push(write);
                }
                Err(cause) => {
                    let cause =
                        if cause.refresh_helps() { RefusalCause::ChangedSinceApply } else { cause };
                    report.refused.push(Refusal { path: path.to_string(), cause });
                }
            }
        }
        self.commit_baseline(state, |db, _| {
            undone.iter().try_for_each(|write| write.mark_undone(db))
        })?;
        report.id = (!report.refused.is_empty()).then_some(id);
        report.applied.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(report)
    }

    fn sort_out(
        &self,
        mut chosen: Vec<Change>,
        baseline: &Baseline,
        project: &ProjectFolder,
        head: &Head,
    ) -> Sorted {
        // Deletions go first: they may make way for a folder, or for a name in another letter case.
        chosen.sort_by_key(|change| change.new.is_some());

        let mut sorted = Sorted::default();
        for change in chosen {
            let old = baseline.entry(&change.path);
            let failed = |error: HistoryError| Some(RefusalCause::Failed(error.to_string()));
            if let Some(cause) = self.objection(&change).unwrap_or_else(failed) {
                sorted.refused.push(Refusal { path: change.shown.path, cause });
            } else if alike(leaf(old.node.as_ref()), change.new.as_ref()) {
                // The Apply that was cut short got this far.
                if change.new.is_none() {
                    prune_after_deleting(project, head, &change.path);
                }
            } else if (old.attached && change.new.is_none())
                || project.holds(&change.path, change.new.as_ref())
            {
                sorted
                    .already_there
                    .push((change.path, Entry { node: change.new, ..Entry::default() }));
            } else {
                sorted.intended.push((change.path, old, change.new));
            }
        }
        sorted
    }

    /// Changes that the project already has are the person's work. Like a refresh they get a layer
    /// of their own, so that a rewind followed by an Apply cannot take them away.
    fn accept_as_the_persons(
        &self,
        state: &mut State,
        entries: Vec<(RelPath, Entry)>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.objects.protect(entries.iter().filter_map(|(_, entry)| entry.node.as_ref()))?;
        let newest = state.newest()?.clone();
        self.commit_baseline(state, |db, state| {
            let layer = baseline::add_layer(db, newest.layer, entries)?;
            if state.layer == newest.layer {
                state.layer = layer;
            }
            state.newest.insert(Checkpoint { layer, ..newest }).save(db)
        })
    }

    /// Finds out from the project which writes of a cut Apply happened. Returns that Apply.
    pub(crate) fn settle_cut_apply(
        &self,
        state: &mut State,
        project: &ProjectFolder,
    ) -> Result<Option<i64>> {
        let writes = self.db.read(journal::pending)?;
        let Some(first) = writes.first() else { return Ok(None) };
        let mut outcomes = Vec::new();
        for Write { path, new, .. } in &writes {
            project.remove_draft(self, path).attempting(format_args!("tidy up beside {path}"))?;
            outcomes.push(project.holds(path, new.as_ref()));
        }
        self.commit_baseline(state, |db, _| record_outcomes(db, &writes, outcomes))?;
        Ok(Some(first.apply))
    }

    /// What rules a change out whatever the project holds.
    fn objection(&self, Change { path, old, new, .. }: &Change) -> Result<Option<RefusalCause>> {
        if let Some(reason) = [new, old].into_iter().flatten().find_map(Node::uncovered_reason) {
            return Ok(Some(RefusalCause::NotCovered(reason)));
        }
        if let Some(Node::Link { target }) = new {
            return Ok((!names::link_stays_inside(path, target))
                .then_some(RefusalCause::LinkLeavesProject));
        }
        let marked = |node: &Option<Node>| -> Result<bool> {
            Ok(self.texts([node.as_ref()])?.is_ok_and(|[text]| has_conflict_markers(&text)))
        };
        Ok((marked(new)? && !marked(old)?).then_some(RefusalCause::UnresolvedConflict))
    }
}

fn choose(changes: Vec<Change>, paths: &[String]) -> Result<Vec<Change>> {
    let mut is_chosen: Vec<_> =
        changes.iter().map(|change| paths.is_empty() && !change.shown.ignored).collect();
    for path in paths {
        let choice = RelPath::parse(path)?;
        let name = choice.to_string();
        let mut found = false;
        for (Change { shown, .. }, is_chosen) in changes.iter().zip(&mut is_chosen) {
            let is_inside = choice.is_root()
                || shown.path.strip_prefix(&name).is_some_and(|rest| rest.starts_with('/'));
            if shown.path == name || (is_inside && !shown.ignored) {
                (found, *is_chosen) = (true, true);
            }
        }
        if !found {
            return Err(HistoryError::NotChanged(path.clone()));
        }
    }
    Ok(changes
        .into_iter()
        .zip(is_chosen)
        .filter_map(|(change, is_chosen)| is_chosen.then_some(change))
        .collect())
}

fn prune_after_deleting(project: &ProjectFolder, head: &Head, path: &RelPath) {
    project.tree.prune(path, |folder| head.get(folder).is_some_and(Node::is_folder));
}

fn record_outcomes(
    db: &rusqlite::Connection,
    writes: &[Write],
    happened: Vec<bool>,
) -> rusqlite::Result<()> {
    writes.iter().zip(happened).try_for_each(|(write, happened)| {
        if happened { write.mark_applied(db) } else { write.abandon(db) }
    })
}

fn applied_file(path: &RelPath, before: Option<&Node>, after: Option<&Node>) -> AppliedFile {
    let hash = |node: Option<&Node>| node.and_then(Node::content_hash).map(String::from);
    AppliedFile {
        path: path.to_string(),
        status: changes::status(before, after),
        hash_before: hash(before),
        hash_after: hash(after),
    }
}

fn commit_message(files: &[AppliedFile]) -> String {
    let line = |file: &AppliedFile| {
        let verb = match file.status {
            ChangeStatus::Added => "Add",
            ChangeStatus::Modified => "Update",
            ChangeStatus::Deleted => "Remove",
        };
        format!("{verb} {}", file.path.replace(char::is_control, " "))
    };
    match files {
        [] => String::new(),
        [only] => line(only),
        _ => {
            let listed =
                files.iter().take(FILES_NAMED_IN_MESSAGE).map(|file| format!("\n- {}", line(file)));
            let more = if files.len() > FILES_NAMED_IN_MESSAGE { "\n- and more" } else { "" };
            format!("Change {} files\n{}{more}", files.len(), listed.collect::<String>())
        }
    }
}
