use std::{io, time::Duration};

use cap_std::fs::Permissions;
use pidesk_confined::open_regular;
use pidesk_record::{
    entry::Effect,
    workspace::{FileToolDetails, TextDiff},
};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::ChangeTag;

use super::call::{Context, OnFiles, ToolError, ToolOutput, without_mention};
use crate::{
    Cancel, Error, Fingerprints,
    error::At,
    files::StagedFile,
    fingerprints::{self, MAX_LOADED_BYTES},
    resolve::{Namespace, Resolved, Spelling},
    text,
};

const MAX_DIFFED_BYTES: usize = 4 * 1024 * 1024;
const MAX_DIFF_BYTES: usize = 64 * 1024;
const DIFF_CONTEXT_LINES: usize = 4;
/// After this long the diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct Write {
    /// The file: absolute, or relative to the working directory
    path: String,
    /// The file's whole new content
    content: String,
}

impl OnFiles for Write {
    fn about() -> About {
        About {
            names: &["write", "sandbox_write_file"],
            description: "Create a file or replace its whole content. Missing folders are created.",
            effect: Effect::ChangesWorkspace,
        }
    }

    fn only_reads(&self) -> bool {
        false
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        _: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        let place = context
            .namespace
            .resolve(without_mention(context.namespace, &self.path), Spelling::Exact)?;
        if self.path.ends_with('/') {
            return Err(Error::IsFolder(self.path.clone()).into());
        }
        let created = place.kind().is_none();
        let old = if created { Some(Vec::new()) } else { place.read(MAX_DIFFED_BYTES as u64).ok() };
        let expected = seen.get(&place.path).filter(|_| context.stale_write_protection);
        let new = self.content.as_bytes();
        replace(&place, new, expected)?;
        let Resolved { path, .. } = place;
        if new.len() as u64 <= MAX_LOADED_BYTES {
            seen.record(&path, fingerprints::sha256(new));
        } else {
            seen.forget(&path);
        }
        let (bytes, diff) = (new.len() as u64, old.and_then(|old| diff(&path, &old, new)));
        let text = format!("Wrote {bytes} bytes to {path}");
        Ok(ToolOutput::new(text, FileToolDetails::Write { path, bytes, created, diff }))
    }

    fn tidy_after_crash(&self, namespace: &Namespace) {
        remove_draft(namespace, &self.path, Spelling::Exact);
    }
}

pub(super) fn remove_draft(namespace: &Namespace, path: &str, spelling: Spelling) {
    if let Ok(place) = namespace.resolve(without_mention(namespace, path), spelling)
        && let Some((_, folder)) = place.folders.last().filter(|_| place.writable)
    {
        StagedFile::remove_abandoned(folder);
    }
}

/// Writes atomically, keeping the mode, unless a file is there whose hash is not `expected`.
pub(super) fn replace(
    place: &Resolved,
    content: &[u8],
    expected: Option<&str>,
) -> Result<(), ToolError> {
    let path = &place.path;
    let (dir, name) = place.prepare_write()?;
    let permissions = dir.symlink_metadata(name).ok().map(|found| found.permissions());
    if permissions.as_ref().is_some_and(Permissions::readonly) {
        return Err(Error::Invalid(format!("{path} is marked read-only")).into());
    }
    let staged = StagedFile::with_content(&dir, content, permissions).at(path)?;
    // Checked after the slow part, to leave another writer the least time before the rename.
    if let Some(expected) = expected {
        let current = open_regular(&dir, name)
            .and_then(|(file, metadata)| fingerprints::of_file(&file, &metadata));
        // A deleted file holds nothing that could be lost.
        let is_gone = current.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        if !is_gone && current.at(path)? != expected {
            return Err(ToolError::Stale { path: path.clone() });
        }
    }
    Ok(staged.commit(name).at(path)?)
}

/// `None` for binary or very large files.
pub(super) fn diff(path: &str, old: &[u8], new: &[u8]) -> Option<TextDiff> {
    if [old, new].iter().any(|side| side.len() > MAX_DIFFED_BYTES || text::is_binary(side)) {
        return None;
    }
    let (old, new) = (text::decode(old), text::decode(new));
    let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*old, &*new);
    let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count() as u64;
    let mut unified =
        diff.unified_diff().context_radius(DIFF_CONTEXT_LINES).header(path, path).to_string();
    let truncated = unified.len() > MAX_DIFF_BYTES;
    if truncated {
        let last_end = unified.as_bytes()[..MAX_DIFF_BYTES].iter().rposition(|byte| *byte == b'\n');
        unified.truncate(last_end.map_or(0, |end| end + 1));
    }
    let (added, removed) = (count(ChangeTag::Insert), count(ChangeTag::Delete));
    Some(TextDiff { unified, added, removed, truncated })
}
