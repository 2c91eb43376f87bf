//! Bringing lost files back, without giving up anything that was done since.

use std::collections::{BTreeMap, HashMap};

use pidesk_confined::RelPath;
use pidesk_protocol::losses::{LaterWork, Restored};
use pidesk_record::loss::Harm;
use pidesk_workspace::database::SHARED_MEMORY_SUFFIX;

use super::{
    check::Check,
    suspect::{Owners, Suspect},
};
use crate::{
    clashes::{KEPT_SUFFIX, free_name},
    database::family_suffixes,
    error::Result,
    manifest::{Delta, Head},
    node::{Hash, Node, leaf},
    objects::Staged,
    text::texts,
};

const BESIDE_SUFFIX: &str = ".restored";

pub(super) struct Comeback<'a> {
    check: &'a Check<'a>,
    /// Of the step that lost the files.
    deltas: &'a [Delta],
    head: &'a Head,
    /// How many files have each content.
    copies: HashMap<Hash, usize>,
    /// Then what it wrote may be all that is left of another file.
    step_removed_a_file: bool,
    /// What is to be at each path.
    pub nodes: BTreeMap<RelPath, Option<Node>>,
    pub files: Vec<Restored>,
}

impl<'a> Comeback<'a> {
    pub fn new(check: &'a Check<'a>, deltas: &'a [Delta]) -> Self {
        let (head, mut copies) = (check.before.head, HashMap::new());
        head.iter()
            .filter_map(|(_, node)| node.object())
            .for_each(|hash| *copies.entry(hash).or_default() += 1);
        let step_removed_a_file = deltas.iter().any(|it| {
            it.new.is_none() && check.owners.suspect(&it.path, it.old.as_ref()).is_some()
        });
        Self {
            check,
            deltas,
            head,
            copies,
            step_removed_a_file,
            nodes: BTreeMap::new(),
            files: Vec::new(),
        }
    }

    pub fn add(&mut self, suspect: &Suspect, harm: Harm) -> Result<()> {
        let path = &suspect.path;
        let detour = self.detour(path);
        let place = detour.clone().unwrap_or_else(|| path.clone());
        let later = if suspect.is_repository() {
            let inside = self.deltas.iter().filter(|it| it.path.is_at_or_under(path));
            self.nodes.extend(inside.map(|it| (it.path.clone(), it.old.clone())));
            None
        } else if self.check.family_of(suspect).is_some() {
            self.add_database(suspect, &place)
        } else if detour.is_some() {
            self.nodes.insert(place, Some(suspect.old.clone()));
            None
        } else {
            self.add_file(suspect, harm)?
        };
        let detour = detour
            .filter(|_| !suspect.is_repository())
            .map(|it| LaterWork::InTheWay(it.to_string()));
        self.files.push(Restored { path: path.to_string(), later: detour.or(later) });
        Ok(())
    }

    /// Another place for the file, if a folder, a file above it, or something unsaved has taken its own.
    fn detour(&self, path: &RelPath) -> Option<RelPath> {
        let is_taken =
            self.head.get(path).is_some_and(|it| it.is_folder() || it.uncovered_reason().is_some());
        let above = path.ancestors().find(|above| leaf(self.head.get(above)).is_some());
        let obstacle = above.or_else(|| is_taken.then(|| path.clone()))?;
        let rest = &path.bytes()[obstacle.bytes().len()..];
        Some(RelPath::from_bytes([self.free_name(&obstacle, BESIDE_SUFFIX).bytes(), rest].concat()))
    }

    fn add_database(
        &mut self,
        Suspect { path, old, origin, .. }: &Suspect,
        place: &RelPath,
    ) -> Option<LaterWork> {
        let Check { before, after, owners, .. } = self.check;
        let is_as_left = family_suffixes()
            .map(|it| path.with_suffix(it))
            .all(|it| self.head.get(&it) == after.get(&it));
        let later = (!is_as_left && place == path)
            .then(|| self.keep_beside(path, family_suffixes()))
            .flatten();
        for suffix in family_suffixes() {
            // The baseline's version stands in only with the baseline's journal.
            let node = match before.get(path) == Some(old) {
                true => before.get(&path.with_suffix(suffix)),
                false => owners.baseline.get(&origin.with_suffix(suffix)),
            };
            self.nodes.insert(place.with_suffix(suffix), node.cloned());
        }
        self.nodes.insert(place.with_suffix(SHARED_MEMORY_SUFFIX), None);
        later
    }

    fn add_file(
        &mut self,
        Suspect { path, old, origin, .. }: &Suspect,
        harm: Harm,
    ) -> Result<Option<LaterWork>> {
        let (present, left) = (self.head.get(path), leaf(self.check.after.get(path)));
        self.nodes.insert(path.clone(), Some(old.clone()));
        let Some(present) = present.filter(|it| it.size() > 0) else { return Ok(None) };
        let copies = present.object().and_then(|hash| self.copies.get_mut(&hash));
        if let Some(copies @ 2..) = copies {
            *copies -= 1;
            return Ok(None);
        }
        // A file that was moved onto this one goes back too, or it would be the next loss.
        let home =
            Owners { seq: u64::MAX, ..self.check.owners }.origin(path).map(|it| it.0.clone());
        if let Some(home) = home.filter(|home| home != origin) {
            if self.head.get(&home).is_some()
                || self.nodes.contains_key(&home)
                || self.detour(&home).is_some()
            {
                return Ok(self.keep_beside(path, [""]));
            }
            self.files.push(Restored { path: home.to_string(), later: None });
            self.nodes.insert(home, Some(present.clone()));
            return Ok(None);
        }
        if Some(present) == left {
            // A stub or an error message is nobody's work, but a whole new version is.
            let is_work = harm == Harm::Overwritten
                && (self.step_removed_a_file || present.size() * 4 > old.size());
            return Ok(is_work.then(|| self.keep_beside(path, [""])).flatten());
        }
        if harm != Harm::Overwritten
            && left.is_some_and(|left| left.size() > 0)
            && let Ok([left, present, lost]) =
                texts(self.check.objects, [left, Some(present), Some(old)])?
            && let Ok(merged) = diffy::merge_bytes(&left, &present, &lost)
        {
            let merged = Staged::inline(&merged)?;
            self.check.objects.commit([&merged], false)?;
            self.nodes.insert(path.clone(), Some(merged.node(old.mode())));
            return Ok(Some(LaterWork::Merged));
        }
        Ok(self.keep_beside(path, [""]))
    }

    /// `suffixes` give the file at `path`, and any journals of it.
    fn keep_beside<'s>(
        &mut self,
        path: &RelPath,
        suffixes: impl IntoIterator<Item = &'s str>,
    ) -> Option<LaterWork> {
        self.head.get(path)?;
        let kept = self.free_name(path, KEPT_SUFFIX);
        for suffix in suffixes {
            let node = self.head.get(&path.with_suffix(suffix));
            self.nodes.extend(node.map(|node| (kept.with_suffix(suffix), Some(node.clone()))));
        }
        Some(LaterWork::KeptAs(kept.to_string()))
    }

    fn free_name(&self, path: &RelPath, suffix: &str) -> RelPath {
        free_name(path, suffix, |name| self.head.get(name).is_some())
    }
}
