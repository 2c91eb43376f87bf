//! The one walker: parallel, by folder handle, never through a link.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;

use crate::{
    entry::{Detail, Entry, Kind, list_with},
    step::open_folder,
};

/// Deeper folders are reported as unreadable, which bounds open handles and path lengths.
const MAX_DEPTH: usize = 128;
/// Entries handed to one task, so that a large flat folder is shared between threads.
const ENTRIES_PER_TASK: usize = 64;

pub trait Visitor<D = ()>: Sync {
    /// What a folder hands down to its entries, such as ignore rules.
    type Scope: Send + Sync;

    fn before_listing(&self, _scope: &Self::Scope, _dir: &Dir) {}

    /// For each folder that could be listed in full, before any of its entries is visited.
    fn enter(&self, scope: Self::Scope, _dir: &Dir, _path: &Path, _: &[Entry<D>]) -> Self::Scope {
        scope
    }

    /// Returning a scope for a folder descends into it.
    fn visit(
        &self,
        scope: &Self::Scope,
        dir: &Dir,
        path: &Path,
        entry: &Entry<D>,
    ) -> Option<Self::Scope>;

    /// In place of [`Self::enter`], for an inner folder that could not be listed.
    fn unreadable(&self, _scope: Self::Scope, _folder: &Path) {}

    /// Asked before each entry.
    fn is_done(&self) -> bool {
        false
    }
}

/// Visits everything beneath `dir` in no set order. The paths given to the visitor extend `path`.
/// It fails only if `dir` itself cannot be listed. `is_cancelled` is asked once for many entries.
pub fn walk<D: Detail, V: Visitor<D>>(
    dir: &Dir,
    path: &Path,
    scope: V::Scope,
    visitor: &V,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> io::Result<()> {
    let walk = Walk { visitor, is_cancelled };
    let top = walk.list(&scope, dir.try_clone()?)?;
    rayon::in_place_scope(|tasks| walk.enter(top, path.to_owned(), scope, 0, tasks));
    Ok(())
}

struct Walk<'a, V> {
    visitor: &'a V,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

type Listed<D> = (Dir, Vec<Entry<D>>);

struct Folder<D, S> {
    dir: Dir,
    path: PathBuf,
    scope: S,
    entries: Vec<Entry<D>>,
    depth: usize,
}

impl<V> Walk<'_, V> {
    fn list<D: Detail>(&self, scope: &V::Scope, dir: Dir) -> io::Result<Listed<D>>
    where
        V: Visitor<D>,
    {
        self.visitor.before_listing(scope, &dir);
        list_with(&dir).map(|entries| (dir, entries))
    }

    /// The first entries stay on this thread, so that a small folder wakes no other.
    fn enter<'t, D: Detail + 't>(
        &'t self,
        (dir, entries): Listed<D>,
        path: PathBuf,
        scope: V::Scope,
        depth: usize,
        tasks: &rayon::Scope<'t>,
    ) where
        V: Visitor<D>,
    {
        let scope = self.visitor.enter(scope, &dir, &path, &entries);
        let folder = Arc::new(Folder { dir, path, scope, entries, depth });
        for first in (ENTRIES_PER_TASK..folder.entries.len()).step_by(ENTRIES_PER_TASK) {
            let folder = Arc::clone(&folder);
            tasks.spawn(move |tasks| self.visit(&folder, first, tasks));
        }
        self.visit(&folder, 0, tasks);
    }

    fn visit<'t, D: Detail + 't>(
        &'t self,
        folder: &Arc<Folder<D, V::Scope>>,
        first: usize,
        tasks: &rayon::Scope<'t>,
    ) where
        V: Visitor<D>,
    {
        if (self.is_cancelled)() {
            return;
        }
        let mut path = PathBuf::new();
        for entry in folder.entries.iter().skip(first).take(ENTRIES_PER_TASK) {
            if self.visitor.is_done() {
                return;
            }
            path.clone_from(&folder.path);
            path.push(&entry.name);
            let scope = self.visitor.visit(&folder.scope, &folder.dir, &path, entry);
            let (Some(scope), Kind::Folder) = (scope, entry.kind) else { continue };
            let (parent, name, path) = (Arc::clone(folder), entry.name.clone(), path.clone());
            tasks.spawn(move |tasks| {
                let depth = parent.depth + 1;
                let listed = open_folder(&parent.dir, &name).ok().filter(|_| depth <= MAX_DEPTH);
                match listed.and_then(|dir| self.list(&scope, dir).ok()) {
                    Some(listed) => self.enter(listed, path, scope, depth, tasks),
                    None => self.visitor.unreadable(scope, &path),
                }
            });
        }
    }
}
