//! Seeing an Apply or an undo through, from its intent in the record to its outcome.

use pidesk_confined::if_present;
use pidesk_record::{
    changes::{ApplyReport, Refusal, RefusalCause},
    entry::{Body, Seq},
};
use pidesk_store::{Db, Store};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::{
    journal::{self, Applied},
    report::{self, Direction},
    transfer::{Phase, Transfer},
};
use crate::{
    columns::Json,
    disk,
    error::{Attempt, Result},
    objects::Objects,
    project::{self, ProjectFolder},
    state::State,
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

pub(crate) fn is_unfinished(db: &Db) -> Result<bool> {
    let query =
        "SELECT 1 FROM transfer UNION ALL SELECT 1 FROM applied_files WHERE state = 'pending'";
    Ok(db.read(|db| db.prepare_cached(query)?.exists([]))?)
}

pub(crate) fn finish(state: &mut State, objects: &Objects, record: &Store) -> Result<()> {
    if !is_unfinished(&state.db)? {
        return Ok(());
    }
    let project = project::open(state)?;
    let (underway, phase) = match state.db.read(Underway::load)? {
        Some(underway) => underway,
        None => adopt_doubtful(state, objects, &project)?,
    };
    carry_out(state, objects, record, &project, &underway, Some(phase)).map(drop)
}

pub(super) fn begin(
    state: &mut State,
    objects: &Objects,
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
        Ok(underway.save(commit.db())?)
    })?;
    carry_out(state, objects, record, project, &underway, None)
}

fn carry_out(
    state: &mut State,
    objects: &Objects,
    record: &Store,
    project: &ProjectFolder,
    underway: &Underway,
    resumed_at: Option<Phase>,
) -> Result<ApplyReport> {
    let (transfer, interrupted) = (&underway.transfer, resumed_at.is_some());
    let mut phase = resumed_at.unwrap_or(Phase::Staging);
    let refused = loop {
        phase = match phase {
            Phase::Staging => transfer.stage(project, objects),
            Phase::Swapping => transfer.swap(project, objects, interrupted),
            Phase::TakingBack(cause) => transfer.take_back(project, objects, cause)?,
            Phase::Made => break None,
            Phase::Refused(refused) => break Some(refused),
        };
        state.commit_baseline(|db, _| underway.advance(db, &phase))?;
    };
    let displaced = transfer.clear(project, objects);
    if refused.is_none() {
        transfer.tidy_folders(project);
    }
    let report = ApplyReport { displaced, interrupted, ..underway.report(refused, interrupted) };
    let body = Box::new(report.clone());
    let body = match underway.purpose {
        Purpose::Apply { .. } => Body::Apply { report: body },
        Purpose::Undo { entry, .. } => Body::UndoApply { apply: entry, report: body },
    };
    record.commit(|commit| {
        commit.append(body)?;
        Ok(Underway::forget(commit.db())?)
    })?;
    Ok(report)
}

/// An Apply that was cut in format 1 or 2 counts as far as it got, so that it can be undone.
fn adopt_doubtful(
    state: &mut State,
    objects: &Objects,
    project: &ProjectFolder,
) -> Result<(Underway, Phase)> {
    let mut files = state.db.read(journal::doubtful)?;
    let (id, checkpoint) = files.first().map_or((0, 0), |file| (file.apply, file.checkpoint));
    for Applied { path, .. } in &files {
        if_present(project.tree.place(path).and_then(|place| disk::remove_draft(&place, objects)))
            .attempting(format_args!("tidy up beside {path}"))?;
    }
    files.retain(|file| project.holds(&file.path, file.new.as_ref()));
    let purpose = Purpose::Apply { checkpoint, passed_over: Vec::new() };
    let underway = Underway { id, purpose, files, transfer: Transfer::default() };
    state.commit_baseline(|db, _| {
        journal::forget_doubtful(db)?;
        underway.save(db)?;
        underway.advance(db, &Phase::Made)
    })?;
    Ok((underway, Phase::Made))
}

impl Underway {
    fn save(&self, db: &Connection) -> rusqlite::Result<()> {
        let values = params![Json(Phase::Staging), Json(self)];
        db.execute("INSERT INTO transfer VALUES (1, ?, ?)", values).map(drop)
    }

    fn load(db: &Connection) -> rusqlite::Result<Option<(Self, Phase)>> {
        let read = |row: &Row| row.try_into().map(|(Json(plan), Json(phase))| (plan, phase));
        db.prepare_cached("SELECT plan, phase FROM transfer")?.query_row([], read).optional()
    }

    fn forget(db: &Connection) -> rusqlite::Result<()> {
        db.execute("DELETE FROM transfer", []).map(drop)
    }

    fn advance(&self, db: &Connection, phase: &Phase) -> rusqlite::Result<()> {
        if let Phase::Made = phase {
            self.files.iter().try_for_each(|file| match self.purpose {
                Purpose::Apply { .. } => file.mark_applied(db),
                Purpose::Undo { .. } => file.mark_undone(db),
            })?;
        }
        db.execute("UPDATE transfer SET phase = ?", [Json(phase)]).map(drop)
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
