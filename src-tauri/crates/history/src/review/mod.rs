//! The changes as Apply sees them: which belong together, and which need the person's own word.

pub(crate) mod lineage;
mod moves;

use std::collections::{HashMap, HashSet};

use pidesk_protocol::changes::{Apart, Since};

use crate::{
    History,
    changes::Change,
    database,
    error::Result,
    manifest::View,
    merge,
    node::{Node, leaf},
    path::RelPath,
    state::State,
};

impl History {
    /// Everything not yet applied, sorted by path.
    pub(crate) fn review(&self, state: &mut State) -> Result<Vec<Change>> {
        let mut changes = self.changes_since(state, Since::Baseline)?;
        self.group(&mut changes, &state.head.view())?;
        if state.project.is_some() && !changes.is_empty() {
            self.set_apart(&mut changes, state)?;
        }
        Ok(changes)
    }

    /// Marks both ends of each move, and each database with its journals. `files` is the tree
    /// that the changes lead to.
    pub(crate) fn group(&self, changes: &mut [Change], files: &View) -> Result<()> {
        let index: HashMap<_, _> =
            changes.iter().enumerate().map(|(at, change)| (change.path.clone(), at)).collect();
        let is_database = |changes: &[Change], path: &RelPath| {
            let old = index.get(path).and_then(|&at| changes[at].old.as_ref());
            let versions: Vec<_> = old.into_iter().chain(leaf(files.get(path))).cloned().collect();
            database::is_database(&self.objects, &versions)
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
        for (from, to) in moves::find(self, changes)? {
            let source = changes[from].shown.path.clone();
            changes[from].shown.group = Some(source.clone());
            changes[to].source = Some(changes[from].path.clone());
            let moved = &mut changes[to].shown;
            (moved.group, moved.moved_from, moved.ignored) =
                (Some(source.clone()), Some(source), false);
        }
        for at in 0..changes.len() {
            let Some(owner) = changes[at].database.clone() else { continue };
            let (group, ignored) = match index.get(&owner).map(|&at| &mut changes[at].shown) {
                Some(shown) => {
                    (shown.group.get_or_insert(owner.to_string()).clone(), shown.ignored)
                }
                None => (owner.to_string(), false),
            };
            (changes[at].shown.group, changes[at].shown.ignored) = (Some(group), ignored);
        }
        Ok(())
    }

    fn set_apart(&self, changes: &mut [Change], state: &mut State) -> Result<()> {
        let baseline = state.reviewed_baseline(&self.db)?;
        let attached: HashSet<_> = (baseline.iter())
            .filter(|(path, node)| baseline.original(path).is_none() && node.size() > 0)
            .filter_map(|(_, node)| node.object())
            .collect();
        let is_attachment = |change: &Change| {
            let entry = baseline.entry(&change.path);
            let content =
                change.new.as_ref().and_then(Node::object).filter(|_| entry.node.is_none());
            entry.attached || content.is_some_and(|hash| attached.contains(&hash))
        };
        let newest = state.newest()?.seq;
        let (taken_back, unattended) = self.db.read(|db| -> rusqlite::Result<_> {
            let line = lineage::Line::to(db, newest)?;
            let changed = changes.iter().map(|change| &change.path).collect();
            Ok((line.taken_back(db, &state.head, &changed)?, line.unattended(db)?))
        })?;
        let hidden = moves::into_unsaved_folders(self, changes, &state.head)?;

        let reasons = changes.iter().map(|change| {
            let reasons = [
                is_attachment(change).then_some(Apart::Attachment),
                (change.old.is_none() && merge::is_kept_version(&change.path))
                    .then_some(Apart::SandboxVersion),
                taken_back.get(&change.path).map(|taken| taken.reason),
                unattended.contains(&change.path).then_some(Apart::NoStep),
                hidden.contains(&change.path).then_some(Apart::MovedToUnsaved),
            ];
            reasons.into_iter().flatten().next()
        });
        let reasons: Vec<_> = reasons.collect();
        let mut of_group = HashMap::new();
        for (change, reason) in changes.iter().zip(&reasons) {
            if let Some((group, reason)) = change.shown.group.clone().zip(*reason) {
                of_group
                    .entry(group)
                    .and_modify(|other| *other = reason.min(*other))
                    .or_insert(reason);
            }
        }
        for (Change { shown, .. }, reason) in changes.iter_mut().zip(reasons) {
            shown.apart = shown.group.as_ref().map_or(reason, |group| of_group.get(group).copied());
        }
        Ok(())
    }
}
