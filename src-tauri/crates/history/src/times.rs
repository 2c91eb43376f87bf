//! Keeping the order of files' times, from which make, git and others tell what is up to date.
//!
//! A file that is put back must be newer than any build output that no checkpoint holds, so it
//! cannot get its old time. Then whatever was written after it needs a new time too.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use pidesk_confined::{RelPath, Tree};
use pidesk_store::Db;

use crate::{error::Result, review::lineage::Line};

const TICK: Duration = Duration::from_micros(1);

/// For `tree`, which holds checkpoint `seq`, and whose files `renewed` were just written.
pub(crate) fn keep_order<'a>(
    db: &Db,
    tree: &Tree,
    seq: u64,
    renewed: impl IntoIterator<Item = &'a RelPath>,
) -> Result<()> {
    let mut written = db.read(|db| Line::to(db, seq)?.last_writes(db))?;
    let oldest = renewed.into_iter().map(|path| *written.entry(path.clone()).or_default()).min();
    written.retain(|_, at| oldest.is_some_and(|oldest| *at >= oldest));
    renew(tree, written);
    Ok(())
}

/// The person's build output predates the agent's edits, whatever time it comes in with.
pub(crate) fn put_edits_last(db: &Db, tree: &Tree, seq: u64) -> Result<()> {
    renew(tree, db.read(|db| Line::to(db, seq)?.last_writes(db))?);
    Ok(())
}

fn renew(tree: &Tree, files: HashMap<RelPath, impl Ord>) {
    let mut files = Vec::from_iter(files);
    files.sort_unstable_by(|a, b| a.1.cmp(&b.1));
    let mut time = SystemTime::now();
    for together in files.chunk_by(|a, b| a.1 == b.1) {
        for (path, _) in together {
            // One that is not covered may be gone.
            let _ = tree.place(path).and_then(|place| place.set_modified(time));
        }
        time += TICK;
    }
}
