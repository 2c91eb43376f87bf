//! The loss check: content of the person's that a step destroyed, and the way back to it.
//!
//! It compares files and never reads a command, so a script is as plain to it as `rm`.

mod check;
mod comeback;
pub(crate) mod commits;
mod elsewhere;
mod foresight;
mod rewriting;
mod rows;
mod suspect;
mod words;

use std::collections::{BTreeMap, HashMap};

use pidesk_confined::RelPath;
use pidesk_protocol::losses::Restored;
use pidesk_record::{
    changes::{Capped, NotCovered},
    loss::{Harm, Losses, Lost},
};

use pidesk_workspace::import::Tracking;

use self::{
    check::{Check, Finding},
    comeback::Comeback,
    commits::{Commits, Trackings},
    foresight::Foresight,
    suspect::{Owners, Suspect},
};
use crate::{
    HistoryError,
    error::Result,
    manifest::{self, Delta},
    node::{Hash, Node},
    objects::Objects,
    state::State,
    survey::Surveyor,
    workspace::parse_path,
};

/// Files and folders, which take a few milliseconds.
const QUICKLY_SCANNED: usize = 2_000;

/// What the check reads, beside the history's state.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub objects: &'a Objects,
    pub trackings: &'a Trackings,
}

impl<'a> Sources<'a> {
    fn commits(self, state: &State) -> Commits<'a> {
        let project = state.project.as_ref().map(|project| project.origin.project.clone());
        Commits { project, objects: self.objects, known: self.trackings }
    }
}

/// Whether a step should wait for its checkpoint, to learn of a loss at once. It should not if none
/// is possible, or if only a long scan could tell, which would then slow every step.
pub(crate) fn is_worth_a_wait(
    state: &mut State,
    sources: Sources,
    Surveyor { workspace, settings, .. }: &Surveyor,
) -> Result<bool> {
    let Some(touched) = state.watch.touched().cloned() else {
        return Ok(state.watch.is_listening() || state.head.iter().nth(QUICKLY_SCANNED).is_none());
    };
    let baseline = state.follow_heirs()?;
    let owners = Owners { baseline: &baseline, heirs: &state.heirs, seq: u64::MAX };
    let foresight = Foresight {
        head: &state.head,
        workspace: &workspace.open()?,
        owners,
        commits: sources.commits(state),
        max_file_bytes: settings.max_file_bytes,
    };
    Ok(!foresight.rules_out_loss(touched.iter()))
}

pub(crate) fn of_step(state: &mut State, sources: Sources, seq: u64) -> Result<Losses> {
    let mut losses = Losses::default();
    for (suspect, finding) in
        with_check(state, sources, seq, false, |check, deltas| Ok(find(check, deltas)))?
    {
        let path = suspect.path.to_string();
        match finding {
            Finding::Lost(harm @ Harm::SetAside) => losses.set_aside.push(Lost { path, harm }),
            Finding::Lost(harm) => losses.lost.push(Lost { path, harm }),
            Finding::Unchecked(reason) => losses.unchecked.push(NotCovered { path, reason }),
        }
    }
    Ok(losses)
}

/// Those of the step's `lost` files that the newest checkpoint still lacks.
pub(crate) fn unrestored(
    state: &mut State,
    sources: Sources,
    seq: u64,
    lost: &Capped<Lost>,
) -> Result<Capped<Lost>> {
    if let Some(known) = state.unrestored.get(&seq) {
        return Ok(known.clone());
    }
    let given = state.db.read(|db| manifest::contents_given(db, seq))?;
    let standing = with_check(state, sources, seq, true, |check, deltas| {
        Ok(standing(check, deltas, lost, &given))
    })?;
    let files = standing.into_iter().map(|(it, harm)| Lost { path: it.path.to_string(), harm });
    Ok(state.unrestored.entry(seq).or_insert(files.collect()).clone())
}

/// What each path is to hold, if anything.
type Nodes = BTreeMap<RelPath, Option<Node>>;

/// What would bring them back: all, or those at or under `named`.
pub(crate) fn plan_comeback(
    state: &mut State,
    sources: Sources,
    seq: u64,
    lost: &Capped<Lost>,
    named: &[String],
) -> Result<(Nodes, Vec<Restored>)> {
    let given = state.db.read(|db| manifest::contents_given(db, seq))?;
    let named: Vec<_> = named.iter().map(|path| parse_path(path)).collect::<Result<_>>()?;
    with_check(state, sources, seq, true, |check, deltas| {
        let mut comeback = Comeback::new(check, deltas);
        for (suspect, harm) in standing(check, deltas, lost, &given) {
            let is_named = |place: &RelPath| {
                [place, &place.unescaped()].iter().any(|it| suspect.path.is_at_or_under(it))
            };
            if named.is_empty() || named.iter().any(is_named) {
                comeback.add(&suspect, harm)?;
            }
        }
        Ok((comeback.nodes, comeback.files))
    })
}

/// Whether `path` came from the person with work that their git does not have.
pub(crate) fn is_uncommitted(state: &mut State, sources: Sources, path: &str) -> Result<bool> {
    let (baseline, path) = (state.follow_heirs()?, parse_path(path)?);
    let origin = state.heirs.origin(&path, u64::MAX, &baseline);
    Ok(origin.is_some_and(|(path, original)| {
        sources.commits(state).tracking(path, original) != Tracking::Committed
    }))
}

fn find(check: &Check, deltas: &[Delta]) -> Vec<(Suspect, Finding)> {
    check.find(deltas.iter().map(|delta| &delta.path))
}

/// What was once `given` back is settled. If it is lost again, that is another step's loss.
fn standing(
    check: &Check,
    deltas: &[Delta],
    lost: &Capped<Lost>,
    given: &HashMap<RelPath, Vec<Hash>>,
) -> Vec<(Suspect, Harm)> {
    let mut standing: Vec<_> = if lost.omitted() > 0 {
        let harmed = |(suspect, finding)| {
            if let Finding::Lost(harm) = finding { Some((suspect, harm)) } else { None }
        };
        find(check, deltas).into_iter().filter_map(harmed).collect()
    } else {
        let by_name: HashMap<_, _> =
            deltas.iter().map(|it| (it.path.to_string(), &it.path)).collect();
        let suspect = |Lost { path, harm }: &Lost| {
            let path =
                by_name.get(path).map(|it| (*it).clone()).or_else(|| RelPath::parse(path))?;
            Some((check.suspect(&path)?, *harm))
        };
        lost.items.iter().filter_map(suspect).collect()
    };
    standing.retain(|(it, _)| {
        !given.get(&it.path).zip(it.old.object()).is_some_and(|(all, old)| all.contains(&old))
    });
    check.drop_returned(&mut standing, &check.before.head.view());
    standing
}

/// A fork has no checkpoints from before it began, so there all that had changed by then stands
/// in for the step, if that `has_lost` anything.
fn with_check<T>(
    state: &mut State,
    sources: Sources,
    seq: u64,
    has_lost: bool,
    work: impl FnOnce(&Check, &[Delta]) -> Result<T>,
) -> Result<T> {
    let baseline = state.follow_heirs()?;
    let head = &state.head;
    let (mut deltas, mut before, after) = state.db.read(|db| {
        Ok::<_, HistoryError>((
            manifest::deltas(db, seq)?,
            head.as_at(db, seq.saturating_sub(1))?,
            head.as_at(db, seq)?,
        ))
    })?;
    if deltas.is_empty() && has_lost {
        let changed = baseline.iter().filter(|(path, node)| after.get(path) != Some(node));
        let delta = |(path, old): (&RelPath, &Node)| Delta {
            path: path.clone(),
            old: Some(old.clone()),
            new: after.get(path).cloned(),
            modified: None,
        };
        deltas = changed.map(delta).collect();
        before.differences.extend(deltas.iter().map(|it| (it.path.clone(), it.old.clone())));
    }
    let owners = Owners { baseline: &baseline, heirs: &state.heirs, seq };
    work(
        &Check { objects: sources.objects, owners, commits: sources.commits(state), before, after },
        &deltas,
    )
}
