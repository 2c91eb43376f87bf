//! Seeing an Apply or an undo through, from its intent in the record to its outcome.

use std::ffi::OsStr;

use pidesk_record::{
    changes::{ApplyReport, Refusal, RefusalCause},
    entry::{Body, Seq},
};
use pidesk_store::Store;
use serde::{Deserialize, Serialize};

use super::{
    journal::{self, Applied},
    report::{self, Direction},
    transfer::{Phase, Transfer},
};
use crate::{
    History,
    error::{Attempt, Result},
    project::ProjectFolder,
    state::State,
    tree,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Underway {
    /// Of the Apply, also when it is being undone.
    pub id: u64,
    pub purpose: Purpose,
    pub files: Vec<Applied>,
    pub transfer: Transfer,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    Apply {
        checkpoint: Seq,
        passed_over: Vec<Refusal>,
    },
    /// `entry` is the Apply's in the record, and `refused` what of it has to stay.
    Undo {
        entry: Seq,
        refused: Vec<Refusal>,
    },
}

impl History {
    /// Whether a process died during an Apply or an undo.
    pub fn has_unfinished_apply(&self) -> Result<bool> {
        Ok(self.db.read(journal::is_unfinished)?)
    }

    /// Finishes that Apply or undo, or takes it back if the project has since changed in its way.
    pub fn finish_apply(&self, record: &Store) -> Result<()> {
        self.finish_in(&mut *self.state()?, record)
    }

    pub(crate) fn finish_in(&self, state: &mut State, record: &Store) -> Result<()> {
        if !self.has_unfinished_apply()? {
            return Ok(());
        }
        let project = self.open_project(state)?;
        let (underway, phase) = match self.db.read(journal::underway)? {
            Some(underway) => underway,
            None => self.adopt_doubtful(state, &project)?,
        };
        self.carry_out(state, record, &project, &underway, Some(phase)).map(drop)
    }

    pub(super) fn begin_transfer(
        &self,
        state: &mut State,
        record: &Store,
        project: &ProjectFolder,
        underway: Underway,
    ) -> Result<ApplyReport> {
        let (direction, undoes) = match underway.purpose {
            Purpose::Apply { .. } => (Direction::Forth, None),
            Purpose::Undo { entry, .. } => (Direction::Back, Some(entry)),
        };
        record.commit(|commit| {
            commit.append(Body::ApplyIntent {
                files: report::listed(&underway.files, direction),
                undoes,
            })?;
            Ok(journal::begin(commit.db(), &underway)?)
        })?;
        self.carry_out(state, record, project, &underway, None)
    }

    fn carry_out(
        &self,
        state: &mut State,
        record: &Store,
        project: &ProjectFolder,
        underway: &Underway,
        resumed_at: Option<Phase>,
    ) -> Result<ApplyReport> {
        let (transfer, interrupted) = (&underway.transfer, resumed_at.is_some());
        let mut phase = resumed_at.unwrap_or(Phase::Staging);
        let refused = loop {
            phase = match phase {
                Phase::Staging => transfer.stage(project, self),
                Phase::Swapping => transfer.swap(project, self, interrupted),
                Phase::TakingBack(cause) => transfer.take_back(project, self, cause)?,
                Phase::Made => break None,
                Phase::Refused(refused) => break Some(refused),
            };
            self.commit_baseline(state, |db, _| underway.advance(db, &phase))?;
        };
        let displaced = transfer.clear(project, self);
        if refused.is_none() {
            transfer.tidy_folders(project);
        }
        let report =
            ApplyReport { displaced, interrupted, ..underway.report(refused, interrupted) };
        let body = Box::new(report.clone());
        let body = match underway.purpose {
            Purpose::Apply { .. } => Body::Apply { report: body },
            Purpose::Undo { entry, .. } => Body::UndoApply { apply: entry, report: body },
        };
        record.commit(|commit| {
            commit.append(body)?;
            Ok(journal::end(commit.db())?)
        })?;
        Ok(report)
    }

    /// An Apply that was cut in format 1 or 2 counts as far as it got, so that it can be undone.
    fn adopt_doubtful(
        &self,
        state: &mut State,
        project: &ProjectFolder,
    ) -> Result<(Underway, Phase)> {
        let mut files = self.db.read(journal::doubtful)?;
        let (id, checkpoint) = files.first().map_or((0, 0), |file| (file.apply, file.checkpoint));
        for Applied { path, .. } in &files {
            let draft =
                project.tree.place(path).and_then(|it| it.sibling(OsStr::new(&self.draft_name)));
            tree::if_present(draft.and_then(|draft| draft.remove_file()))
                .attempting(format_args!("tidy up beside {path}"))?;
        }
        files.retain(|file| project.holds(&file.path, file.new.as_ref()));
        let purpose = Purpose::Apply { checkpoint, passed_over: Vec::new() };
        let underway = Underway { id, purpose, files, transfer: Transfer::default() };
        self.commit_baseline(state, |db, _| {
            journal::forget_doubtful(db)?;
            journal::begin(db, &underway)?;
            underway.advance(db, &Phase::Made)
        })?;
        Ok((underway, Phase::Made))
    }
}

impl Underway {
    fn advance(&self, db: &rusqlite::Connection, phase: &Phase) -> rusqlite::Result<()> {
        if let Phase::Made = phase {
            self.files.iter().try_for_each(|file| match self.purpose {
                Purpose::Apply { .. } => file.mark_applied(db),
                Purpose::Undo { .. } => file.mark_undone(db),
            })?;
        }
        journal::advance(db, phase)
    }

    /// With `refused`, nothing was written.
    fn report(&self, refused: Option<Vec<Refusal>>, interrupted: bool) -> ApplyReport {
        let files = if refused.is_none() { &self.files[..] } else { &[] };
        let refused = refused.unwrap_or_default();
        match &self.purpose {
            Purpose::Apply { checkpoint, passed_over } => ApplyReport {
                // One that a crash cut keeps its turn to be undone, or an undo would take the one before.
                id: (refused.is_empty() || interrupted).then_some(self.id),
                checkpoint: Some(*checkpoint),
                refused,
                passed_over: passed_over.clone(),
                ..report::of_apply(files)
            },
            Purpose::Undo { refused: staying, .. } => {
                let refused = refused
                    .into_iter()
                    .map(|Refusal { path, cause }| Refusal { path, cause: for_undo(cause) });
                let refused: Vec<_> = staying.iter().cloned().chain(refused).collect();
                ApplyReport {
                    id: (!refused.is_empty()).then_some(self.id),
                    applied: report::listed(files, Direction::Back),
                    refused,
                    ..ApplyReport::default()
                }
            }
        }
    }
}

/// A refresh is no help to an undo.
pub(super) fn for_undo(cause: RefusalCause) -> RefusalCause {
    if cause.refresh_helps() { RefusalCause::ChangedSinceApply } else { cause }
}
