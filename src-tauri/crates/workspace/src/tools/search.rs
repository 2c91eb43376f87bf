//! The walk that `grep` and `find` share: `.gitignore` obeyed, `.git` skipped.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use pidesk_confined::{Entry, Kind, Visitor};
use pidesk_record::workspace::MOUNTS_ROOT;

use super::skipped::{Skip, Skipped};
use crate::{
    Cancel,
    error::Result,
    files::walk_until_cancelled,
    names::{PathGlob, show_path},
    resolve::{Namespace, Resolved, Spelling},
    rules::{GIT, GITIGNORE, Rules, read_patterns},
};

/// One folder, or every mount when `/mnt` is searched.
pub(super) struct Area {
    pub path: String,
    /// Each with what its results' paths start with.
    pub places: Vec<(PathBuf, Resolved)>,
    pub skipped: Skipped,
}

pub(super) struct Candidate<'a> {
    pub dir: &'a Dir,
    pub entry: &'a Entry,
    /// Relative to the area.
    pub path: &'a Path,
    pub is_ignored: bool,
}

impl Candidate<'_> {
    /// A folder's ends in a slash.
    pub fn shown(&self) -> String {
        show_path(self.path) + if self.entry.kind == Kind::Folder { "/" } else { "" }
    }
}

impl Area {
    pub fn new(namespace: &Namespace, path: &str) -> Result<Self> {
        let path = super::call::without_mention(namespace, path);
        let mut area =
            Self { path: MOUNTS_ROOT.into(), places: Vec::new(), skipped: Skipped::default() };
        if namespace.is_mounts_root(path) {
            for mount in namespace.mounts() {
                let name = mount.name();
                match namespace.resolve(&mount.path(), Spelling::Exact) {
                    Ok(top) => area.places.push((name.into(), top)),
                    Err(_) => area.skipped.add(Skip::Unreadable, format!("{name}/")),
                }
            }
        } else {
            let place = namespace.resolve(path, Spelling::Forgiving)?;
            area.path.clone_from(&place.path);
            area.places.push((PathBuf::new(), place));
        }
        Ok(area)
    }

    /// Also takes a glob that spells out the area's own path.
    pub fn glob(&self, pattern: &str, ignore_case: bool) -> Result<PathGlob> {
        let relative = pattern.strip_prefix(&self.path).filter(|rest| rest.starts_with('/'));
        PathGlob::new(relative.unwrap_or(pattern), ignore_case)
    }

    pub fn search(
        &self,
        cancel: &Cancel,
        is_done: &(dyn Fn() -> bool + Sync),
        consider: &(dyn Fn(Candidate) + Sync),
    ) -> Result<()> {
        for (prefix, place) in &self.places {
            let dir = place.folder()?;
            let (mut start, mut rules) = (PathBuf::new(), Rules::default());
            for ((_, above), (name, _)) in place.folders.iter().zip(&place.folders[1..]) {
                rules = rules.inside(&start, &read_patterns(above, GITIGNORE), above.exists(GIT));
                start.push(name);
            }
            let search = Search { area: self, start: &start, prefix, is_done, consider };
            walk_until_cancelled(dir, &start, rules, &search, cancel)?;
        }
        Ok(())
    }
}

struct Search<'a> {
    area: &'a Area,
    start: &'a Path,
    prefix: &'a Path,
    is_done: &'a (dyn Fn() -> bool + Sync),
    consider: &'a (dyn Fn(Candidate) + Sync),
}

impl Visitor for Search<'_> {
    type Scope = Rules;

    fn enter(&self, above: Rules, dir: &Dir, path: &Path, entries: &[Entry]) -> Rules {
        let holds = |name: &str| entries.iter().any(|entry| entry.name == name);
        let patterns = if holds(GITIGNORE) { read_patterns(dir, GITIGNORE) } else { Vec::new() };
        above.inside(path, &patterns, holds(GIT))
    }

    fn visit(&self, rules: &Rules, dir: &Dir, path: &Path, entry: &Entry) -> Option<Rules> {
        if entry.name == GIT {
            return None;
        }
        let is_folder = entry.kind == Kind::Folder;
        let is_ignored = rules.ignores(path, is_folder);
        let path = &self.prefix.join(path.strip_prefix(self.start).ok()?);
        (self.consider)(Candidate { dir, entry, path, is_ignored });
        (is_folder && !is_ignored).then(|| rules.clone())
    }

    fn unreadable(&self, _: Self::Scope, folder: &Path) {
        let path = self.prefix.join(folder.strip_prefix(self.start).unwrap_or(folder));
        self.area.skipped.add(Skip::Unreadable, show_path(&path) + "/");
    }

    fn is_done(&self) -> bool {
        (self.is_done)()
    }
}
