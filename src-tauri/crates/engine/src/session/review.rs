//! Reviewing what changed, and finding the step that an entry belongs to.

use std::{io::Write, sync::Arc};

use pidesk_history::History;
use pidesk_protocol::{
    api::{Changes, Scope},
    changes::{FileDiff, NotCovered, RewindPreview, Since},
    entry::{Body, Entry, Origin, Seq},
};
use pidesk_store::StoreError;

use super::Session;
use crate::{Error, Result, blocking, runner::Runner};

const COMMIT_SUBJECT_CHARS: usize = 72;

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
        let files =
            self.read_history(move |history| history.changes(since, include_ignored)).await?;
        let title = self.info()?.title.unwrap_or_else(|| "Apply changes from PiDesk".to_owned());
        let subject: String = title.chars().take(COMMIT_SUBJECT_CHARS).collect();
        let body: String = files.iter().map(|file| format!("\n- {}", file.path)).collect();
        Ok(Changes { files, commit_message: format!("{subject}\n{body}") })
    }

    pub(crate) async fn diff(self: &Arc<Self>, scope: Scope, path: String) -> Result<FileDiff> {
        let since = self.since(scope)?;
        self.read_history(move |history| history.diff(&path, since)).await
    }

    /// Writes everything not yet applied as a git patch, and returns what it could not hold.
    pub async fn write_patch(
        self: &Arc<Self>,
        mut out: impl Write + Send + 'static,
    ) -> Result<Vec<NotCovered>> {
        self.read_history(move |history| history.write_patch(&mut out)).await
    }

    pub async fn project_moved_on(self: &Arc<Self>) -> Result<bool> {
        if self.info()?.project.is_none() {
            return Ok(false);
        }
        self.read_history(|history| Ok(!history.project_moved_on()?.is_empty())).await
    }

    pub async fn preview_rewind(self: &Arc<Self>, seq: Seq) -> Result<RewindPreview> {
        let end = self.step_end(seq)?;
        self.read_history(move |history| history.preview_restore(end.checkpoint)).await
    }

    /// Finishes any checkpoint that is due, unless someone is at work on the session.
    pub(crate) async fn catch_up_on_checkpoints(self: &Arc<Self>) -> Result<()> {
        match Runner::take_idle(self).await {
            Ok(mut runner) => runner.finish_saving().await,
            Err(Error::Busy | Error::Store(StoreError::Owned(_))) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn read_history<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&History) -> std::result::Result<T, pidesk_history::HistoryError>
        + Send
        + 'static,
    ) -> Result<T> {
        let history = self.history()?;
        self.catch_up_on_checkpoints().await?;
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
        let entry = |seq| -> Result<Entry> {
            self.store
                .entry(seq)?
                .ok_or_else(|| Error::refused(format!("this session has no entry {seq}")))
        };
        let mut last = entry(seq)?;
        if let Body::Checkpoint { step, .. } = last.body {
            last = entry(step)?;
        }
        let mut results_due = match &last.body {
            Body::Gate { .. } | Body::Override { .. } | Body::ToolCall(_) => 1,
            Body::Assistant(reply) => reply.tool_calls.len(),
            _ => 0,
        };
        let of_reply = matches!(last.body, Body::Assistant(_));
        while let Some(next) =
            self.store.entry(last.seq + 1)?.filter(|next| next.parent == Some(last.seq))
        {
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
        let first_kept = self.info()?.forked_at;
        if last.seq < first_kept {
            return Err(Error::refused(format!(
                "this session was forked at entry {first_kept} and has no files from before it; use the original session"
            )));
        }
        let checkpoint = match &last.body {
            Body::ToolResult(result) => result.call,
            _ => last.seq,
        };
        Ok(StepEnd { seq: last.seq, checkpoint })
    }
}
