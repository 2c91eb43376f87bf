//! Comparing the two sides of a step.

use std::collections::BTreeSet;

use pidesk_confined::RelPath;
use pidesk_record::{changes::NotCoveredReason, loss::Harm};
use pidesk_workspace::import::Tracking;
use rayon::prelude::*;

use super::{
    commits::{Commits, GitStep},
    elsewhere::Elsewhere,
    rewriting::{Rewriting, harm_to_binary, words_of},
    rows::Rows,
    suspect::{Owners, Suspect},
    words::Sampling,
};
use crate::{
    database::{self, Family},
    error::Result,
    manifest::View,
    names::is_in_git,
    node::{Node, leaf},
    objects::Objects,
};

/// The share of what went missing that has to be back.
const BACK: f64 = 0.5;

pub(super) struct Check<'a> {
    pub objects: &'a Objects,
    pub owners: Owners<'a>,
    pub commits: Commits<'a>,
    pub before: View<'a>,
    pub after: View<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finding {
    Lost(Harm),
    Unchecked(NotCoveredReason),
}

impl Check<'_> {
    /// `changed` are the paths at which the two sides differ. The findings are sorted by path.
    pub fn find<'p>(&self, changed: impl Iterator<Item = &'p RelPath>) -> Vec<(Suspect, Finding)> {
        let subjects: BTreeSet<_> = changed.filter_map(|path| self.subject_of(path)).collect();
        let examined = subjects.par_iter().filter_map(|path| {
            let suspect = self.suspect(path)?;
            let finding = self
                .examine(&suspect)
                .unwrap_or(Some(Finding::Unchecked(NotCoveredReason::Damaged)));
            Some((suspect, finding?))
        });
        let mut found: Vec<_> = examined.collect();
        if found.is_empty() {
            return found;
        }
        Elsewhere::in_tree(self.objects, self.owners, &self.after).drop_found(&mut found, None);
        let git = GitStep::between(self.objects, &self.before, &self.after);
        let is_committed =
            |it: &Suspect| self.commits.tracking(&it.origin, &it.original) == Tracking::Committed;
        found.retain(|(suspect, _)| !(git.has_switched && is_committed(suspect)));
        for (suspect, finding) in &mut found {
            if matches!(finding, Finding::Lost(_)) && git.has_set_aside(&suspect.old) {
                *finding = Finding::Lost(Harm::SetAside);
            }
        }
        let is_deleted = |it: &&(Suspect, Finding)| it.1 == Finding::Lost(Harm::Deleted);
        if let [(only, _)] = found.iter().filter(is_deleted).collect::<Vec<_>>()[..]
            && is_committed(only)
        {
            found.retain(|it| !is_deleted(&it));
        }
        found
    }

    /// Leaves those of `lost` whose content `now` does not have.
    pub fn drop_returned(&self, lost: &mut Vec<(Suspect, Harm)>, now: &View) {
        lost.retain(|(suspect, _)| !self.has_returned(suspect, now).unwrap_or(false));
        if !lost.is_empty() {
            let owners = Owners { seq: u64::MAX, ..self.owners };
            Elsewhere::in_tree(self.objects, owners, now).drop_found(lost, Some(&self.after));
        }
    }

    /// A repository's history is named by its folder.
    pub fn suspect(&self, path: &RelPath) -> Option<Suspect> {
        if *path.name() == *".git" {
            let origin = self.lost_from_history(path)?;
            let original = self.owners.baseline.get(&origin)?.clone();
            return Some(Suspect { path: path.clone(), old: original.clone(), origin, original });
        }
        let mut suspect = self.owners.suspect(path, self.before.get(path))?;
        if self.objects.is_evicted(&suspect.old).unwrap_or(true) {
            suspect.old = suspect.original.clone();
        }
        Some(suspect)
    }

    pub fn family_of(&self, suspect: &Suspect) -> Option<Family> {
        let is_database = database::is_database(self.objects, std::slice::from_ref(&suspect.old));
        is_database.unwrap_or(false).then(|| Family { database: suspect.path.clone() })
    }

    /// Git removes `HEAD` never, and objects only once a pack holds them.
    fn lost_from_history(&self, git: &RelPath) -> Option<RelPath> {
        let is_gone = |path: &RelPath| {
            [self.owners.baseline.get(path), self.before.get(path)]
                .iter()
                .all(|it| leaf(*it).is_some())
                && self.after.get(path).is_none()
        };
        let (objects, packs) = (git.with_suffix("/objects"), git.with_suffix("/objects/pack"));
        let has_pack = || {
            self.after
                .iter()
                .any(|(path, _)| path.is_at_or_under(&packs) && path.bytes().ends_with(b".pack"))
        };
        let object = self
            .before
            .differences
            .keys()
            .find(|path| path.is_at_or_under(&objects) && is_gone(path));
        object.filter(|_| !has_pack()).cloned().or(Some(git.with_suffix("/HEAD")).filter(is_gone))
    }

    /// What a change at `path` is a change to.
    fn subject_of(&self, path: &RelPath) -> Option<RelPath> {
        if is_in_git(path.bytes()) {
            let git = path.ancestors().find(|folder| *folder.name() == *".git");
            return git.filter(|_| self.after.get(path).is_none());
        }
        let is_database =
            |owner: &RelPath| self.suspect(owner).is_some_and(|it| self.family_of(&it).is_some());
        let owner =
            database::database_of_journal(path).or(database::database_of_shared_memory(path));
        Some(owner.filter(is_database).unwrap_or_else(|| path.clone()))
    }

    fn examine(&self, suspect: &Suspect) -> Result<Option<Finding>> {
        let Suspect { path, old, original, .. } = suspect;
        let new = leaf(self.after.get(path)).filter(|new| !new.is_link());
        if let Some(reason) = self.after.hides(path).or(new.and_then(Node::uncovered_reason)) {
            let was = self.before.get(path).map_or(0, Node::size);
            let has_shrunk = new.is_some_and(|new| (1..was / 2).contains(&new.size()));
            return Ok(Some(if has_shrunk {
                Finding::Lost(Harm::Shrunk)
            } else {
                Finding::Unchecked(reason)
            }));
        }
        let Some(new) = new else { return Ok(Some(Finding::Lost(Harm::Deleted))) };
        let family = self.family_of(suspect);
        if new.object() == original.object() && family.is_none() {
            return Ok(None);
        }
        let is_copy = self.owners.is_other_file(suspect, new);
        let harm = if let Some(family) = family.filter(|_| !is_copy) {
            self.harm_to_database(suspect, &family, &self.after)
        } else if old.object() == new.object() {
            None
        } else if !is_copy
            && new.size() > 0
            && self.commits.is_reverted(suspect, || self.commits.bytes(new))
        {
            Some(Harm::Reverted)
        } else {
            match Rewriting::read(self.objects, path, [original, old, new])? {
                Some(rewriting) => rewriting.harm(path, is_copy),
                None => harm_to_binary(self.objects, old, new, is_copy)?,
            }
        };
        Ok(harm.map(Finding::Lost))
    }

    fn harm_to_database(&self, suspect: &Suspect, family: &Family, now: &View) -> Option<Harm> {
        let origin = Family { database: suspect.origin.clone() };
        let saved =
            origin.members().map(|path| (path.clone(), self.owners.baseline.get(&path).cloned()));
        let read = |tree: &View, family| Rows::read(self.objects, tree, family, suspect.old.size());
        let original = read(&View { head: now.head, differences: saved.collect() }, &origin)?;
        let theirs =
            read(&self.before, family).map(|before| before.within(&original)).unwrap_or(original);
        match read(now, family) {
            _ if theirs.total() == 0 => None,
            None => Some(Harm::Overwritten),
            Some(rows) if rows.total() == 0 => Some(Harm::Emptied),
            Some(rows) if theirs.are_mostly_gone_in(&rows) => Some(Harm::Shrunk),
            Some(rows) => theirs.are_overwritten_in(&rows).then_some(Harm::Overwritten),
        }
    }

    fn has_returned(&self, suspect: &Suspect, now: &View) -> Result<bool> {
        let Suspect { path, old, original, .. } = suspect;
        if suspect.is_repository() {
            return Ok(now.get(&suspect.origin).is_some());
        }
        let Some(present) = now.get(path).filter(|node| node.object().is_some()) else {
            return Ok(false);
        };
        let left = self.after.get(path).filter(|node| node.object().is_some());
        if let Some(family) = self.family_of(suspect) {
            let is_as_left = family.members().all(|path| now.get(&path) == self.after.get(&path));
            return Ok(!is_as_left && self.harm_to_database(suspect, &family, now).is_none());
        }
        if [old.object(), original.object()].contains(&present.object()) {
            return Ok(true);
        }
        let Some(Rewriting { theirs, new: Some(new), .. }) =
            Rewriting::read(self.objects, path, [original, old, present])?
        else {
            return Ok(false);
        };
        let left = match left {
            Some(left) if left.object() == present.object() => return Ok(false),
            Some(left) => words_of(self.objects, path, left, Sampling::for_bytes(old.size()))?,
            None => None,
        };
        let left = left.unwrap_or_default();
        Ok(theirs.without(&left).share_in(&new.without(&left)) >= BACK)
    }
}
