//! Looking for text in a session, whatever its letter case.

use std::collections::BTreeSet;

use pidesk_record::{
    changes::ChangeStatus,
    entry::{Body, Details, Entry, Seq},
    workspace::{FileToolDetails, WORKSPACE_ROOT},
};

use crate::{Result, parts::Journal};

const CHARS_BEFORE: usize = 30;
const EXCERPT_CHARS: usize = 120;

/// The first passage of a prompt or an answer that holds `text`, or the first such name of a file
/// that was attached or produced.
pub(crate) fn excerpt(journal: &Journal, text: &str) -> Result<Option<String>> {
    let wanted = text.to_lowercase();
    let passage = |said: &str| {
        let lower = said.to_lowercase();
        let start = lower[..lower.find(&wanted)?].chars().count().saturating_sub(CHARS_BEFORE);
        Some(said.chars().skip(start).take(EXCERPT_CHARS).collect())
    };
    // An ephemeral session has no checkpoints to name its files.
    let produced = if journal.info()?.ephemeral { "tool_result" } else { "checkpoint" };
    Ok(journal.store().entries().find_among(
        &["user", "assistant", "attach", produced],
        |entry| match entry.body {
            Body::User { text, .. } => passage(&text),
            Body::Assistant(reply) => passage(&reply.text),
            Body::Attach { paths } => paths.iter().find_map(|path| passage(relative(path))),
            Body::Checkpoint { summary, .. } => (summary?.changed.items.iter())
                .filter(|file| !file.ignored && file.status != ChangeStatus::Deleted)
                .find_map(|file| passage(&file.path)),
            Body::ToolResult(result) => match result.details? {
                Details::File(FileToolDetails::Write { path, .. }) => passage(relative(&path)),
                _ => None,
            },
            _ => None,
        },
    )?)
}

fn relative(path: &str) -> &str {
    path.strip_prefix(WORKSPACE_ROOT).unwrap_or(path).trim_start_matches('/')
}

/// The prompts, answers and calls of the conversation that show `text`, oldest first.
pub(crate) fn in_transcript(journal: &Journal, text: &str) -> Result<Vec<Seq>> {
    let (wanted, entries) = (text.to_lowercase(), journal.store().entries());
    let holds = |said: &str| said.to_lowercase().contains(&wanted);
    let (left_behind, mut found) = (entries.left_behind()?, BTreeSet::new());
    let kinds = ["user", "assistant", "cut_reply", "tool_call", "tool_result", "attach", "note"];
    entries.find_among(&kinds, |Entry { seq, body, .. }| {
        let place = match body {
            Body::User { text, .. } | Body::CutReply { text, .. } | Body::Note { text, .. } => {
                holds(&text).then_some(seq)
            }
            Body::Assistant(reply) => holds(&reply.text).then_some(seq),
            Body::Attach { paths } => paths.iter().any(|path| holds(relative(path))).then_some(seq),
            Body::ToolCall(call) => (["command", "pattern", "path"].iter())
                .any(|name| call.arguments[name].as_str().is_some_and(holds))
                .then_some(seq),
            Body::ToolResult(result) => {
                let diff = match &result.details {
                    Some(Details::File(
                        FileToolDetails::Edit { diff, .. } | FileToolDetails::Write { diff, .. },
                    )) => diff.as_ref().map(|diff| &*diff.unified),
                    _ => None,
                };
                holds(diff.or(result.command_output()).unwrap_or(&result.text))
                    .then_some(result.call)
            }
            _ => None,
        };
        found.extend(place.filter(|_| !left_behind.iter().any(|stretch| stretch.contains(&seq))));
        None::<()>
    })?;
    Ok(found.into_iter().collect())
}
