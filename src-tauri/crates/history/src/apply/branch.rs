//! Making one commit of the chosen changes, on a new branch. The baseline stays as it is.

use std::collections::BTreeSet;

use pidesk_confined::RelPath;
use pidesk_protocol::changes::{ApplyChoice, NewBranch};
use pidesk_record::{
    changes::{Refusal, commit_message},
    entry::Body,
    review::CommitReport,
};
use pidesk_store::Store;
use pidesk_workspace::import::{ATTRIBUTES_FILE, AttributeFiles, BranchDraft, GitFile};

use super::{choice::Chosen, journal, report::describe_file, reviewed, underway};
use crate::{
    HistoryError,
    changes::Change,
    error::Result,
    names,
    node::{Node, alike},
    objects::Objects,
    project,
    state::State,
    workspace::WorkspaceFolder,
};

pub(crate) fn to_branch(
    state: &mut State,
    objects: &Objects,
    workspace: &WorkspaceFolder,
    record: &Store,
    choice: &ApplyChoice,
    branch: &NewBranch,
) -> Result<CommitReport> {
    underway::finish(state, objects, record)?;
    project::open(state)?;
    let baseline = state.reviewed_baseline()?;
    let Chosen { mut changes, mut refused, passed_over } =
        reviewed::chosen(state, objects, workspace, record, choice)?;
    changes.iter_mut().for_each(|it| it.old = baseline.original(&it.path).cloned());
    changes.retain(|it| it.old.is_some() || it.new.is_some());
    // Deletions go first: they may make way for a folder, or for a file in its place.
    changes.sort_by_key(|it| it.new.is_some());

    let attributes = attribute_files(state, objects, &changes)?;
    let mut draft =
        BranchDraft::begin(&state.project()?.origin.project, &branch.name, &attributes)?;
    let versions = |change: &Change| -> Result<_> {
        Ok([git_file(objects, change.old.as_ref())?, git_file(objects, change.new.as_ref())?])
    };
    for change in &changes {
        let cause = draft.check(&change.path.to_path(), versions(change)?)?;
        refused.extend(cause.map(|cause| Refusal { path: change.shown.path.clone(), cause }));
    }
    refused.sort_by(|a, b| a.path.cmp(&b.path));
    let mut report =
        CommitReport { branch: branch.name.clone(), refused, passed_over, ..Default::default() };
    if report.refused.is_empty() {
        for change in &changes {
            draft.put(&change.path.to_path(), versions(change)?)?;
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let described = |it: &Change| describe_file(&it.path, it.old.as_ref(), it.new.as_ref());
        report.files = changes.iter().map(described).collect();
        let flagged =
            changes.iter().filter(|it| it.new.is_some() && names::runs_by_itself(&it.path));
        report.flagged = flagged.map(|it| it.shown.path.clone()).collect();
        let listed = || commit_message(report.files.iter().map(|it| (it.status, &*it.path)));
        let made = draft.finish(&branch.message.clone().unwrap_or_else(listed))?;
        let made = made.ok_or(HistoryError::NothingToCommit)?;
        (report.commit, report.parent) = (Some(made.commit), made.parent);
    }
    record.commit(|commit| commit.append(Body::Commit { report: Box::new(report.clone()) }))?;
    Ok(report)
}

fn git_file(objects: &Objects, node: Option<&Node>) -> Result<Option<GitFile>> {
    let file = |node: &Node| {
        let (is_link, is_executable) = (node.is_link(), node.is_executable());
        Ok(GitFile { bytes: objects.content(node)?, is_link, is_executable })
    };
    node.map(file).transpose()
}

/// As imported, they have none of the agent's edits, not even those that were applied.
fn attribute_files(
    state: &mut State,
    objects: &Objects,
    changes: &[Change],
) -> Result<AttributeFiles> {
    let (baseline, applied) = (state.reviewed_baseline()?, state.db.read(journal::standing)?);
    let folders = changes.iter().flat_map(|it| it.path.ancestors()).chain([RelPath::default()]);
    let mut found = AttributeFiles::default();
    for Change { path, new, .. } in changes.iter().filter(|it| *it.path.name() == *ATTRIBUTES_FILE)
    {
        let text = new.as_ref().map(|node| objects.content(node)).transpose()?;
        found.committed.insert(path.parent().to_path().into_owned(), text.unwrap_or_default());
    }
    for folder in folders.collect::<BTreeSet<_>>() {
        let path = folder.join(ATTRIBUTES_FILE.as_ref());
        let (mut node, mut was_applied) = (baseline.original(&path), false);
        for file in applied.iter().rev().filter(|file| file.path == path) {
            if alike(file.new.as_ref(), node) {
                (node, was_applied) = (file.old.original(), true);
            }
        }
        let text = match node {
            Some(node @ Node::File { .. }) => Some(objects.content(node)?),
            _ => was_applied.then(Vec::new),
        };
        found.imported.insert(folder.to_path().into_owned(), text);
    }
    Ok(found)
}
