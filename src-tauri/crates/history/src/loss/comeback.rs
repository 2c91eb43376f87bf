//! Bringing lost files back, without giving up anything that was done since.

use std::collections::BTreeMap;

use pidesk_confined::RelPath;
use pidesk_protocol::losses::{LaterWork, Restored};
use pidesk_workspace::database::SHARED_MEMORY_SUFFIX;

use super::{check::Check, suspect::Suspect};
use crate::{
    clashes::KEPT_SUFFIX,
    error::Result,
    manifest::{Delta, Head},
    node::{Node, leaf},
    objects::Staged,
    text::texts,
};

pub(super) struct Comeback<'a> {
    check: &'a Check<'a>,
    /// Of the step that lost the files.
    deltas: &'a [Delta],
    head: &'a Head,
    /// What is to be at each path.
    pub nodes: BTreeMap<RelPath, Option<Node>>,
    pub files: Vec<Restored>,
}

impl<'a> Comeback<'a> {
    pub fn new(check: &'a Check<'a>, deltas: &'a [Delta]) -> Self {
        Self { check, deltas, head: check.before.head, nodes: BTreeMap::new(), files: Vec::new() }
    }

    pub fn add(&mut self, suspect: &Suspect) -> Result<()> {
        let Suspect { path, old, .. } = suspect;
        let later = if *path.name() == *".git" {
            let inside = self.deltas.iter().filter(|it| it.path.is_at_or_under(path));
            self.nodes.extend(inside.map(|it| (it.path.clone(), it.old.clone())));
            None
        } else if let Some(family) = self.check.family_of(suspect) {
            let members: Vec<_> = family.members().collect();
            let is_as_left = members.iter().all(|it| self.head.get(it) == self.check.after.get(it));
            let later = (!is_as_left).then(|| self.keep_beside(path, &members)).flatten();
            // The baseline's version stands in only with the baseline's journal.
            let is_saved = self.check.before.get(path) == Some(old);
            for member in members {
                let original =
                    suspect.origin.with_suffix(&member.to_string()[path.to_string().len()..]);
                let node = if is_saved {
                    self.check.before.get(&member)
                } else {
                    self.check.owners.baseline.get(&original)
                };
                self.nodes.insert(member, node.cloned());
            }
            self.nodes.insert(path.with_suffix(SHARED_MEMORY_SUFFIX), None);
            later
        } else {
            self.add_file(path, old)?
        };
        self.files.push(Restored { path: path.to_string(), later });
        Ok(())
    }

    fn add_file(&mut self, path: &RelPath, old: &Node) -> Result<Option<LaterWork>> {
        let (present, left) = (leaf(self.head.get(path)), leaf(self.check.after.get(path)));
        self.nodes.insert(path.clone(), Some(old.clone()));
        let Some(present) = present else { return Ok(None) };
        // A file that the step moved onto this one goes back too, or it would be the next loss.
        let was_here = |it: &&Delta| {
            it.new.is_none()
                && it
                    .old
                    .as_ref()
                    .and_then(Node::object)
                    .is_some_and(|it| Some(it) == left.and_then(Node::object))
        };
        if let Some(moved) =
            self.deltas.iter().filter(was_here).find(|it| self.head.get(&it.path).is_none())
        {
            self.nodes.insert(moved.path.clone(), Some(present.clone()));
            self.files.push(Restored { path: moved.path.to_string(), later: None });
            return Ok(None);
        }
        if Some(present) == left {
            return Ok(None);
        }
        if left.is_some_and(|left| left.size() > 0)
            && let Ok([left, present, lost]) =
                texts(self.check.objects, [left, Some(present), Some(old)])?
            && let Ok(merged) = diffy::merge_bytes(&left, &present, &lost)
        {
            let merged = Staged::inline(merged);
            self.check.objects.commit([&merged], false)?;
            self.nodes.insert(path.clone(), Some(merged.node(old.mode())));
            return Ok(Some(LaterWork::Merged));
        }
        Ok(self.keep_beside(path, std::slice::from_ref(path)))
    }

    /// `members` are the file at `path`, and any journals of it.
    fn keep_beside(&mut self, path: &RelPath, members: &[RelPath]) -> Option<LaterWork> {
        leaf(self.head.get(path))?;
        let names = (1..).map(|attempt| match attempt {
            1 => path.with_suffix(KEPT_SUFFIX),
            _ => path.with_suffix(&format!("{KEPT_SUFFIX}-{attempt}")),
        });
        let kept = names.into_iter().find(|name| self.head.get(name).is_none())?;
        for member in members {
            if let Some(node) = self.head.get(member) {
                let suffix = &member.to_string()[path.to_string().len()..];
                self.nodes.insert(kept.with_suffix(suffix), Some(node.clone()));
            }
        }
        Some(LaterWork::KeptAs(kept.to_string()))
    }
}
