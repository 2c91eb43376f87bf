//! What the gate may ask about the session's files.

use serde::Deserialize;

/// Where commands start, and where the person's project is.
pub const WORKSPACE: &str = "/workspace";

/// A file's content, as far as the gate may have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileContent {
    /// Not there, not a regular file, or outside the session's mounts.
    Missing,
    Whole(Vec<u8>),
    /// The first bytes of a file that is longer than the limit.
    Truncated(Vec<u8>),
}

/// Whose files a path holds, counting everything beneath a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// Nothing is known, so the gate goes by the path's name.
    Unknown,
    /// Nothing is at this path.
    Absent,
    /// It exists and holds none of the person's files.
    Agent,
    /// One of the person's files.
    PersonFile,
    /// A folder that holds at least one of the person's files.
    PersonFolder,
}

/// How a repository stands. Paths are from its top, and one that is a folder stands for all in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GitState {
    /// As the shell sees it.
    #[serde(skip)]
    pub top: String,
    /// Tracked files with work that is not committed.
    pub changed: Vec<String>,
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
    /// Those that the agent made.
    pub own_branches: Vec<String>,
    /// The files of each commit that the agent has put on top of the person's, newest first.
    pub own_commits: Vec<Vec<String>>,
    /// Those of their files in which the agent has committed work of the person's.
    pub persons_work: Vec<String>,
}

impl GitState {
    pub(crate) fn absolute<'a>(&'a self, paths: &'a [String]) -> impl Iterator<Item = String> + 'a {
        paths.iter().map(|path| format!("{}/{}", self.top, path.trim_end_matches('/')))
    }
}

/// Paths are absolute as the shell sees them (`/workspace/x.sh`), with no `.` or `..`.
pub trait WorkspaceFacts: Send + Sync {
    /// The folder in which the command starts.
    fn cwd(&self) -> &str {
        WORKSPACE
    }

    /// Reads at most `limit` bytes of a file, following links as the shell would.
    fn read(&self, path: &str, limit: usize) -> FileContent;

    /// Asked only about `/workspace` and paths beneath it that a command would destroy or import.
    fn ownership(&self, path: &str) -> Ownership;

    /// The names in a folder, for expanding `rm out_*`. `None` when they are not known.
    fn list(&self, _folder: &str) -> Option<Vec<String>> {
        None
    }

    /// Of the repository that holds `folder`. Asked only where a verdict turns on it, as it is slow.
    fn git(&self, _folder: &str) -> Option<GitState> {
        None
    }
}

/// For judging a command outside any session.
#[derive(Clone, Copy, Debug)]
pub struct NoWorkspace;

impl WorkspaceFacts for NoWorkspace {
    fn read(&self, _path: &str, _limit: usize) -> FileContent {
        FileContent::Missing
    }

    fn ownership(&self, _path: &str) -> Ownership {
        Ownership::Unknown
    }
}
