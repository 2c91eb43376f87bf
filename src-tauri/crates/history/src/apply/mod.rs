//! Writing reviewed changes to the project: all that were chosen, or none.

mod attributes;
mod branch;
pub(crate) mod choice;
mod exchange;
mod in_use;
pub(crate) mod journal;
mod plan;
mod report;
mod reviewed;
mod transfer;
mod underway;
mod undo;
mod write;

use std::collections::{HashMap, HashSet};

use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::changes::{ApplyReport, Refusal};
use pidesk_store::Store;

use self::{
    attributes::Attributes,
    choice::Chosen,
    journal::Applied,
    plan::{Planner, Wanted},
    underway::{Purpose, Underway},
};
pub(crate) use self::{
    branch::to_branch,
    underway::{finish, is_unfinished},
    undo::undo,
};
use crate::{
    baseline::{self, Entry},
    changes::Change,
    error::Result,
    manifest::Checkpoint,
    objects::Objects,
    project::{self, ProjectFolder},
    state::State,
    workspace::WorkspaceFolder,
};

pub(crate) fn apply(
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
    record: &Store,
    choice: &ApplyChoice,
) -> Result<ApplyReport> {
    finish(state, objects, record)?;
    let project = project::open(state)?;
    let (checkpoint, baseline) = (state.newest()?.seq, state.reviewed_baseline()?);
    let Chosen { changes, mut refused, passed_over } =
        reviewed::chosen(state, objects, workspace, record, choice)?;
    let wanted = changes.iter().filter(|it| it.new.is_some() || !baseline.is_attached(&it.path));
    let wanted = wanted.map(|change| Wanted {
        path: &change.path,
        old: baseline.original(&change.path).cloned(),
        new: change.new.as_ref(),
        attributes: attributes_for(change, &project),
    });
    let files = state.head.view();
    let planner = Planner {
        objects,
        project: &project,
        applied: &files,
        outcome: &|folder| files.get(folder).cloned(),
    };
    let (transfer, obstacles) = planner.plan(wanted.collect())?;
    refused.extend(
        obstacles.into_iter().map(|(path, cause)| Refusal { path: path.to_string(), cause }),
    );
    if !refused.is_empty() {
        return report::record_refusal(record, refused, passed_over);
    }
    let written: HashSet<_> = transfer.writes.iter().map(|write| &write.path).collect();
    accept_as_the_persons(state, objects, changes.iter().filter(|it| !written.contains(&it.path)))?;
    if transfer.writes.is_empty() {
        return Ok(ApplyReport { passed_over, ..ApplyReport::default() });
    }

    let id = state.db.read(journal::next_apply)?;
    objects.protect(transfer.writes.iter().filter_map(|write| write.new.as_ref()))?;
    // Both ends of a move go into one layer, or a rewind could leave just the one to take back.
    let sources: HashMap<_, _> =
        changes.iter().filter_map(|it| Some((&it.path, it.source.as_ref()?))).collect();
    let entry = |path| {
        let (own, source) = (baseline.entry(path), sources.get(path).map(|it| baseline.entry(it)));
        Entry { layer: own.layer.max(source.unwrap_or_default().layer), ..own }
    };
    let files = transfer.writes.iter().map(|write| Applied {
        apply: id,
        checkpoint,
        path: write.path.clone(),
        old: entry(&write.path),
        new: write.new.clone(),
        attributes: write.old.as_ref().map(|_| write.attributes.clone()),
    });
    let purpose = Purpose::Apply { checkpoint, passed_over };
    underway::begin(
        state,
        objects,
        record,
        &project,
        Underway { id, purpose, files: files.collect(), transfer },
    )
}

/// Changes that the project already has are the person's work. Like a refresh they get a layer
/// of their own, so that a rewind followed by an Apply cannot take them away.
fn accept_as_the_persons<'a>(
    state: &mut State,
    objects: &Objects,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<()> {
    let entry = |it: &Change| (it.path.clone(), Entry { node: it.new.clone(), ..Entry::default() });
    let entries: Vec<_> = changes.map(entry).collect();
    if entries.is_empty() {
        return Ok(());
    }
    objects.protect(entries.iter().filter_map(|(_, entry)| entry.node.as_ref()))?;
    let newest = state.newest()?.clone();
    state.commit_baseline(|db, state| {
        let layer = baseline::add_layer(db, newest.layer, entries)?;
        if state.layer == newest.layer {
            state.layer = layer;
        }
        state.newest.insert(Checkpoint { layer, ..newest }).save(db)
    })
}

/// A moved file keeps those of its source.
fn attributes_for(change: &Change, project: &ProjectFolder) -> Attributes {
    let of_source = change.source.as_ref().and_then(|source| {
        Attributes::of(&project.tree.place(source).ok()?.open_file().ok()?).ok()
    });
    of_source.unwrap_or_else(|| Attributes::for_new(change.new.as_ref()))
}
