//! One root, and the paths beneath it that pass through real folders only.

use std::{io, path::Path};

use bstr::ByteSlice;
use cap_std::fs::{Dir, Metadata};

use crate::{
    entry::Entry,
    path::RelPath,
    place::Place,
    step::{IfMissing, descend, open_root},
    walk::{Visitor, walk},
};

pub struct Tree(Dir);

impl Tree {
    pub fn open(root: &Path) -> io::Result<Self> {
        open_root(root).map(Self)
    }

    pub fn root(&self) -> &Dir {
        &self.0
    }

    /// Fails with `NotADirectory` if a link or a file stands where a folder should.
    pub fn place<'a>(&self, path: &'a RelPath) -> io::Result<Place<'a>> {
        self.reach(path, IfMissing::Fail)
    }

    pub fn make_place<'a>(&self, path: &'a RelPath) -> io::Result<Place<'a>> {
        self.reach(path, IfMissing::Create)
    }

    fn reach<'a>(&self, path: &'a RelPath, if_missing: IfMissing) -> io::Result<Place<'a>> {
        let mut names = path.names().map(ByteSlice::to_os_str_lossy);
        names.next_back();
        Ok(Place::new(descend(&self.0, names, if_missing)?, path.name()))
    }

    /// Calls `visit` from any thread for what lies beneath `folder` and can be listed, with the
    /// folder that holds it. It says whether to look inside.
    pub fn each_in(
        &self,
        folder: &RelPath,
        visit: impl Fn(&RelPath, &Dir, &Entry) -> bool + Sync,
    ) -> io::Result<()> {
        let names = folder.names().filter(|name| !name.is_empty()).map(ByteSlice::to_os_str_lossy);
        let top = descend(&self.0, names, IfMissing::Fail)?;
        walk(&top, Path::new(""), folder.clone(), &Each(visit), &|| false)
    }

    pub fn metadata(&self, path: &RelPath) -> Option<Metadata> {
        self.place(path).ok()?.metadata().ok()?
    }

    /// Whether `path` leads anywhere only because the disk ignores case or Unicode form.
    pub fn is_alias(&self, path: &RelPath) -> bool {
        let is_alias = |part: RelPath| self.place(&part).and_then(|place| place.is_alias());
        path.ancestors().chain([path.clone()]).any(|part| is_alias(part).unwrap_or(false))
    }

    /// Removes the folders above `path`, innermost first, while they are empty and not wanted.
    pub fn prune(&self, path: &RelPath, wanted: impl Fn(&RelPath) -> bool) {
        for folder in path.ancestors().rev() {
            if wanted(&folder)
                || self.place(&folder).and_then(|place| place.remove_empty_folder()).is_err()
            {
                break;
            }
        }
    }
}

struct Each<F>(F);

impl<F: Fn(&RelPath, &Dir, &Entry) -> bool + Sync> Visitor for Each<F> {
    type Scope = RelPath;

    fn visit(&self, folder: &RelPath, dir: &Dir, _: &Path, entry: &Entry) -> Option<RelPath> {
        let path = folder.join(&entry.name);
        (self.0)(&path, dir, entry).then_some(path)
    }
}
