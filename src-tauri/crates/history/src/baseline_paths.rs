//! Every path that ever came from the person, for a question that must not wait for a checkpoint.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use pidesk_confined::RelPath;
use pidesk_store::Db;

use crate::{baseline, error::Result};

/// In lower case, as the disk may not tell cases apart. Read when first needed.
#[derive(Default)]
pub(crate) struct BaselinePaths(Mutex<Option<BTreeSet<RelPath>>>);

impl BaselinePaths {
    pub fn has_any_at_or_under(&self, db: &Db, path: &RelPath) -> Result<bool> {
        let mut cached = self.0.lock();
        let paths = match &mut *cached {
            Some(paths) => paths,
            unread => unread
                .insert(db.read(baseline::all_paths)?.iter().map(RelPath::to_lowercase).collect()),
        };
        let path = path.to_lowercase();
        let first_inside = paths.range(path.with_suffix("/")..).next();
        Ok(paths.contains(&path) || first_inside.is_some_and(|inside| inside.is_at_or_under(&path)))
    }

    pub fn forget(&self) {
        *self.0.lock() = None;
    }
}
