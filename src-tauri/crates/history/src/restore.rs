//! Putting the workspace back as it was at a checkpoint.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, ErrorKind},
};

use pidesk_confined::{OWNER_ALL, RelPath, Tree, if_present};
use pidesk_protocol::changes::RewindPreview;
use pidesk_record::changes::{NotCovered, NotCoveredReason, Refusal, RefusalCause};
use pidesk_store::Db;

use crate::{
    HistoryError,
    apply::journal::Applied,
    baseline::{self, Entry, IMPORT_LAYER},
    caches,
    changes::Describer,
    checkpoint, disk,
    error::{Attempt, Result},
    manifest::{Checkpoint, Head, View},
    node::Node,
    objects::Objects,
    review::lineage::Line,
    state::State,
    survey::Surveyor,
    times::keep_order,
};

struct Plan<'a> {
    /// Sorted by path.
    steps: Vec<Step<'a>>,
    /// The mode to leave on each folder that is written in.
    folder_modes: BTreeMap<RelPath, u32>,
    /// Paths that stay as they are, with everything under them, because they are not covered.
    left: BTreeSet<&'a RelPath>,
    preview: RewindPreview,
}

struct Step<'a> {
    path: &'a RelPath,
    now: Option<&'a Node>,
    wanted: Option<&'a Node>,
}

pub(crate) fn preview(state: &mut State, objects: &Objects, seq: u64) -> Result<RewindPreview> {
    let describer = Describer::new(state)?;
    let (checkpoint, wanted) = as_at(state, seq)?;
    Ok(make_plan(objects, &state.head.view(), &wanted, &checkpoint, &describer)?.preview)
}

pub(crate) fn restore(state: &mut State, surveyor: &Surveyor, seq: u64) -> Result<RewindPreview> {
    let Surveyor { objects, workspace, .. } = *surveyor;
    let describer = Describer::new(state)?;
    let updates = surveyor.survey_before_overwriting(state)?;
    let Checkpoint { seq: target, layer, .. } = checkpoint_at(&state.db, seq)?;
    let left_behind = Checkpoint { rewound_to: Some(target), ..state.newest()?.clone() };
    let (before, after) = (state.reviewed_baseline()?, state.baseline(layer)?);
    // While the tree is a mixture, only a baseline older than both its parts is safe to apply against.
    state.commit(|db, state| {
        state.layer = baseline::shared_layer(db, state.layer, layer)?;
        state.sealed = true;
        state.newest.insert(left_behind).save(db)
    })?;

    let (checkpoint, wanted) = as_at(state, seq)?;
    let live = state.head.with(updates);
    let plan = make_plan(objects, &live, &wanted, &checkpoint, &describer)?;
    objects.protect(plan.steps.iter().filter_map(|step| step.now))?;
    let unmade = plan.carry_out(&workspace.open()?, objects)?;
    // Planned from the checkpoint, so that a repeat reports the whole rewind.
    let before_rewind = state.head.view();
    let whole = make_plan(objects, &before_rewind, &wanted, &checkpoint, &describer)?;
    keep_order(&state.db, &workspace.open()?, seq, whole.written_files())?;
    let mut preview = whole.preview;
    unmade.into_iter().for_each(|path| preview.not_covered.push(path));
    // What stays as it is keeps its baseline too, or it would look like a change to the person's work.
    let is_left = |path: &RelPath| {
        plan.left.contains(path) || path.ancestors().any(|above| plan.left.contains(&above))
    };
    let moved = after
        .iter()
        .chain(before.iter())
        .map(|(path, _)| path)
        .filter(|path| before.get(path) != after.get(path));
    let kept: Vec<_> =
        moved.filter(|path| is_left(path)).map(|path| (path.clone(), before.entry(path))).collect();
    state.commit(|db, state| {
        state.layer = if kept.is_empty() { layer } else { baseline::add_layer(db, layer, kept)? };
        Ok(())
    })?;
    Ok(preview)
}

/// Puts `nodes` in the workspace, which must be as the newest checkpoint has it.
pub(crate) fn overwrite(
    state: &mut State,
    Surveyor { objects, workspace, .. }: &Surveyor,
    nodes: BTreeMap<RelPath, Option<Node>>,
) -> Result<()> {
    let describer = Describer::new(state)?;
    let (now, wanted) = (state.head.view(), View { head: &state.head, differences: nodes });
    let plan = make_plan(objects, &now, &wanted, state.newest()?, &describer)?;
    objects.protect(plan.steps.iter().filter_map(|step| step.now))?;
    match plan.carry_out(&workspace.open()?, objects)?.pop() {
        Some(NotCovered { path, reason }) => {
            Err(HistoryError::Untouched(Refusal { path, cause: RefusalCause::NotCovered(reason) }))
        }
        None => Ok(()),
    }
}

/// `fork` and `fork_files` are those of the new session.
pub(crate) fn fork_into(
    state: &mut State,
    objects: &Objects,
    seq: u64,
    fork: &mut State,
    fork_files: &Surveyor,
) -> Result<RewindPreview> {
    let describer = Describer::new(state)?;
    let baseline = state.baseline(checkpoint_at(&state.db, seq)?.layer)?;
    let (checkpoint, then) = as_at(state, seq)?;
    let nothing = Head::default();
    let differences = then.iter().map(|(path, node)| (path.clone(), Some(node.clone()))).collect();
    let (empty, wanted) = (nothing.view(), View { head: &nothing, differences });
    let mut plan = make_plan(objects, &empty, &wanted, &checkpoint, &describer)?;
    let unmade = plan.carry_out(&fork_files.workspace.open()?, objects)?;
    keep_order(&state.db, &fork_files.workspace.open()?, seq, plan.written_files())?;
    unmade.into_iter().for_each(|path| plan.preview.not_covered.push(path));

    if let Some(project) = &state.project {
        fork.set_project(project.clone())?;
    }
    fork.set_generated(state.generated.clone())?;
    // A file that could not be copied must not look deleted, or Apply would delete the original.
    let copied: BTreeSet<_> = plan.steps.iter().map(|step| step.path).collect();
    let deleted: BTreeSet<_> = baseline
        .iter()
        .map(|(path, _)| path)
        .filter(|path| then.get(path).is_none() && then.hides(path).is_none())
        .collect();
    let entry =
        |path: &RelPath, _: Option<&Node>| Entry { layer: IMPORT_LAYER, ..baseline.entry(path) };
    checkpoint::begin(fork, fork_files, entry, deleted.iter().map(|&path| path.clone()))?;
    fork_files.objects.adopt(copied.union(&deleted).filter_map(|path| baseline.get(path)))?;
    // What was applied after `seq` is missing in the fork, just as after a rewind.
    let paths = baseline.iter().chain(then.iter()).map(|(path, _)| path).collect();
    let missing =
        state.db.read(|db| Line::to(db, seq)?.taken_back(db, objects, &state.head, &paths))?;
    fork.db.write(|db| {
        let mut applied = missing.into_values().map(|taken| taken.applied);
        applied.try_for_each(|applied| {
            Applied { apply: 0, checkpoint: 0, old: Entry::default(), ..applied }.save(db)
        })
    })?;
    Ok(plan.preview)
}

fn checkpoint_at(db: &Db, seq: u64) -> Result<Checkpoint> {
    db.read(|db| Checkpoint::at_or_before(db, seq))?.ok_or(HistoryError::NoBaseline)
}

fn as_at(state: &State, seq: u64) -> Result<(Checkpoint, View<'_>)> {
    Ok((checkpoint_at(&state.db, seq)?, state.db.read(|db| state.head.as_at(db, seq))?))
}

fn make_plan<'a>(
    objects: &Objects,
    from: &'a View,
    to: &'a View,
    checkpoint: &Checkpoint,
    describer: &Describer,
) -> Result<Plan<'a>> {
    let mut preview = RewindPreview {
        checkpoint: checkpoint.seq,
        failed_checkpoint: checkpoint.failure.clone(),
        ..RewindPreview::default()
    };
    let uncovered =
        from.iter().filter(|(_, node)| node.uncovered_reason().is_some()).map(|(path, _)| path);
    let paths: BTreeSet<_> =
        from.differences.keys().chain(to.differences.keys()).chain(uncovered).collect();
    let (mut steps, mut left) = (Vec::new(), BTreeSet::new());
    let byproducts = describer.byproducts([from, to]);
    for path in paths {
        let (now, wanted) = (from.get(path), to.get(path));
        let entry = |reason| NotCovered { path: path.to_string(), reason };
        let mut leave = |reason| {
            if !byproducts.has(path) {
                preview.not_covered.push(entry(reason));
            }
            left.insert(path);
        };
        if to.hides(path).is_some() {
            continue;
        }
        if let Some(reason) = wanted.and_then(Node::uncovered_reason) {
            leave(reason);
            continue;
        }
        let is_mount_point = now.is_some_and(Node::is_folder) && caches::may_be_a_mount_point(path);
        if now == wanted || (is_mount_point && wanted.is_none()) {
            continue;
        }
        if wanted.map_or(Ok(false), |node| objects.is_evicted(node))? {
            leave(NotCoveredReason::Evicted);
            continue;
        }
        if let Some(reason) = now.and_then(Node::uncovered_reason) {
            // Unsaved content is destroyed only to make way for something saved.
            let in_the_way = wanted.is_some()
                || path
                    .ancestors()
                    .any(|above| to.get(&above).is_some_and(|node| !node.is_folder()));
            if !in_the_way && reason != NotCoveredReason::Special {
                leave(reason);
                continue;
            }
            preview.irreversible.push(entry(reason));
        }
        if let Some(change) = describer.describe(path, now, wanted)
            && !byproducts.has(path)
        {
            preview.changed.push(change);
        }
        steps.push(Step { path, now, wanted });
    }

    let mut folder_modes = BTreeMap::new();
    for folder in steps.iter().flat_map(|step| step.path.ancestors().chain([step.path.clone()])) {
        if let Some(Node::Folder { mode }) =
            to.get(&folder).filter(|node| node.is_folder()).or(from.get(&folder))
        {
            folder_modes.insert(folder, *mode);
        }
    }
    Ok(Plan { steps, folder_modes, left, preview })
}

impl Plan<'_> {
    fn written_files(&self) -> impl Iterator<Item = &RelPath> {
        let steps = self.steps.iter().filter(|step| matches!(step.wanted, Some(Node::File { .. })));
        steps.map(|step| step.path)
    }

    /// Returns what no repeat could make either, and so must not keep the rewind from ending.
    fn carry_out(&self, tree: &Tree, objects: &Objects) -> Result<Vec<NotCovered>> {
        let restoring = |path: &RelPath, result: io::Result<()>| {
            result.attempting(format_args!("restore {path}"))
        };
        let set_mode = |path: &RelPath, mode| {
            restoring(
                path,
                if_present(tree.place(path).and_then(|place| place.set_folder_mode(mode)))
                    .map(drop),
            )
        };
        for (path, mode) in &self.folder_modes {
            set_mode(path, mode | OWNER_ALL)?;
        }
        for step in self.steps.iter().rev() {
            restoring(step.path, if_present(step.clear(tree)).map(drop))?;
        }
        let mut unmade = Vec::new();
        for step in &self.steps {
            let Err(error) = step.fill(tree, objects) else { continue };
            let reason = match error.kind() {
                ErrorKind::InvalidData => NotCoveredReason::Damaged,
                // Windows lets few people make links.
                _ if cfg!(windows) && step.wanted.is_some_and(Node::is_link) => {
                    NotCoveredReason::Unsupported
                }
                _ => return Err(error).attempting(format_args!("restore {}", step.path)),
            };
            unmade.push(NotCovered { path: step.path.to_string(), reason });
        }
        self.folder_modes.iter().rev().try_for_each(|(path, mode)| set_mode(path, *mode))?;
        Ok(unmade)
    }
}

impl Step<'_> {
    fn clear(&self, tree: &Tree) -> io::Result<()> {
        match (self.now, self.wanted) {
            (None, _) | (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => Ok(()),
            // Windows renames nothing over a read-only file, which every git object is.
            (Some(Node::File { mode, .. }), Some(Node::File { .. }))
                if cfg!(unix) || mode & 0o200 != 0 =>
            {
                Ok(())
            }
            (Some(Node::Folder { .. }), None) => match tree.place(self.path)?.remove_empty_folder()
            {
                // It holds something that is not covered, and so is left alone.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
                other => other,
            },
            _ => tree.place(self.path)?.remove_all(),
        }
    }

    fn fill(&self, tree: &Tree, objects: &Objects) -> io::Result<()> {
        match self.wanted {
            None => Ok(()),
            Some(Node::Folder { .. }) => tree.place(self.path)?.create_folder(),
            Some(node) => disk::replace(&tree.place(self.path)?, node, objects, |_| Ok(())),
        }
    }
}
