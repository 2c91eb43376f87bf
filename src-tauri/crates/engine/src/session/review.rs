//! Reviewing what changed, and finding the step that an entry belongs to.

use std::{io::Write, sync::Arc};

use pidesk_history::{History, HistoryError, Listing};
use pidesk_protocol::{
    api::{Changes, ProjectState, Scope},
    changes::{Apart, FileDiff, NotCovered, Refusal, RefusalCause, RewindPreview, Since},
    entry::{Body, Entry, Origin, Seq},
};
use pidesk_store::StoreError;

use super::Session;
use crate::{Error, Result, blocking, runner::Runner};

const COMMIT_SUBJECT_CHARS: usize = 72;
const FILES_IN_COMMIT_MESSAGE: usize = 30;

/// A place in the record that a rewind or a fork can go to.
pub(crate) struct StepEnd {
    /// The step's last entry.
    pub seq: Seq,
    /// The label of the checkpoint that holds its files.
    pub checkpoint: Seq,
}

impl Session {
    pub async fn changes(self: &Arc<Self>, scope: Scope, include_ignored: bool) -> Result<Changes> {
        let since = self.since(scope)?;
        let Listing { checkpoint, files } =
            self.read_history(move |history| history.changes(since, include_ignored)).await?;
        let title = self.info()?.title.unwrap_or_else(|| "Apply changes from PiDesk".to_owned());
        let subject: String = title.chars().take(COMMIT_SUBJECT_CHARS).collect();
        let mut named = files.iter().filter(|file| file.apart.is_none());
        let mut body: String = named
            .by_ref()
            .take(FILES_IN_COMMIT_MESSAGE)
            .map(|file| format!("\n- {}", file.path.replace(char::is_control, " ")))
            .collect();
        if named.next().is_some() {
            body += "\n- and more";
        }
        Ok(Changes { checkpoint, files, commit_message: format!("{subject}\n{body}") })
    }

    pub(crate) async fn diff(self: &Arc<Self>, scope: Scope, path: String) -> Result<FileDiff> {
        let since = self.since(scope)?;
        self.read_history(move |history| history.diff(&path, since)).await
    }

    /// Writes what is not yet applied, nor apart, as a git patch. Returns what it does not hold.
    pub async fn write_patch(
        self: &Arc<Self>,
        mut out: impl Write + Send + 'static,
    ) -> Result<Vec<Refusal>> {
        self.read_history(move |history| {
            let mut left_out = Vec::new();
            let unsaved = history.write_patch_of(&mut out, |change| {
                // A patch is read before it is used, so nothing in it is unseen.
                let reason = change.apart.filter(|reason| *reason != Apart::NoStep);
                let refusal =
                    |it| Refusal { path: change.path.clone(), cause: RefusalCause::Apart(it) };
                left_out.extend(reason.map(refusal));
                reason.is_none()
            })?;
            let refusal = |NotCovered { path, reason }| Refusal {
                path,
                cause: RefusalCause::NotCovered(reason),
            };
            Ok(left_out.into_iter().chain(unsaved.into_iter().map(refusal)).collect())
        })
        .await
    }

    pub async fn compare_project(self: &Arc<Self>) -> Result<ProjectState> {
        if self.info()?.project.is_none() {
            return Ok(ProjectState::Unchanged);
        }
        let history = self.history()?;
        self.catch_up_on_checkpoints().await?;
        blocking(move || match history.project_moved_on() {
            Ok(newer) if newer.is_empty() => Ok(ProjectState::Unchanged),
            Ok(_) => Ok(ProjectState::MovedOn),
            Err(HistoryError::ProjectGone(_) | HistoryError::ProjectReplaced(_)) => {
                Ok(ProjectState::Elsewhere)
            }
            Err(error) => Err(error.into()),
        })
        .await
    }

    pub async fn preview_rewind(self: &Arc<Self>, seq: Seq) -> Result<RewindPreview> {
        let end = self.step_end(seq)?;
        self.read_history(move |history| history.preview_restore(end.checkpoint)).await
    }

    /// Finishes any checkpoint that is due, unless someone is at work on the session.
    pub async fn catch_up_on_checkpoints(self: &Arc<Self>) -> Result<()> {
        let Some(mut runner) = self.runner_if_free().await? else { return Ok(()) };
        runner.finish_saving().await
    }

    pub(crate) async fn runner_if_free(self: &Arc<Self>) -> Result<Option<Runner>> {
        match Runner::take_idle(self).await {
            Err(Error::Busy | Error::Store(StoreError::Owned(_))) => Ok(None),
            taken => taken.map(Some),
        }
    }

    async fn read_history<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&History) -> std::result::Result<T, HistoryError> + Send + 'static,
    ) -> Result<T> {
        let history = self.history()?;
        if let Some(mut runner) = self.runner_if_free().await? {
            runner.make_reviewable().await?;
        }
        blocking(move || Ok(read(&history)?)).await
    }

    fn since(&self, scope: Scope) -> Result<Since> {
        Ok(match scope {
            Scope::Session => Since::Baseline,
            Scope::LastTurn => self.store.last_turn_start()?.map_or(Since::Baseline, Since::Seq),
        })
    }

    /// A step is one tool call with its verdict and result, or a reply with all of its calls.
    pub(crate) fn step_end(&self, seq: Seq) -> Result<StepEnd> {
        let asked = self.existing_entry(seq)?;
        let end = match asked.body {
            Body::Checkpoint { step, .. } => match self.existing_entry(step)? {
                call @ Entry { body: Body::ToolCall(_), .. } => self.end_of_step_at(call)?,
                // No call made these changes: a background process did, or the person.
                _ => StepEnd { seq, checkpoint: step },
            },
            _ => self.end_of_step_at(asked)?,
        };
        let first_kept = self.info()?.forked_at;
        if end.seq < first_kept {
            return Err(Error::refused(format!(
                "this session was forked or imported at entry {first_kept} and has no files from before it; use the original session"
            )));
        }
        Ok(end)
    }

    fn existing_entry(&self, seq: Seq) -> Result<Entry> {
        let entry = self.store.entry(seq)?;
        entry.ok_or_else(|| Error::refused(format!("this session has no entry {seq}")))
    }

    fn entry_after(&self, seq: Seq) -> Result<Option<Entry>> {
        Ok(self.store.entry(seq + 1)?.filter(|next| next.parent == Some(seq)))
    }

    fn end_of_step_at(&self, mut last: Entry) -> Result<StepEnd> {
        let mut results_due = match &last.body {
            Body::Gate { .. } | Body::Override { .. } | Body::ToolCall(_) => 1,
            Body::Assistant(reply) => reply.tool_calls.len(),
            _ => 0,
        };
        let of_reply = matches!(last.body, Body::Assistant(_));
        while let Some(next) = self.entry_after(last.seq)? {
            match &next.body {
                Body::TurnEnd(_) if of_reply => {}
                _ if results_due == 0 => break,
                Body::ToolCall(call) if of_reply && call.origin != Origin::Model => {
                    results_due += 1
                }
                Body::ToolResult(_) => results_due -= 1,
                _ => {}
            }
            last = next;
        }
        let checkpoint = match &last.body {
            Body::ToolResult(result) => result.call,
            _ => last.seq,
        };
        // The list of the step's changed files stays with it.
        let list = (self.entry_after(last.seq)?).filter(
            |next| matches!(next.body, Body::Checkpoint { step, .. } if step == checkpoint),
        );
        Ok(StepEnd { seq: list.unwrap_or(last).seq, checkpoint })
    }
}
