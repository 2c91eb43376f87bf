//! What the person changes in the workspace from review: discarding, and settling a conflict.

use std::collections::{BTreeMap, HashSet};

use pidesk_confined::RelPath;
use pidesk_protocol::changes::Revision;
use pidesk_record::{
    changes::{Refusal, RefusalCause},
    review::{Discarded, Kept},
};

use crate::{
    HistoryError,
    apply::choice,
    baseline::Baseline,
    changes::Change,
    clashes,
    database::family_suffixes,
    error::Result,
    hunks,
    manifest::Head,
    node::{Node, leaf},
    objects::{Objects, Staged},
    restore,
    review::review,
    state::State,
    survey::Surveyor,
    text::texts,
};

const FOLDER_MODE: u32 = 0o755;

#[derive(Default)]
pub(crate) struct Plan {
    /// What is to be at each path.
    nodes: BTreeMap<RelPath, Option<Node>>,
    contents: Vec<Staged>,
    files: Vec<Discarded>,
}

pub(crate) fn revise(
    state: &mut State,
    surveyor: &Surveyor,
    revision: &Revision,
) -> Result<Vec<Discarded>> {
    surveyor.survey_before_overwriting(state)?;
    let Plan { nodes, contents, files } = plan(state, surveyor, revision)?;
    surveyor.objects.commit(&contents, false)?;
    state.commit(|_, state| {
        state.sealed = true;
        Ok(())
    })?;
    restore::overwrite(state, surveyor, nodes)?;
    Ok(files)
}

/// Puts `nodes` in the workspace as part of a step, whose own checkpoint then holds them.
pub(crate) fn put(
    state: &mut State,
    surveyor: &Surveyor,
    nodes: BTreeMap<RelPath, Option<Node>>,
) -> Result<()> {
    let (mut plan, baseline) = (Plan { nodes, ..Plan::default() }, state.reviewed_baseline()?);
    plan.nodes.retain(|path, node| node.as_ref() != state.head.get(path));
    plan.check(&state.head)?;
    plan.add_folders(&state.head, &baseline);
    restore::overwrite(state, surveyor, plan.nodes)
}

pub(crate) fn plan(state: &mut State, surveyor: &Surveyor, revision: &Revision) -> Result<Plan> {
    let Surveyor { objects, workspace, .. } = *surveyor;
    let (changes, baseline) = (review(state, objects, workspace)?, state.reviewed_baseline()?);
    let mut plan = Plan::default();
    match revision {
        Revision::Discard { paths, hunks } if paths.is_empty() && hunks.is_empty() => {
            return Err(HistoryError::NothingNamed);
        }
        Revision::Discard { paths, hunks } => {
            plan.discard(objects, &baseline, &changes, paths, hunks)?
        }
        Revision::Settle { path, clash, kept } => {
            let change = changes.iter().find(|change| change.shown.path == *path);
            let settled = match (change, clash) {
                (Some(change), Some(id)) => plan.settle_lines(objects, change, id, *kept)?,
                (Some(change), None) => plan.settle_file(&state.head, &change.path, *kept),
                (None, _) => None,
            };
            let path = settled.ok_or_else(|| HistoryError::OutdatedConflict(path.clone()))?;
            plan.files.push(Discarded { path: path.to_string(), hunks: Vec::new() });
        }
    }
    plan.check(&state.head)?;
    plan.add_folders(&state.head, &baseline);
    Ok(plan)
}

impl Plan {
    fn discard(
        &mut self,
        objects: &Objects,
        baseline: &Baseline,
        changes: &[Change],
        paths: &[String],
        ids: &[String],
    ) -> Result<()> {
        let mut named = choice::named(changes, paths)?;
        for selection in hunks::select(objects, baseline, changes, ids)? {
            let Change { path, new, .. } = &changes[selection.change];
            named[selection.change] = false;
            let rest = selection.diff.with(|at| !selection.named.contains(&at));
            self.write(path, &rest, new.as_ref())?;
            let hunks =
                selection.named.iter().map(|at| selection.diff.hunks[*at].header()).collect();
            self.files.push(Discarded { path: path.to_string(), hunks });
        }
        let whole = changes.iter().zip(&named).filter(|(_, is_named)| **is_named);
        let groups: HashSet<_> = whole.filter_map(|(it, _)| it.shown.group.as_ref()).collect();
        for (Change { path, old, shown, .. }, is_named) in changes.iter().zip(named) {
            if is_named || shown.group.as_ref().is_some_and(|group| groups.contains(group)) {
                self.nodes.insert(path.clone(), old.clone());
                self.files.push(Discarded { path: shown.path.clone(), hunks: Vec::new() });
            }
        }
        self.files.sort_by(|a, b| (&a.path, a.hunks.len()).cmp(&(&b.path, b.hunks.len())));
        self.files.dedup_by(|later, first| later.path == first.path);
        Ok(())
    }

    /// This and the next give the file that is settled, or `None` if it has no such conflict.
    fn settle_lines(
        &mut self,
        objects: &Objects,
        Change { path, old, new, .. }: &Change,
        id: &str,
        kept: Kept,
    ) -> Result<Option<RelPath>> {
        let Ok([original, text]) = texts(objects, [old.as_ref(), new.as_ref()])? else {
            return Ok(None);
        };
        let clash = clashes::find(&text, &original).into_iter().find(|clash| clash.id == id);
        let Some(clash) = clash else { return Ok(None) };
        self.write(path, &clash.settled(&text, kept), new.as_ref()).map(|()| Some(path.clone()))
    }

    fn settle_file(&mut self, head: &Head, path: &RelPath, kept: Kept) -> Option<RelPath> {
        let rival = clashes::rival_of(path).filter(|_| kept != Kept::Both)?;
        for suffix in family_suffixes() {
            let version = path.with_suffix(suffix);
            if kept == Kept::Agent {
                self.nodes.insert(rival.with_suffix(suffix), leaf(head.get(&version)).cloned());
            }
            self.nodes.insert(version, None);
        }
        Some(rival)
    }

    fn write(&mut self, path: &RelPath, bytes: &[u8], replaced: Option<&Node>) -> Result<()> {
        let content = Staged::inline(bytes)?;
        self.nodes.insert(path.clone(), replaced.map(|node| content.node(node.mode())));
        self.contents.push(content);
        Ok(())
    }

    /// Nothing may be lost that a rewind could not bring back, or that the person did not name.
    fn check(&self, head: &Head) -> Result<()> {
        let stays =
            |path: &RelPath| leaf(head.get(path)).is_some() && !self.nodes.contains_key(path);
        for (path, wanted) in &self.nodes {
            let now = head.get(path);
            let unsaved =
                [now, wanted.as_ref()].into_iter().flatten().find_map(Node::uncovered_reason);
            let inside = || {
                head.iter().map(|it| it.0).filter(|it| it.is_at_or_under(path) && stays(it)).min()
            };
            let in_the_way = wanted.as_ref().and_then(|_| match now {
                Some(Node::Folder { .. }) => inside().cloned(),
                _ => path.ancestors().find(stays),
            });
            let cause = (unsaved.map(RefusalCause::NotCovered))
                .or(in_the_way.map(|other| RefusalCause::GoesWith(other.to_string())));
            if let Some(cause) = cause {
                return Err(HistoryError::Untouched(Refusal { path: path.to_string(), cause }));
            }
        }
        Ok(())
    }

    /// A folder of the agent's goes once it is empty, and one that a file needs comes back.
    fn add_folders(&mut self, head: &Head, baseline: &Baseline) {
        let mut folders = BTreeMap::new();
        for (path, wanted) in &self.nodes {
            for folder in path.ancestors() {
                if wanted.is_some() {
                    let known = [head.get(&folder), baseline.get(&folder)].into_iter().flatten();
                    let known = known.into_iter().find(|node| node.is_folder()).cloned();
                    folders.insert(folder, known.or(Some(Node::Folder { mode: FOLDER_MODE })));
                } else if baseline.get(&folder).is_none() {
                    folders.entry(folder).or_insert(None);
                }
            }
        }
        self.nodes.extend(folders);
    }
}
