//! Taking an Apply back.

use std::collections::HashMap;

use pidesk_record::{
    changes::{ApplyReport, Refusal, RefusalCause},
    entry::Seq,
};
use pidesk_store::Store;

use super::{
    attributes::Attributes,
    journal::{self, Applied},
    plan::{Planner, Wanted},
    underway::{self, Purpose, Underway, for_undo},
};
use crate::{
    HistoryError,
    changes::{Change, Describer},
    error::Result,
    objects::Objects,
    project, review,
    state::State,
};

pub(crate) fn undo(
    state: &mut State,
    objects: &Objects,
    record: &Store,
    id: u64,
    entry: Seq,
) -> Result<ApplyReport> {
    underway::finish(state, objects, record)?;
    let project = project::open(state)?;
    let mut files = state.db.read(|db| journal::standing_of(db, id))?;
    let checkpoint = files.first().ok_or(HistoryError::NothingToUndo(id))?.checkpoint;
    let (describer, baseline) = (Describer::new(state)?, state.reviewed_baseline()?);
    let applied = state.db.read(|db| state.head.as_at(db, checkpoint))?;
    let planner = Planner {
        objects,
        project: &project,
        applied: &applied,
        outcome: &|folder| baseline.get(folder).cloned(),
    };

    let changes = files
        .iter()
        .filter_map(|file| describer.change(&file.path, file.old.original(), file.new.as_ref()));
    let mut changes: Vec<_> = changes.collect();
    review::group(objects, &mut changes, &applied, &state.db)?;
    let group_of: HashMap<_, _> = (changes.iter())
        .filter_map(|Change { path, shown, .. }| Some((path, shown.group.as_ref()?)))
        .collect();
    let mut refused = Vec::new();
    let transfer = loop {
        let (transfer, mut obstacles) = planner.plan(files.iter().map(going_back).collect())?;
        if obstacles.is_empty() {
            break transfer;
        }
        let stuck: HashMap<_, _> = (obstacles.keys())
            .filter_map(|path| Some((*group_of.get(path)?, path.to_string())))
            .collect();
        files.retain(|Applied { path, .. }| {
            let partner = || Some(RefusalCause::GoesWith(stuck.get(group_of.get(path)?)?.clone()));
            let Some(cause) = obstacles.remove(path).map(for_undo).or_else(partner) else {
                return true;
            };
            refused.push(Refusal { path: path.to_string(), cause });
            false
        });
    };
    refused.sort_by(|a, b| a.path.cmp(&b.path));
    let purpose = Purpose::Undo { entry, refused };
    underway::begin(state, objects, record, &project, Underway { id, purpose, files, transfer })
}

fn going_back(file: &Applied) -> Wanted<'_> {
    let original = file.old.original();
    let attributes = file.attributes.clone().unwrap_or_else(|| Attributes::for_original(original));
    Wanted { path: &file.path, old: file.new.clone(), new: original, attributes }
}
