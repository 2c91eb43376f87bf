//! What the person and the record are told of an Apply.

use pidesk_record::{
    changes::{AppliedFile, ApplyReport, ChangeStatus, Refusal},
    entry::Body,
};
use pidesk_store::Store;

use super::journal::Applied;
use crate::{changes, error::Result, names, node::Node};

const FILES_NAMED_IN_MESSAGE: usize = 30;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forth,
    Back,
}

pub(super) fn listed(files: &[Applied], direction: Direction) -> Vec<AppliedFile> {
    let hash = |node: Option<&Node>| node.and_then(Node::content_hash).map(String::from);
    let describe = |file: &Applied| {
        let (before, after) = match direction {
            Direction::Forth => (file.old.original(), file.new.as_ref()),
            Direction::Back => (file.new.as_ref(), file.old.original()),
        };
        AppliedFile {
            path: file.path.to_string(),
            status: changes::status(before, after),
            hash_before: hash(before),
            hash_after: hash(after),
        }
    };
    let mut listed: Vec<_> = files.iter().map(describe).collect();
    listed.sort_by(|a, b| a.path.cmp(&b.path));
    listed
}

pub(super) fn of_apply(files: &[Applied]) -> ApplyReport {
    let flagged =
        files.iter().filter(|file| file.new.is_some() && names::runs_by_itself(&file.path));
    let applied = listed(files, Direction::Forth);
    ApplyReport {
        flagged: flagged.map(|file| file.path.to_string()).collect(),
        commit_message: commit_message(&applied),
        applied,
        ..ApplyReport::default()
    }
}

/// For an Apply that never began.
pub(super) fn record_refusal(
    record: &Store,
    mut refused: Vec<Refusal>,
    passed_over: Vec<Refusal>,
) -> Result<ApplyReport> {
    refused.sort_by(|a, b| a.path.cmp(&b.path));
    let report = ApplyReport { refused, passed_over, ..ApplyReport::default() };
    record.commit(|commit| commit.append(Body::Apply { report: Box::new(report.clone()) }))?;
    Ok(report)
}

fn commit_message(files: &[AppliedFile]) -> String {
    let line = |file: &AppliedFile| {
        let verb = match file.status {
            ChangeStatus::Added => "Add",
            ChangeStatus::Modified => "Update",
            ChangeStatus::Deleted => "Remove",
        };
        format!("{verb} {}", file.path.replace(char::is_control, " "))
    };
    match files {
        [] => String::new(),
        [only] => line(only),
        _ => {
            let listed =
                files.iter().take(FILES_NAMED_IN_MESSAGE).map(|file| format!("\n- {}", line(file)));
            let more = if files.len() > FILES_NAMED_IN_MESSAGE { "\n- and more" } else { "" };
            format!("Change {} files\n{}{more}", files.len(), listed.collect::<String>())
        }
    }
}
