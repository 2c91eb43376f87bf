//! The one walker: parallel, by folder handle, never through a link.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use pidesk_protocol::workspace::FileKind;

use crate::{
    Cancel,
    error::{At, Result, check_cancel},
    files::kind_of,
};

/// Deeper folders are reported as unreadable, which bounds open handles and path lengths.
const MAX_DEPTH: usize = 128;
/// Entries handed to one task, so that a large flat folder is shared between threads.
const ENTRIES_PER_TASK: usize = 64;

pub(crate) struct Entry {
    pub name: OsString,
    pub kind: FileKind,
}

pub(crate) fn list(dir: &Dir) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in dir.entries()? {
        let entry = entry?;
        let kind = match entry.file_type().map(kind_of) {
            // Some file systems do not give the type with the name.
            Ok(FileKind::Special) | Err(_) => {
                entry.metadata().map_or(FileKind::Special, |found| kind_of(found.file_type()))
            }
            Ok(kind) => kind,
        };
        entries.push(Entry { name: entry.file_name(), kind });
    }
    Ok(entries)
}

pub(crate) trait Visitor: Sync {
    /// What a folder hands down to its entries, such as ignore rules.
    type Scope: Send + Sync;

    fn enter(&self, scope: Self::Scope, _dir: &Dir, _path: &Path, _: &[Entry]) -> Self::Scope {
        scope
    }

    /// Returning a scope for a folder descends into it.
    fn visit(
        &self,
        scope: &Self::Scope,
        dir: &Dir,
        path: &Path,
        entry: &Entry,
    ) -> Option<Self::Scope>;

    fn unreadable(&self, _folder: &Path) {}

    fn is_done(&self) -> bool {
        false
    }
}

/// Visits everything beneath `dir` in no set order. The paths given to the visitor extend `path`.
pub(crate) fn walk<V: Visitor>(
    dir: &Dir,
    path: &Path,
    scope: V::Scope,
    visitor: &V,
    cancel: &Cancel,
) -> Result<()> {
    let walk = Walk { visitor, cancel };
    let shown = Path::new(".").join(path);
    let top = dir.try_clone().and_then(|dir| walk.read(dir, path, scope, 0)).at(shown.display())?;
    rayon::scope(|tasks| walk.share(top, tasks));
    check_cancel(cancel)
}

struct Walk<'a, V> {
    visitor: &'a V,
    cancel: &'a Cancel,
}

struct Folder<S> {
    dir: Dir,
    path: PathBuf,
    scope: S,
    entries: Vec<Entry>,
    depth: usize,
}

impl<V: Visitor> Walk<'_, V> {
    fn read(
        &self,
        dir: Dir,
        path: &Path,
        scope: V::Scope,
        depth: usize,
    ) -> io::Result<Arc<Folder<V::Scope>>> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other("nested too deeply"));
        }
        let entries = list(&dir)?;
        let scope = self.visitor.enter(scope, &dir, path, &entries);
        Ok(Arc::new(Folder { dir, path: path.to_owned(), scope, entries, depth }))
    }

    fn share<'t>(&'t self, folder: Arc<Folder<V::Scope>>, tasks: &rayon::Scope<'t>) {
        for first in (0..folder.entries.len()).step_by(ENTRIES_PER_TASK) {
            let folder = Arc::clone(&folder);
            tasks.spawn(move |tasks| self.visit(&folder, first, tasks));
        }
    }

    fn visit<'t>(&'t self, folder: &Arc<Folder<V::Scope>>, first: usize, tasks: &rayon::Scope<'t>) {
        if self.cancel.is_cancelled() {
            return;
        }
        for entry in folder.entries.iter().skip(first).take(ENTRIES_PER_TASK) {
            if self.visitor.is_done() {
                return;
            }
            let path = folder.path.join(&entry.name);
            let scope = self.visitor.visit(&folder.scope, &folder.dir, &path, entry);
            let (Some(scope), FileKind::Folder) = (scope, entry.kind) else { continue };
            let (parent, name) = (Arc::clone(folder), entry.name.clone());
            tasks.spawn(move |tasks| {
                let dir = parent.dir.open_dir_nofollow(name);
                match dir.and_then(|dir| self.read(dir, &path, scope, parent.depth + 1)) {
                    Ok(child) => self.share(child, tasks),
                    Err(_) => self.visitor.unreadable(&path),
                }
            });
        }
    }
}
