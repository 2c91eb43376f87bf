//! Keeping checkpoints to their size budget. Protected content is neither counted nor evicted.

use std::collections::{HashMap, HashSet};

use pidesk_confined::RelPath;
use pidesk_record::changes::NotCoveredReason;
use pidesk_settings::HistorySettings;
use pidesk_store::Db;

use crate::{
    error::Result,
    manifest::{self, Head},
    node::Node,
    objects::Objects,
    scan::FileToRead,
};

/// Eviction frees this share of the budget more than it must, so that it does not run at every step.
const SLACK_DIVISOR: u64 = 10;

/// A file to read, and the limit that keeps its content from being stored, if any.
pub(crate) type Admission = (FileToRead, Option<NotCoveredReason>);

/// Admits the smallest files first, up to the room there would be with all older versions evicted.
pub(crate) fn admit(
    objects: &Objects,
    settings: &HistorySettings,
    mut files: Vec<FileToRead>,
    replaced: &[(RelPath, Option<Node>)],
    head: &Head,
) -> Result<Vec<Admission>> {
    let HistorySettings { budget_bytes: budget, max_file_bytes: max_file, .. } = *settings;
    let incoming: u64 =
        files.iter().map(|file| file.stamp.size).filter(|&size| size <= max_file).sum();
    let mut room = budget;
    if incoming > 0 && objects.unprotected_bytes()? + incoming > budget {
        let going: HashSet<_> = files
            .iter()
            .map(|file| &file.path)
            .chain(replaced.iter().map(|(path, _)| path))
            .collect();
        let staying: HashSet<_> = head
            .iter()
            .filter(|(path, _)| !going.contains(path))
            .filter_map(|(_, node)| node.object())
            .collect();
        let counted = objects.unprotected()?;
        let taken =
            counted.iter().filter(|(hash, _)| staying.contains(hash)).map(|(_, size)| size).sum();
        room = budget.saturating_sub(taken);
        // Baseline files go last: when they are merely read again, they need no room.
        let counted: HashSet<_> = counted.into_iter().map(|(hash, _)| hash).collect();
        files.sort_by_cached_key(|file| {
            let known = head
                .get(&file.path)
                .filter(|known| known.size() == file.stamp.size)
                .and_then(Node::object);
            (known.is_some_and(|hash| !counted.contains(&hash)), file.stamp.size)
        });
    }
    let limit = |size: u64| {
        if size > max_file {
            return Some(NotCoveredReason::TooLarge);
        }
        let Some(left) = room.checked_sub(size) else {
            return Some(NotCoveredReason::OverBudget);
        };
        room = left;
        None
    };
    let limits: Vec<_> = files.iter().map(|file| file.stamp.size).map(limit).collect();
    Ok(files.into_iter().zip(limits).collect())
}

/// The size up to which a file that a limit kept out would now be let in.
pub(crate) fn room_for_a_file(objects: &Objects, settings: &HistorySettings) -> Result<u64> {
    let left = settings.budget_bytes.saturating_sub(objects.unprotected_bytes()?);
    Ok(left.min(settings.max_file_bytes))
}

/// Drops the versions that were replaced longest ago. What the newest checkpoint holds always stays.
pub(crate) fn evict_over(objects: &Objects, budget: u64, db: &Db, head: &Head) -> Result<()> {
    let mut used = objects.unprotected_bytes()?;
    if used <= budget {
        return Ok(());
    }
    let current: HashSet<_> = head.iter().filter_map(|(_, node)| node.object()).collect();
    let replaced = db.read(manifest::replaced_nodes)?;
    let last_use: HashMap<_, _> = replaced.iter().filter_map(Node::object).zip(0usize..).collect();
    let mut candidates = objects.unprotected()?;
    candidates.retain(|(hash, _)| !current.contains(hash));
    candidates.sort_by_key(|(hash, _)| last_use.get(hash).copied());

    let mut evicted = HashSet::new();
    for (hash, size) in candidates {
        if used <= budget - budget / SLACK_DIVISOR {
            break;
        }
        used -= size;
        evicted.insert(hash);
    }
    objects.evict(&evicted)
}
