//! Collects the paths to copy from the walker's threads.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use pidesk_confined::{Entry, Kind, Visitor};
use pidesk_record::workspace::{LeftOut, LeftOutReason};

use super::{Selected, report::left_out};
use crate::{Cancel, error::Result, files::walk_until_cancelled};

#[derive(Default)]
pub(super) struct Gathered {
    items: Mutex<Vec<Selected>>,
    left_out: Mutex<BTreeMap<PathBuf, LeftOut>>,
}

impl Gathered {
    pub fn take(&self, dir: &Dir, path: &Path, entry: &Entry) {
        match entry.kind {
            Kind::Special => self.leave_out(path, entry.kind, LeftOutReason::Special),
            Kind::Folder | Kind::Link => self.add(path, entry.kind, 0),
            Kind::File => {
                let bytes = dir.symlink_metadata(&entry.name).map_or(0, |found| found.len());
                self.add(path, entry.kind, bytes);
            }
        }
    }

    pub fn add(&self, path: &Path, kind: Kind, bytes: u64) {
        self.items.lock().push(Selected { path: path.into(), kind, bytes });
    }

    pub fn leave_out(&self, path: &Path, kind: Kind, reason: LeftOutReason) {
        self.left_out.lock().entry(path.into()).or_insert_with(|| left_out(path, kind, reason));
    }

    pub fn count(&self) -> usize {
        self.items.lock().len()
    }

    /// A folder comes before what it holds.
    pub fn finish(self) -> (Vec<Selected>, Vec<LeftOut>) {
        let mut items = self.items.into_inner();
        items.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        items.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        (items, self.left_out.into_inner().into_values().collect())
    }
}

/// Everything beneath `dir` that `wanted` accepts, with no ignore rules.
pub(crate) fn gather(
    dir: &Dir,
    wanted: impl Fn(&Path) -> bool + Sync,
    cancel: &Cancel,
) -> Result<(Vec<Selected>, Vec<LeftOut>)> {
    let filter = Filter { wanted, gathered: Gathered::default() };
    walk_until_cancelled(dir, Path::new(""), (), &filter, cancel)?;
    Ok(filter.gathered.finish())
}

struct Filter<F> {
    wanted: F,
    gathered: Gathered,
}

impl<F: Fn(&Path) -> bool + Sync> Visitor for Filter<F> {
    type Scope = ();

    fn visit(&self, (): &(), dir: &Dir, path: &Path, entry: &Entry) -> Option<()> {
        (self.wanted)(path).then(|| self.gathered.take(dir, path, entry))
    }

    fn unreadable(&self, _: Self::Scope, folder: &Path) {
        self.gathered.leave_out(folder, Kind::Folder, LeftOutReason::Unreadable);
    }
}
