//! What the gate may ask about the session's files.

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
