//! What the gate may learn about a session's files.

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use pidesk_gate::{
    Examined, FileContent, Gate, GitState, GitSurvey, Ownership, Permit, WorkspaceFacts,
};
use pidesk_history::History;
use pidesk_protocol::{losses::Loss, workspace::FileKind};
use pidesk_record::{loss::Harm, sandbox::CommandEnd};
use pidesk_sandbox::{RunControl, Sandbox};
use pidesk_workspace::{Workspace, import::PersonsGit};

use crate::{
    Error, Result, losses,
    parts::{Parts, relative},
    tasks::blocking,
};

/// Where a command can leave a script that the host cannot see, or a link to one.
const WRITABLE: [&str; 5] = ["/tmp/", "/var/tmp/", "/dev/shm/", "/home/", "/workspace/"];
const MAX_SANDBOX_FILES: usize = 64;
const MAX_REPOSITORIES: usize = 8;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Facts {
    workspace: Arc<Workspace>,
    history: Option<Arc<History>>,
    /// The files beyond the mounts that the gate has asked for; `None` until they are fetched.
    in_sandbox: Mutex<HashMap<String, Option<FileContent>>>,
    /// The same for the repository around each folder, of which there may be none.
    repositories: Mutex<HashMap<String, Option<Option<GitState>>>>,
}

/// Applies the built-in rules to the files as they are now, with those that `command` would run
/// from the container's own folders, such as `/tmp`, and with what git in there says.
pub(super) async fn examine(
    parts @ Parts { files, live, lease, .. }: &Parts,
    gate: &Gate,
    command: &str,
    workspace: &Arc<Workspace>,
) -> Result<(Examined, Arc<Facts>)> {
    let (workspace, history) = (workspace.clone(), files.history.clone());
    let facts = Arc::new(Facts {
        workspace,
        history,
        in_sandbox: Mutex::default(),
        repositories: Mutex::default(),
    });
    loop {
        let (gate, command, known) = (gate.clone(), command.to_owned(), facts.clone());
        let examined =
            live.unless_stopped(blocking(move || Ok(gate.examine(&command, &*known)))).await??;
        let unasked =
            facts.repositories.lock().iter().find(|it| it.1.is_none()).map(|it| it.0.clone());
        if let Some(folder) = unasked {
            let state =
                live.unless_stopped(Box::pin(survey_git(parts, &facts.workspace, &folder))).await?;
            facts.repositories.lock().insert(folder, Some(state));
            continue;
        }
        let asked = facts.in_sandbox.lock().clone();
        // A container that is not running has no files of its own.
        let Some(sandbox) = lease.running().filter(|_| asked.values().any(Option::is_none)) else {
            return Ok((examined, facts));
        };
        if asked.len() > MAX_SANDBOX_FILES {
            return Err(Error::refused(format!(
                "it may run more than {MAX_SANDBOX_FILES} files from outside the workspace"
            )));
        }
        for (path, _) in asked.into_iter().filter(|(_, content)| content.is_none()) {
            let content = live.unless_stopped(Box::pin(fetch(&sandbox, &path))).await??;
            facts.in_sandbox.lock().insert(path, Some(content));
        }
    }
}

async fn fetch(sandbox: &Sandbox, path: &str) -> Result<FileContent> {
    let control = RunControl { max_chars: Permit::READ_CHARS, ..RunControl::new(READ_TIMEOUT) };
    let output = sandbox.run(Permit::to_read(path), control).await?;
    match (output.end, Permit::file_from(&output.text)) {
        (CommandEnd::Exited { code: 0 }, Some(bytes)) => Ok(FileContent::Whole(bytes)),
        (CommandEnd::Exited { code: 1 }, _) => Ok(FileContent::Missing),
        _ => Err(Error::refused(format!("the gate could not read {path}; put it in /workspace"))),
    }
}

/// `None` if git cannot say. The gate then goes by the command alone, which is the stricter way.
async fn survey_git(parts: &Parts, workspace: &Workspace, folder: &str) -> Option<GitState> {
    let sandbox = parts.lease.ready(&parts.files.settings().ok()?, workspace).await.ok()?;
    let control = RunControl { max_chars: Permit::READ_CHARS, ..RunControl::new(READ_TIMEOUT) };
    let output = sandbox.run(Permit::to_survey_git(folder), control).await.ok()?;
    let survey = GitSurvey::read(&output.text)
        .filter(|_| output.end.is_success() && output.dropped_chars == 0)?;
    let (history, project) = (parts.files.history.clone()?, parts.journal.info().ok()?.project);
    let (journal, files) = (parts.journal.clone(), parts.files.clone());
    let top = survey.top().to_owned();
    let inside = relative(&top)?.to_owned();
    let judge_ownership = move || {
        let is_own = history.holds_only_agent_files(&format!("{top}/.git"));
        let theirs =
            project.and_then(|project| PersonsGit::around(&Path::new(&project).join(inside)));
        let branches = theirs.as_ref().and_then(PersonsGit::branches);
        // Any branch may be where that work now is.
        let is_set_aside =
            |loss: &Loss| loss.unrestored.items.iter().any(|it| it.harm == Harm::SetAside);
        let has_set_aside = losses::list(&journal, &files, 0)?.iter().any(is_set_aside);
        let mut state = survey.into_state(
            |name| {
                has_set_aside
                    || !is_own
                        && branches.as_ref().is_none_or(|all| all.iter().any(|it| it == name))
            },
            |id| !is_own && theirs.as_ref().is_none_or(|git| git.has_commit(id)),
        );
        let committed = state.own_commits.iter().flatten();
        state.persons_work = committed
            .filter(|path| history.is_uncommitted(&format!("{top}/{path}")))
            .cloned()
            .collect();
        Ok(state)
    };
    blocking(judge_ownership).await.ok()
}

impl Facts {
    fn read_in_sandbox(&self, path: &str) -> FileContent {
        let is_writable = WRITABLE.iter().any(|folder| path.starts_with(folder));
        if !is_writable || self.workspace.locate(path).is_ok() {
            return FileContent::Missing;
        }
        let mut files = self.in_sandbox.lock();
        files.entry(path.to_owned()).or_default().clone().unwrap_or(FileContent::Missing)
    }
}

impl WorkspaceFacts for Facts {
    fn cwd(&self) -> &str {
        self.workspace.working_directory()
    }

    fn read(&self, path: &str, limit: usize) -> FileContent {
        let start = self.workspace.read_start(path, limit as u64 + 1);
        match start.map_or_else(|_| self.read_in_sandbox(path), FileContent::Whole) {
            FileContent::Whole(mut start) if start.len() > limit => {
                start.truncate(limit);
                FileContent::Truncated(start)
            }
            content => content,
        }
    }

    fn ownership(&self, path: &str) -> Ownership {
        let (Some(history), Ok((real, kind))) = (&self.history, self.workspace.locate(path)) else {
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

    fn git(&self, folder: &str) -> Option<GitState> {
        let mut repositories = self.repositories.lock();
        let may_ask = repositories.len() < MAX_REPOSITORIES || repositories.contains_key(folder);
        let mut above = Path::new(folder)
            .ancestors()
            .filter_map(Path::to_str)
            .take_while(|it| relative(it).is_some());
        (may_ask && above.any(|it| self.workspace.exists(&format!("{it}/.git"))))
            .then(|| repositories.entry(folder.to_owned()).or_default().clone().flatten())?
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        let page = self.workspace.list_folder(folder, 0).ok().filter(|page| page.next.is_none())?;
        Some(page.nodes.into_iter().map(|node| node.name).collect())
    }
}
