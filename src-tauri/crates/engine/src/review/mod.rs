//! Reviewing what changed.

pub(crate) mod comments;
pub(crate) mod last_test;

use std::io::Write;

use pidesk_history::{History, HistoryError};
use pidesk_protocol::{
    api::ProjectState,
    changes::Since,
    review::{Comparison, Scope},
};
use pidesk_record::{
    changes::{Apart, NotCovered, Refusal, RefusalCause},
    entry::{Body, Seq},
};

use crate::{Result, parts::Journal, step_end::existing_entry};

/// Writes what is not yet applied, nor apart, as a git patch. Returns what it does not hold.
pub(crate) fn write_patch(history: &History, mut out: impl Write) -> Result<Vec<Refusal>> {
    let mut left_out = Vec::new();
    let unsaved = history.write_patch_of(&mut out, |change| {
        // A patch is read before it is used, so nothing in it is unseen.
        let reason = change.apart.filter(|reason| *reason != Apart::NoStep);
        let refusal = |it| Refusal { path: change.path.clone(), cause: RefusalCause::Apart(it) };
        left_out.extend(reason.map(refusal));
        reason.is_none()
    })?;
    let refusal =
        |NotCovered { path, reason }| Refusal { path, cause: RefusalCause::NotCovered(reason) };
    Ok(left_out.into_iter().chain(unsaved.into_iter().map(refusal)).collect())
}

pub(crate) fn compare_project(history: &History) -> Result<ProjectState> {
    match history.project_moved_on() {
        Ok(newer) if newer.is_empty() => Ok(ProjectState::Unchanged),
        Ok(_) => Ok(ProjectState::MovedOn),
        Err(HistoryError::ProjectGone(_) | HistoryError::ProjectReplaced(_)) => {
            Ok(ProjectState::Elsewhere)
        }
        Err(error) => Err(error.into()),
    }
}

pub(crate) fn comparison(journal: &Journal, scope: Scope) -> Result<Comparison> {
    let entries = journal.store().entries();
    Ok(match scope {
        Scope::Session => Comparison::since(Since::Baseline),
        Scope::LastTurn => {
            Comparison::since(entries.last_turn_start()?.map_or(Since::Baseline, Since::Seq))
        }
        Scope::Turn(end) => Comparison { since: Since::Seq(entries.turn_start(end)?), until: end },
        Scope::Step(call) => Comparison { since: Since::Seq(call.saturating_sub(1)), until: call },
    })
}

pub(crate) fn describe_step(journal: &Journal, seq: Seq) -> Result<String> {
    const MAX_CHARS: usize = 200;
    Ok(match existing_entry(journal, seq)?.body {
        Body::ToolCall(call) => {
            call.command().unwrap_or(&call.name).chars().take(MAX_CHARS).collect()
        }
        other => other.kind().to_owned(),
    })
}
