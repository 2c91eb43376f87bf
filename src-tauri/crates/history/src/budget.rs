//! Keeping checkpoints to their size budget. Protected content is neither counted nor evicted.

use std::collections::{HashMap, HashSet};

use pidesk_record::changes::NotCoveredReason;
use pidesk_settings::HistorySettings;

use crate::{
    History,
    error::Result,
    manifest::{self, Head},
    node::Node,
    path::RelPath,
    scan::FileToRead,
    survey::Admission,
};

/// Eviction frees this share of the budget more than it must, so that it does not run at every step.
const SLACK_DIVISOR: u64 = 10;

impl History {
    /// Admits the smallest files first, up to the room there would be with all older versions evicted.
    pub(crate) fn admit(
        &self,
        mut files: Vec<FileToRead>,
        replaced: &[(RelPath, Option<Node>)],
        head: &Head,
    ) -> Result<Vec<Admission>> {
        let HistorySettings { budget_bytes: budget, max_file_bytes: max_file, .. } =
            self.settings();
        let incoming: u64 =
            files.iter().map(|file| file.stamp.size).filter(|&size| size <= max_file).sum();
        let mut room = budget;
        if incoming > 0 && self.objects.unprotected_bytes()? + incoming > budget {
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
            let counted = self.objects.unprotected()?;
            let taken = counted
                .iter()
                .filter(|(hash, _)| staying.contains(hash))
                .map(|(_, size)| size)
                .sum();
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
    pub(crate) fn room_for_a_file(&self) -> Result<u64> {
        let settings = self.settings();
        let left = settings.budget_bytes.saturating_sub(self.objects.unprotected_bytes()?);
        Ok(left.min(settings.max_file_bytes))
    }

    /// Drops the versions that were replaced longest ago. What the newest checkpoint holds always stays.
    pub(crate) fn evict_over_budget(&self, head: &Head) -> Result<()> {
        let budget = self.settings().budget_bytes;
        let mut used = self.objects.unprotected_bytes()?;
        if used <= budget {
            return Ok(());
        }
        let current: HashSet<_> = head.iter().filter_map(|(_, node)| node.object()).collect();
        let replaced = self.db.read(manifest::replaced_nodes)?;
        let last_use: HashMap<_, _> =
            replaced.iter().filter_map(Node::object).zip(0usize..).collect();
        let mut candidates = self.objects.unprotected()?;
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
        self.objects.evict(&evicted)
    }
}
