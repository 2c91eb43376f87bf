//! The losses of a session, and where each stands now.

use pidesk_protocol::losses::Loss;
use pidesk_record::{
    changes::Capped,
    entry::{Body, Seq},
    loss::{Losses, Lost},
};

use crate::{
    Result,
    parts::{Files, Journal},
};

/// Oldest first. What was only set aside, and has come back, was never a loss.
pub(crate) fn list(journal: &Journal, files: &Files, after: Seq) -> Result<Vec<Loss>> {
    let mut all = Vec::new();
    for (step, losses) in recorded(journal)?.into_iter().filter(|(step, _)| *step > after) {
        let at_risk = at_risk(&losses);
        let unrestored = files.required_history()?.unrestored(step, &at_risk)?;
        if !losses.lost.is_empty() || !unrestored.is_empty() {
            all.push(Loss { step, files: at_risk, unrestored });
        }
    }
    Ok(all)
}

/// Of the steps that no rewind has taken back, oldest first.
pub(crate) fn recorded(journal: &Journal) -> Result<Vec<(Seq, Losses)>> {
    let entries = journal.store().entries();
    let found = entries.with_losses()?.into_iter().filter_map(|entry| match entry.body {
        Body::Checkpoint { step, summary, .. } => Some((step, summary?.losses)),
        _ => None,
    });
    let mut found: Vec<_> = found.collect();
    if !found.is_empty() {
        let rewound = entries.left_behind()?;
        found.retain(|(step, _)| !rewound.iter().any(|stretch| stretch.contains(step)));
    }
    Ok(found)
}

pub(crate) fn at_risk(Losses { lost, set_aside, .. }: &Losses) -> Capped<Lost> {
    let files: Capped<_> = lost.items.iter().chain(&set_aside.items).cloned().collect();
    Capped { total: lost.total + set_aside.total, ..files }
}
