//! Saving the files after each step that can change them, while the model thinks.

use pidesk_protocol::entry::{Body, Seq};

use super::Runner;
use crate::{
    Result, blocking,
    session::{Pending, Session},
};

impl Runner {
    /// Starts the checkpoint that was marked pending along with the result of the call `step`.
    pub fn start_checkpoint(&mut self, step: Seq) {
        self.save_in_background(move |session| take_checkpoint(session, step));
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
        self.state.saving = Some(tokio::task::spawn_blocking(move || {
            let _owned_meanwhile = claim;
            save(&session)
        }));
    }

    pub(super) async fn wait_for_saving(&mut self) -> Result<()> {
        let Some(saving) = self.state.saving.take() else { return Ok(()) };
        saving.await?.inspect_err(|_| self.state.distrust())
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
        self.start_checkpoint(step);
        self.wait_for_saving().await
    }
}

fn take_checkpoint(session: &Session, step: Seq) -> Result<()> {
    let Some(history) = &session.history else { return Ok(()) };
    let body = match history.checkpoint(step) {
        Ok(summary) if summary == Default::default() => None,
        Ok(summary) => Some(Body::Checkpoint { step, summary: Some(summary), error: None }),
        Err(error) => {
            Some(Body::Checkpoint { step, summary: None, error: Some(error.to_string()) })
        }
    };
    let recorded = session.store.checkpoint_of(step)?.is_some();
    session.commit(|commit| {
        body.filter(|_| !recorded).map(|body| commit.append(body)).transpose()?;
        commit.update(|pending: &mut Pending| pending.checkpoint = None)
    })
}
