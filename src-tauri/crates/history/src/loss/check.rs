//! Comparing the two sides of a step.

use std::collections::BTreeSet;

use pidesk_confined::RelPath;
use pidesk_record::{changes::NotCoveredReason, loss::Harm};
use pidesk_workspace::import::Tracking;
use rayon::prelude::*;

use super::{
    commits::{Commits, GitStep},
    elsewhere::Elsewhere,
    rewriting::{Rewriting, harm_to_binary},
    rows::Rows,
    suspect::{Owners, Suspect},
    words::{Sampling, Words},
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
        Elsewhere::in_tree(self.objects, self.owners, &self.after).drop_found(&mut found);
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
            Elsewhere::in_tree(self.objects, owners, now).drop_found(lost);
        }
    }

    /// A repository's history is lost with its `HEAD`, and is named by its folder.
    pub fn suspect(&self, path: &RelPath) -> Option<Suspect> {
        if *path.name() == *".git" {
            let head = path.join("HEAD".as_ref());
            let original = self.owners.baseline.get(&head)?.clone();
            let old = self.before.get(&head)?.clone();
            return Some(Suspect { path: path.clone(), old, origin: head, original });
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

    /// What a change at `path` is a change to.
    fn subject_of(&self, path: &RelPath) -> Option<RelPath> {
        if is_in_git(path.bytes()) {
            let is_head = *path.name() == *"HEAD" && *path.parent().name() == *".git";
            return (is_head && self.after.get(path).is_none()).then(|| path.parent());
        }
        let is_database =
            |owner: &RelPath| self.suspect(owner).is_some_and(|it| self.family_of(&it).is_some());
        let owner =
            database::database_of_journal(path).or(database::database_of_shared_memory(path));
        Some(owner.filter(is_database).unwrap_or_else(|| path.clone()))
    }

    fn examine(&self, suspect: &Suspect) -> Result<Option<Finding>> {
        let Suspect { path, old, origin, original } = suspect;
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
        if new.object() == original.object() && self.family_of(suspect).is_none() {
            return Ok(None);
        }
        let is_copy = self.owners.is_other_file(suspect, new);
        let harm = if let Some(family) = self.family_of(suspect).filter(|_| !is_copy) {
            self.harm_to_database(suspect, &family, &self.after)
        } else if old.object() == new.object() {
            None
        } else if !is_copy
            && new.size() > 0
            && self.commits.is_reverted(origin, original, || self.commits.bytes(new))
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
        let original = Rows::count(
            self.objects,
            &View { head: now.head, differences: saved.collect() },
            &origin,
        )?;
        let before = Rows::count(self.objects, &self.before, family);
        let theirs = before.map(|before| before.within(&original)).unwrap_or(original);
        match Rows::count(self.objects, now, family) {
            _ if theirs.total() == 0 => None,
            None => Some(Harm::Overwritten),
            Some(rows) if rows.total() == 0 => Some(Harm::Emptied),
            Some(rows) => theirs.are_mostly_gone_in(&rows).then_some(Harm::Shrunk),
        }
    }

    fn has_returned(&self, suspect: &Suspect, now: &View) -> Result<bool> {
        let Suspect { path, old, original, .. } = suspect;
        if *path.name() == *".git" {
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
        let Some(Rewriting { theirs, new }) =
            Rewriting::read(self.objects, path, [original, old, present])?
        else {
            return Ok(false);
        };
        let left = match left {
            Some(left) if left.object() == present.object() => return Ok(false),
            Some(left) => Words::of(self.objects, left, Sampling::for_bytes(old.size()))?,
            None => None,
        };
        let left = left.unwrap_or_default();
        Ok(theirs.without(&left).share_in(&new.without(&left)) >= BACK)
    }
}
