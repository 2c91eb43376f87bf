//! Saving the files after each step that can change them, while the model thinks.

use std::{sync::Arc, time::Duration};

use pidesk_history::{History, HistoryError, Writer};
use pidesk_protocol::{
    changes::CheckpointSummary,
    entry::{Body, Seq},
};
use tokio::{task::JoinHandle, time::sleep};
use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::{
    Result, blocking,
    session::{Pending, Session},
};

/// For the next request to the model, which would otherwise share the cores and the store with a
/// checkpoint that nothing needs yet.
const HEAD_START: Duration = Duration::from_millis(3);

/// The checkpoint or baseline that is being taken in the background.
pub(super) struct Saving {
    task: JoinHandle<Result<()>>,
    awaited: CancellationToken,
}

impl Session {
    /// With the settings as they are now, or as they last were if they cannot be read.
    pub(super) fn configured_history(&self) -> Result<Arc<History>> {
        let history = self.history()?;
        if let Ok(settings) = self.services.config.settings() {
            history.configure(settings.history);
        }
        Ok(history)
    }
}

impl Runner {
    /// Starts the checkpoint that was marked pending along with the result of the call `step`.
    pub fn start_checkpoint(&mut self, step: Seq) {
        self.save_in_background(move |session| {
            take_checkpoint(session, step, |history| history.checkpoint(step))
        });
    }

    pub(super) fn start_baseline(&mut self) {
        self.save_in_background(|session| {
            // A failure is met again, and reported, before the first changing step.
            let _ = session.history()?.baseline();
            Ok(())
        });
    }

    fn save_in_background(&mut self, save: impl FnOnce(&Session) -> Result<()> + Send + 'static) {
        let (session, claim) = (self.session.clone(), self.claim.clone());
        let awaited = CancellationToken::new();
        let head_start = awaited.clone().run_until_cancelled_owned(sleep(HEAD_START));
        let task = tokio::spawn(async move {
            head_start.await;
            blocking(move || {
                let _owned_meanwhile = claim;
                save(&session)
            })
            .await
        });
        self.state.saving = Some(Saving { task, awaited });
    }

    pub(super) async fn wait_for_saving(&mut self) -> Result<()> {
        let Some(saving) = self.state.saving.take() else { return Ok(()) };
        saving.awaited.cancel();
        saving.task.await?.inspect_err(|_| self.state.distrust())
    }

    /// No file may change until the baseline and the last checkpoint are safe.
    pub async fn finish_saving(&mut self) -> Result<()> {
        self.wait_for_saving().await?;
        if let Some(history) = self.session.history.clone().filter(|_| !self.state.has_baseline) {
            blocking(move || Ok(history.baseline()?)).await?;
            self.state.has_baseline = true;
        }
        Ok(())
    }

    pub(super) async fn checkpoint_now(&mut self, step: Seq) -> Result<()> {
        self.finish_saving().await?;
        let writer = match self.session.store.entry(step)?.map(|entry| entry.body) {
            Some(Body::ToolCall(_)) => Writer::Step,
            Some(Body::Rewind { .. } | Body::Refresh { .. }) => Writer::Merge,
            _ => Writer::Nobody,
        };
        self.save_in_background(move |session| {
            take_checkpoint(session, step, |history| history.checkpoint_by_scanning(step, writer))
        });
        self.wait_for_saving().await
    }

    /// After a failed checkpoint, what is listed and applied would be older than the files.
    pub async fn make_reviewable(&mut self) -> Result<()> {
        self.finish_saving().await?;
        let history = self.session.configured_history()?;
        if !history.is_behind()? {
            return Ok(());
        }
        let step = self.session.store.head()?.seq;
        let summary = blocking(move || Ok(history.checkpoint(step)?)).await?;
        self.append(Body::Checkpoint { step, summary: Some(summary), error: None }).map(drop)
    }
}

fn take_checkpoint(
    session: &Session,
    step: Seq,
    take: impl FnOnce(&History) -> std::result::Result<CheckpointSummary, HistoryError>,
) -> Result<()> {
    if session.history.is_none() {
        return Ok(());
    }
    let body = match take(&*session.configured_history()?) {
        Ok(summary) if summary == Default::default() => None,
        Ok(summary) => Some(Body::Checkpoint { step, summary: Some(summary), error: None }),
        Err(error) => {
            Some(Body::Checkpoint { step, summary: None, error: Some(error.to_string()) })
        }
    };
    let recorded = body.is_some() && session.store.checkpoint_of(step)?.is_some();
    session.commit(|commit| {
        body.filter(|_| !recorded).map(|body| commit.append(body)).transpose()?;
        commit.update(|pending: &mut Pending| pending.checkpoint = None)
    })
}
