//! What the gate may learn about a session's files.

use pidesk_gate::{FileContent, Ownership, WorkspaceFacts};
use pidesk_history::History;
use pidesk_protocol::workspace::{FileKind, WORKSPACE_ROOT};
use pidesk_workspace::Workspace;

pub(super) struct Facts<'a> {
    pub workspace: &'a Workspace,
    pub history: Option<&'a History>,
}

/// A sandbox path as checkpoints name it; `None` outside `/workspace`.
pub(crate) fn relative(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(WORKSPACE_ROOT)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}

impl WorkspaceFacts for Facts<'_> {
    fn cwd(&self) -> &str {
        self.workspace.working_directory()
    }

    fn read(&self, path: &str, limit: usize) -> FileContent {
        match self.workspace.read_start(path, limit as u64 + 1) {
            Ok(mut start) if start.len() > limit => {
                start.truncate(limit);
                FileContent::Truncated(start)
            }
            Ok(whole) => FileContent::Whole(whole),
            Err(_) => FileContent::Missing,
        }
    }

    fn ownership(&self, path: &str) -> Ownership {
        let (Some(history), Ok((real, kind))) = (self.history, self.workspace.locate(path)) else {
            return Ownership::Unknown;
        };
        match (relative(&real), kind) {
            (None, _) => Ownership::Unknown,
            (_, None) => Ownership::Absent,
            (Some(inside), _) if history.holds_only_agent_files(inside) => Ownership::Agent,
            (_, Some(FileKind::Folder)) => Ownership::PersonFolder,
            _ => Ownership::PersonFile,
        }
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        let page = self.workspace.list_folder(folder, 0).ok().filter(|page| page.next.is_none())?;
        Some(page.nodes.into_iter().map(|node| node.name).collect())
    }
}
