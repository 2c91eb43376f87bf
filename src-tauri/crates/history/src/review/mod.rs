//! The changes as Apply sees them: which belong together, and which need the person's own word.

mod likeness;
pub(crate) mod lineage;
mod moves;

use std::collections::{HashMap, HashSet};

use pidesk_confined::RelPath;
use pidesk_protocol::{
    changes::Since,
    review::{Comparison, Outline, Outlined},
};
use pidesk_record::changes::Apart;
use pidesk_store::Db;

use crate::{
    changes::{self, Change},
    clashes, database,
    error::Result,
    manifest::{self, View},
    node::{Node, leaf},
    objects::Objects,
    state::State,
    workspace::WorkspaceFolder,
};

/// `until` counts only beside an earlier checkpoint. What is not yet applied is always the newest.
pub(crate) fn outline(
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
    Comparison { since, until }: Comparison,
    include_ignored: bool,
) -> Result<Outline> {
    let newest = state.newest.as_ref().map_or(0, |newest| newest.seq);
    let (until, changes) = match since {
        Since::Baseline => (newest, review(state, objects, workspace)?),
        Since::Seq(_) => {
            let mut changes = changes::between(state, Comparison { since, until })?;
            let files = state.db.read(|db| state.head.as_at(db, until))?;
            group(objects, &mut changes, &files, &state.db)?;
            changes.iter_mut().for_each(|change| change.shown.apart = None);
            (until.min(newest), changes)
        }
    };
    let listed = changes.into_iter().filter(|change| include_ignored || !change.shown.ignored);
    let outlined = |Change { old, new, shown, .. }| Outlined {
        change: shown,
        base: fingerprint(old.as_ref()),
        version: fingerprint(new.as_ref()),
    };
    Ok(Outline { comparison: Comparison { since, until }, files: listed.map(outlined).collect() })
}

/// The same for nodes that are alike.
fn fingerprint(node: Option<&Node>) -> String {
    let Some(node) = node else { return String::new() };
    let kind = if node.is_link() {
        "l"
    } else if node.is_executable() {
        "x"
    } else {
        ""
    };
    match (node, node.content_hash()) {
        (Node::Uncovered { size, modified, .. }, _) => format!("{size}@{modified}"),
        (_, hash) => hash.map(|hash| hex::encode(&hash.0[..16]) + kind).unwrap_or_default(),
    }
}

/// Everything not yet applied, sorted by path.
pub(crate) fn review(
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
) -> Result<Vec<Change>> {
    let mut changes = changes::between(state, Comparison::since(Since::Baseline))?;
    group(objects, &mut changes, &state.head.view(), &state.db)?;
    if state.project.is_some() && !changes.is_empty() {
        set_apart(&mut changes, state, objects, workspace)?;
    }
    Ok(changes)
}

/// Marks both ends of each move, and each database with its journals. `files` is the tree
/// that the changes lead to.
pub(crate) fn group(
    objects: &Objects,
    changes: &mut [Change],
    files: &View,
    db: &Db,
) -> Result<()> {
    let index: HashMap<_, _> =
        changes.iter().enumerate().map(|(at, change)| (change.path.clone(), at)).collect();
    let is_database = |changes: &[Change], path: &RelPath| {
        let old = index.get(path).and_then(|&at| changes[at].old.as_ref());
        let versions: Vec<_> = old.into_iter().chain(leaf(files.get(path))).cloned().collect();
        database::is_database(objects, &versions)
    };
    for at in 0..changes.len() {
        let Change { path, old, .. } = &changes[at];
        if let Some(owner) = database::database_of_journal(path)
            && is_database(changes, &owner)?
        {
            changes[at].database = Some(owner);
        } else if let Some(owner) = database::database_of_shared_memory(path)
            && old.is_none()
            && is_database(changes, &owner)?
        {
            changes[at].shown.ignored = true;
        }
    }
    let moves::Found { moves, outlived } = moves::find(objects, db, changes)?;
    outlived.into_iter().for_each(|at| changes[at].shown.apart = Some(Apart::IgnoredCopy));
    // A file can be where one move ends and the next begins.
    let next: HashMap<_, _> = moves.iter().copied().collect();
    let ends: HashSet<_> = next.values().collect();
    for &start in next.keys().filter(|at| !ends.contains(at)) {
        let group = changes[start].shown.path.clone();
        for member in std::iter::successors(Some(start), |at| next.get(at).copied()) {
            changes[member].shown.group = Some(group.clone());
        }
    }
    for (from, to) in moves {
        let source = changes[from].path.clone();
        let moved = &mut changes[to];
        (moved.shown.moved_from, moved.shown.ignored) = (Some(source.to_string()), false);
        moved.source = Some(source);
    }
    for at in 0..changes.len() {
        let Some(owner) = changes[at].database.clone() else { continue };
        let (group, ignored) = match index.get(&owner).map(|&at| &mut changes[at].shown) {
            Some(shown) => (shown.group.get_or_insert(owner.to_string()).clone(), shown.ignored),
            None => (owner.to_string(), false),
        };
        (changes[at].shown.group, changes[at].shown.ignored) = (Some(group), ignored);
    }
    Ok(())
}

fn set_apart(
    changes: &mut [Change],
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
) -> Result<()> {
    let baseline = state.reviewed_baseline()?;
    let mut attached = HashSet::new();
    for (path, node) in baseline.iter().filter(|(path, _)| baseline.is_attached(path)) {
        let versions = state.db.read(|db| manifest::versions(db, path))?;
        attached.extend(
            versions.iter().chain([node]).filter(|it| it.size() > 0).filter_map(Node::object),
        );
    }
    let is_attachment = |change: &Change| {
        let entry = baseline.entry(&change.path);
        let content = change.new.as_ref().and_then(Node::object).filter(|_| entry.node.is_none());
        entry.attached || content.is_some_and(|hash| attached.contains(&hash))
    };
    let newest = state.newest()?.seq;
    let (taken_back, unattended) = state.db.read(|db| -> rusqlite::Result<_> {
        let line = lineage::Line::to(db, newest)?;
        let changed = changes.iter().map(|change| &change.path).collect();
        Ok((line.taken_back(db, objects, &state.head, &changed)?, line.unattended(db)?))
    })?;
    let hidden = moves::into_unsaved_folders(workspace, changes, &state.head)?;

    let reasons = changes.iter().map(|change| {
        let reasons = [
            is_attachment(change).then_some(Apart::Attachment),
            (change.old.is_none() && clashes::is_kept_version(&change.path))
                .then_some(Apart::SandboxVersion),
            taken_back.get(&change.path).map(|taken| taken.reason),
            unattended.contains(&change.path).then_some(Apart::NoStep),
            hidden.contains(&change.path).then_some(Apart::IgnoredCopy),
            change.shown.apart,
        ];
        reasons.into_iter().flatten().next()
    });
    let reasons: Vec<_> = reasons.collect();
    let mut of_group = HashMap::new();
    for (change, &reason) in changes.iter().zip(&reasons) {
        let Some(group) = change.shown.group.clone() else { continue };
        let joined = of_group.entry(group).or_insert(reason);
        *joined = match (*joined, reason) {
            (Some(Apart::TakesBack), None) | (None, Some(Apart::TakesBack)) => {
                Some(Apart::TakesBackAndMore)
            }
            (Some(one), Some(other)) => Some(one.min(other)),
            (one, other) => one.or(other),
        };
    }
    for (Change { shown, .. }, reason) in changes.iter_mut().zip(reasons) {
        shown.apart = shown.group.as_ref().map_or(reason, |group| of_group[group]);
    }
    Ok(())
}
