//! A session that is only described, for judging commands as they would be judged in it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::facts::{FileContent, GitState, Ownership, WORKSPACE, WorkspaceFacts};

/// Each file's content, by its path from `/workspace`.
type Files = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatedSession {
    /// The person's.
    pub files: Files,
    pub agent_files: Files,
    /// Of a repository at `/workspace`.
    pub git: Option<GitState>,
}

/// The rest of the path of each file in `folder`.
fn within<'a>(files: &'a Files, folder: &str) -> impl Iterator<Item = &'a str> {
    let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    files.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start))
}

fn relative(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(WORKSPACE)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}

impl WorkspaceFacts for StatedSession {
    fn read(&self, path: &str, limit: usize) -> FileContent {
        let found =
            relative(path).and_then(|path| self.files.get(path).or(self.agent_files.get(path)));
        match found.map(String::as_bytes) {
            Some(bytes) if bytes.len() > limit => FileContent::Truncated(bytes[..limit].into()),
            Some(bytes) => FileContent::Whole(bytes.into()),
            None => FileContent::Missing,
        }
    }

    fn ownership(&self, path: &str) -> Ownership {
        let Some(path) = relative(path) else { return Ownership::Unknown };
        let is_git = self.git.is_some() && path.split('/').next() == Some(".git");
        if self.files.contains_key(path) {
            Ownership::PersonFile
        } else if is_git || within(&self.files, path).next().is_some() {
            Ownership::PersonFolder
        } else if self.agent_files.contains_key(path)
            || within(&self.agent_files, path).next().is_some()
        {
            Ownership::Agent
        } else {
            Ownership::Absent
        }
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        let folder = relative(folder)?;
        let inside = within(&self.files, folder).chain(within(&self.agent_files, folder));
        let mut names: Vec<_> = inside.filter_map(|path| path.split('/').next()).collect();
        names.sort_unstable();
        names.dedup();
        (!names.is_empty()).then(|| names.into_iter().map(str::to_owned).collect())
    }

    fn git(&self, folder: &str) -> Option<GitState> {
        relative(folder)
            .and(self.git.clone())
            .map(|git| GitState { top: WORKSPACE.to_owned(), ..git })
    }
}
