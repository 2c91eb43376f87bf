//! What the person and the record are told of an Apply.

use pidesk_confined::RelPath;
use pidesk_record::{
    changes::{AppliedFile, ApplyReport, Refusal, commit_message},
    entry::Body,
};
use pidesk_store::Store;

use super::journal::Applied;
use crate::{changes, error::Result, names, node::Node};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forth,
    Back,
}

pub(super) fn listed(files: &[Applied], direction: Direction) -> Vec<AppliedFile> {
    let describe = |file: &Applied| {
        let (before, after) = match direction {
            Direction::Forth => (file.old.original(), file.new.as_ref()),
            Direction::Back => (file.new.as_ref(), file.old.original()),
        };
        describe_file(&file.path, before, after)
    };
    let mut listed: Vec<_> = files.iter().map(describe).collect();
    listed.sort_by(|a, b| a.path.cmp(&b.path));
    listed
}

pub(super) fn describe_file(
    path: &RelPath,
    before: Option<&Node>,
    after: Option<&Node>,
) -> AppliedFile {
    let hash = |node: Option<&Node>| node.and_then(Node::content_hash).map(String::from);
    AppliedFile {
        path: path.to_string(),
        status: changes::status(before, after),
        hash_before: hash(before),
        hash_after: hash(after),
    }
}

pub(super) fn of_apply(files: &[Applied]) -> ApplyReport {
    let flagged =
        files.iter().filter(|file| file.new.is_some() && names::runs_by_itself(&file.path));
    let applied = listed(files, Direction::Forth);
    ApplyReport {
        flagged: flagged.map(|file| file.path.to_string()).collect(),
        commit_message: commit_message(applied.iter().map(|it| (it.status, &*it.path))),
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
