//! Long runs of steps that need no attention, each of which is drawn as one line.

use std::ops::Range;

use pidesk_record::{
    entry::{Body, CallStatus, Details, Origin},
    gate::Verdict,
    steps::Step,
};

use crate::{text::format, timeline::Row};

const MIN_STEPS: usize = 5;

/// Indexes of rows. The newest row is in none, so that what is happening stays in sight.
pub fn runs(rows: &[Row]) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    let older = &rows[..rows.len().saturating_sub(1)];
    for run in older.chunk_by(|a, b| is_routine(&a.step) && is_routine(&b.step)) {
        let is_call = |row: &Row| row.step.is_call();
        // What the model said last leads up to whatever ended the run.
        if let Some(last) = run.iter().rposition(is_call)
            && run.iter().filter(|row| is_call(row)).count() >= MIN_STEPS
        {
            runs.push(start..start + last + 1);
        }
        start += run.len();
    }
    runs
}

fn is_routine(step: &Step) -> bool {
    match &step.first().body {
        Body::Assistant(reply) => return !reply.tool_calls.is_empty(),
        // The first command of a session records the image that it runs in.
        Body::Environment { .. } => return true,
        _ => {}
    }
    let went_well = step.result().is_some_and(|result| {
        result.status == CallStatus::Ok && !matches!(result.details, Some(Details::Jev(_)))
    });
    went_well
        && matches!(step.origin(), Some(Origin::Model | Origin::Mcp))
        && step.check().is_none_or(|check| check.verdict == Verdict::Pass)
        && step.requested().is_none()
        && step.checkpoint_error().is_none()
        && step.checkpoint().is_none_or(|summary| {
            summary.not_covered.is_empty() && summary.losses == Default::default()
        })
}

/// Such as "7 steps: 4 reads, 2 commands, 1 edit".
pub fn summary(rows: &[Row]) -> String {
    let kinds = rows.iter().filter_map(|row| row.step.result()).map(|result| match &*result.name {
        "bash" => "command",
        "edit" | "write" | "restore" => "edit",
        _ => "read",
    });
    let counts = ["read", "command", "edit"]
        .map(|kind| (kinds.clone().filter(|it| *it == kind).count(), kind));
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> = counts.map(|(count, kind)| format::count(*count, kind)).collect();
    format!("{}: {}", format::count(kinds.count(), "step"), counts.join(", "))
}
