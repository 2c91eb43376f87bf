//! Taking checkpoints, and bringing the person's files into the baseline.

use pidesk_confined::RelPath;
use pidesk_record::{changes::NotCovered, checkpoint::CheckpointSummary};
use pidesk_workspace::database;

use crate::{
    HistoryError,
    baseline::{self, Entry, IMPORT_LAYER},
    budget,
    changes::Describer,
    disk::inspect,
    error::Result,
    loss::{self, Sources},
    manifest::{self, Checkpoint, Delta, View, Writer},
    node::{Node, alike, leaf},
    project,
    scan::Survey,
    state::State,
    survey::Surveyor,
    times,
    workspace::parse_path,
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

pub(crate) fn take_baseline(state: &mut State, surveyor: &Surveyor) -> Result<()> {
    begin(
        state,
        surveyor,
        |_, node| Entry { layer: IMPORT_LAYER, node: node.cloned(), attached: false },
        [],
    )
}

/// Checkpoint 0, with the baseline entry that `entry` gives for each path found and for each of `absent`.
pub(crate) fn begin(
    state: &mut State,
    surveyor: &Surveyor,
    entry: impl Fn(&RelPath, Option<&Node>) -> Entry,
    absent: impl IntoIterator<Item = RelPath>,
) -> Result<()> {
    if state.newest.is_some() {
        return Ok(());
    }
    state.commit_baseline(|db, _| {
        db.execute_batch("DELETE FROM checkpoint_head; DELETE FROM baseline_files")
    })?;
    let updates = surveyor.survey(state, Survey::Intake(&[RelPath::default()]))?;
    let save = |db: &_, path: &RelPath, node: Option<&Node>| match entry(path, node) {
        Entry { node: None, .. } => Ok(()),
        entry => entry.save(db, path),
    };
    for part in updates.chunks(ROWS_PER_COMMIT) {
        state.commit(|db, _| {
            manifest::save_head(db, part)?;
            part.iter().try_for_each(|update| save(db, &update.path, update.node.as_ref()))
        })?;
    }
    state.commit_baseline(|db, state| {
        absent.into_iter().try_for_each(|path| save(db, &path, None))?;
        state.newest.insert(Checkpoint::new(0, IMPORT_LAYER, Writer::Merge)).save(db)
    })?;
    state.head.absorb(updates);
    state.watch.scan_is_saved();
    Ok(())
}

pub(crate) fn add_to_baseline(
    state: &mut State,
    surveyor: &Surveyor,
    paths: &[String],
    source: Source,
) -> Result<()> {
    let mut roots: Vec<_> = paths.iter().map(|path| parse_path(path)).collect::<Result<_>>()?;
    let workspace = surveyor.workspace.open()?;
    for root in roots.iter_mut().filter(|root| workspace.metadata(root).is_none()) {
        *root = root.unescaped();
    }
    let journals =
        roots.iter().flat_map(|root| database::journals(workspace.root(), &root.to_path()));
    roots.extend(journals.map(|journal| RelPath::from_relative(&journal)).collect::<Vec<_>>());
    state.newest()?;
    let project = (source == Source::Project).then(|| project::open(state)).transpose()?;
    let updates = surveyor.survey(state, Survey::Intake(&roots))?;
    let live = state.head.with(updates);
    let mut files: Vec<_> = live
        .iter()
        .filter(|(path, _)| roots.iter().any(|root| path.is_at_or_under(root)))
        .collect();
    if let Some(project) = project {
        times::put_edits_last(&state.db, &workspace, state.newest()?.seq)?;
        // The agent may have made files of its own in an included folder.
        files.retain(|(path, node)| {
            let found = inspect(&project.tree, path).ok().flatten();
            found.is_some_and(|found| alike(leaf(Some(&found)), leaf(Some(node))))
        });
    }
    surveyor.objects.protect(files.iter().map(|(_, node)| *node))?;
    let entry = |node: &Node| Entry {
        node: Some(node.clone()),
        attached: source == Source::Attached,
        ..Entry::default()
    };
    let entries = files.into_iter().map(|(path, node)| (path.clone(), entry(node))).collect();
    state.commit_baseline(|db, state| {
        state.layer = baseline::add_layer(db, state.layer, entries)?;
        state.sealed = true;
        Ok(())
    })
}

pub(crate) fn take(
    state: &mut State,
    surveyor: &Surveyor,
    sources: Sources,
    seq: u64,
    survey: Survey,
    writer: Writer,
) -> Result<CheckpointSummary> {
    let newest = state.newest()?.clone();
    // What a failed checkpoint missed is still its step's work.
    let mends = writer == Writer::Nobody && (newest.failure.is_some() || newest.seq == seq);
    let writer = if mends { newest.writer } else { writer };
    if seq < newest.seq {
        let earlier = state.db.read(|db| Checkpoint::at_or_before(db, seq))?;
        if !earlier.is_some_and(|earlier| earlier.seq == seq && earlier.failure.is_none()) {
            return Err(HistoryError::OutOfOrder { seq, newest: newest.seq });
        }
    } else if (seq > newest.seq || !state.sealed)
        && let Err(error) = save(state, surveyor, seq, survey, writer)
    {
        record_failure(state, seq, writer, &error);
        return Err(error);
    }
    let mut summary = summary(state, seq)?;
    // What a rewind or a discard takes away, the person has asked it to.
    if writer != Writer::Merge {
        summary.losses = loss::of_step(state, sources, seq)?;
    } else {
        state.unrestored.clear();
    }
    Ok(summary)
}

fn save(
    state: &mut State,
    surveyor: &Surveyor,
    seq: u64,
    survey: Survey,
    writer: Writer,
) -> Result<()> {
    // Most commands change nothing. The checkpoint before then stands for them, at no sync.
    let can_stand = newest_can_stand(state)?;
    if can_stand && matches!(survey, Survey::Quick) && state.watch.is_quiet() {
        return Ok(());
    }
    let updates = surveyor.survey(state, survey)?;
    let has_new_content = !updates.is_empty();
    if can_stand && !has_new_content {
        state.watch.scan_is_saved();
        return Ok(());
    }
    state.commit(|db, state| {
        manifest::save_deltas(db, seq, &state.head, &updates)?;
        manifest::save_head(db, &updates)?;
        state.heirs.follow_again(seq);
        state.sealed = false;
        state.newest.insert(Checkpoint::new(seq, state.layer, writer)).save(db)
    })?;
    state.head.absorb(updates);
    state.watch.scan_is_saved();
    if has_new_content {
        budget::evict_over(
            surveyor.objects,
            surveyor.settings.budget_bytes,
            &state.db,
            &state.head,
        )?;
    }
    Ok(())
}

fn record_failure(state: &mut State, seq: u64, writer: Writer, error: &HistoryError) {
    // On a full disk this fails too; the caller still gets the first error.
    let _ = state.catch_up().and_then(|()| {
        let Checkpoint { seq: newest, layer, .. } = *state.newest()?;
        if newest == seq {
            return Ok(());
        }
        state.commit(|db, state| {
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

fn summary(state: &mut State, seq: u64) -> Result<CheckpointSummary> {
    let deltas = state.db.read(|db| manifest::deltas(db, seq))?;
    let mut summary = CheckpointSummary::default();
    if deltas.is_empty() {
        return Ok(summary);
    }
    let describer = Describer::new(state)?;
    let tree = |version: fn(&Delta) -> &Option<Node>| View {
        head: &state.head,
        differences: deltas.iter().map(|it| (it.path.clone(), version(it).clone())).collect(),
    };
    let trees = [tree(|delta| &delta.old), tree(|delta| &delta.new)];
    let byproducts = describer.byproducts(&trees);
    let mut changed = Vec::new();
    for Delta { path, old, new, .. } in deltas.iter().filter(|it| !byproducts.has(&it.path)) {
        if let Some(reason) = new.as_ref().and_then(Node::uncovered_reason) {
            summary.not_covered.push(NotCovered { path: path.to_string(), reason });
        }
        if new.is_some() || state.head.view().hides(path).is_none() {
            changed.extend(describer.describe(path, old.as_ref(), new.as_ref()));
        }
    }
    // Ignored files must not push the real changes off the list.
    changed.sort_by_key(|change| change.ignored);
    summary.changed = changed.into_iter().collect();
    Ok(summary)
}

pub(crate) fn is_current(state: &mut State) -> Result<bool> {
    Ok(newest_can_stand(state)? && state.watch.is_quiet())
}

/// Whether the newest checkpoint can stand for a later step that changed no file.
fn newest_can_stand(state: &State) -> Result<bool> {
    let newest = state.newest()?;
    Ok(!state.sealed && newest.layer == state.layer && newest.failure.is_none())
}
