//! Saving the files after each step that can change them, while the model thinks.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use pidesk_history::{History, HistoryError, Writer};
use pidesk_record::{
    checkpoint::CheckpointSummary,
    entry::{Body, Seq},
    pending::Pending,
};
use tokio::{task::JoinHandle, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{files::Files, journal::Journal};
use crate::{Result, tasks::blocking};

/// For the next request to the model, which would otherwise share the cores and the store with a
/// checkpoint that nothing needs yet.
const HEAD_START: Duration = Duration::from_millis(3);

#[derive(Clone)]
pub(crate) struct Checkpointer {
    journal: Journal,
    files: Files,
    saving: Arc<Mutex<Option<Saving>>>,
    has_baseline: Arc<AtomicBool>,
    /// The notice of a loss that was found in the background since the model was last asked.
    unheard: Arc<Mutex<Option<String>>>,
}

/// The checkpoint or baseline that is being taken in the background.
struct Saving {
    task: JoinHandle<Result<()>>,
    awaited: CancellationToken,
}

pub(crate) enum Early {
    /// With no entry if no file changed.
    Taken(Option<Body>),
    CanWait,
}

type Taken = std::result::Result<CheckpointSummary, HistoryError>;

impl Checkpointer {
    pub fn new(journal: Journal, files: Files) -> Self {
        Self {
            journal,
            files,
            saving: Arc::default(),
            has_baseline: Arc::default(),
            unheard: Arc::default(),
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.saving.lock().is_none()
    }

    /// Whether the step that has just run may have changed a file. Most commands change none.
    pub fn is_due(&self) -> bool {
        configured(&self.files).is_ok_and(|history| !history.is_current().unwrap_or(false))
    }

    /// Starts the checkpoint that was marked pending along with the result of the call `step`.
    pub fn start(&self, step: Seq) -> Result<()> {
        self.start_taking(step, move |history| history.checkpoint(step))
    }

    /// Takes the checkpoint of the call `step` at once if the call may have lost something.
    /// Gives its entry, which is to follow the call's result.
    pub async fn take_if_in_doubt(&self, step: Seq, was_cut: bool) -> Result<Early> {
        let (history, journal) = (configured(&self.files)?, self.journal.clone());
        blocking(move || {
            Ok(match was_cut || history.suspects_loss().unwrap_or(true) {
                true => Early::Taken(entry_for(&journal, step, history.checkpoint(step))),
                false => Early::CanWait,
            })
        })
        .await
    }

    pub fn unheard_loss(&self) -> Option<String> {
        self.unheard.lock().clone()
    }

    /// The model is about to be sent all that is in the record.
    pub fn mark_heard(&self) {
        self.unheard.lock().take();
    }

    pub fn start_baseline(&self) -> Result<()> {
        let history = self.files.required_history()?;
        self.in_background(move || {
            // A failure is met again, and reported, before the first changing step.
            let _ = history.baseline();
            Ok(())
        })
    }

    /// For what is being saved in the background. If the wait is given up, the next one goes on with it.
    pub async fn wait(&self) -> Result<()> {
        let saved = poll_fn(|waker| match &mut *self.saving.lock() {
            Some(Saving { task, awaited }) => {
                awaited.cancel();
                task.poll_unpin(waker)
            }
            None => Poll::Ready(Ok(Ok(()))),
        });
        let saved = saved.await;
        self.saving.lock().take();
        saved?
    }

    /// No file may change until the baseline and the last checkpoint are safe.
    pub async fn make_safe(&self) -> Result<()> {
        self.wait().await?;
        if let Some(history) =
            self.files.history.clone().filter(|_| !self.has_baseline.load(Relaxed))
        {
            blocking(move || Ok(history.baseline()?)).await?;
            self.has_baseline.store(true, Relaxed);
        }
        Ok(())
    }

    /// Scans, whatever the system has reported.
    pub async fn take_now(&self, step: Seq) -> Result<()> {
        self.make_safe().await?;
        if self.files.history.is_none() {
            return Ok(());
        }
        let writer = match self.journal.store().entry(step)?.map(|entry| entry.body) {
            Some(Body::ToolCall(_)) => Writer::Step,
            Some(
                Body::Rewind { .. }
                | Body::Refresh { .. }
                | Body::Discard { .. }
                | Body::Settle { .. },
            ) => Writer::Merge,
            _ => Writer::Nobody,
        };
        self.start_taking(step, move |history| history.checkpoint_by_scanning(step, writer))?;
        self.wait().await
    }

    /// Saves the files under an entry of their own. Nothing may be writing to them.
    pub async fn snapshot(&self) -> Result<Seq> {
        let history = configured(&self.files)?;
        self.make_safe().await?;
        let seq = self.journal.append(Body::Snapshot)?;
        blocking(move || Ok(history.checkpoint_thoroughly(seq)?)).await?;
        Ok(seq)
    }

    /// After a failed checkpoint, what is listed and applied would be older than the files.
    pub async fn make_reviewable(&self) -> Result<()> {
        self.make_safe().await?;
        let history = configured(&self.files)?;
        if !history.is_behind()? {
            return Ok(());
        }
        let step = self.journal.store().head()?.seq;
        let summary = blocking(move || Ok(history.checkpoint(step)?)).await?;
        let notice = summary.losses.notice(step).map(|text| Body::Note { text, for_model: true });
        let entry = Body::Checkpoint { step, summary: Some(summary), error: None };
        self.journal.commit(|commit| {
            [entry].into_iter().chain(notice).try_for_each(|it| commit.append(it).map(drop))
        })
    }

    fn start_taking(
        &self,
        step: Seq,
        take: impl FnOnce(&History) -> Taken + Send + 'static,
    ) -> Result<()> {
        let this = self.clone();
        self.in_background(move || this.record(step, take(&*configured(&this.files)?)))
    }

    /// No result is left to carry a loss that is found now, so it gets a note.
    fn record(&self, step: Seq, taken: Taken) -> Result<()> {
        let losses = taken.as_ref().ok().map(|summary| &summary.losses);
        let notice = losses.and_then(|it| it.notice(step));
        let has_lost = losses.is_some_and(|it| !it.lost.is_empty());
        let mut bodies = Vec::from_iter(entry_for(&self.journal, step, taken));
        bodies.extend(notice.clone().map(|text| Body::Note { text, for_model: true }));
        if !bodies.is_empty() && self.journal.store().entries().checkpoint_of(step)?.is_some() {
            bodies.clear();
        }
        let is_news = !bodies.is_empty() && has_lost;
        self.journal.commit(|commit| {
            bodies.into_iter().try_for_each(|body| commit.append(body).map(drop))?;
            commit.update(|pending: &mut Pending| pending.checkpoint = None)
        })?;
        if is_news {
            *self.unheard.lock() = notice;
        }
        Ok(())
    }

    fn in_background(&self, save: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let (claim, journal, awaited) =
            (self.journal.claim()?, self.journal.clone(), CancellationToken::new());
        let head_start = awaited.clone().run_until_cancelled_owned(sleep(HEAD_START));
        let task = tokio::spawn(async move {
            head_start.await;
            let saved = blocking(move || {
                let _owned_meanwhile = claim;
                save()
            });
            saved.await.inspect_err(|_| journal.distrust())
        });
        *self.saving.lock() = Some(Saving { task, awaited });
        Ok(())
    }
}

/// With the settings as they are now, or as they last were if they cannot be read.
fn configured(files: &Files) -> Result<Arc<History>> {
    let history = files.required_history()?;
    if let Ok(settings) = files.config.settings_file.read() {
        history.configure(settings.history);
    }
    Ok(history)
}

fn entry_for(journal: &Journal, step: Seq, taken: Taken) -> Option<Body> {
    match taken {
        Ok(summary) if summary == Default::default() => None,
        Ok(summary) => Some(Body::Checkpoint { step, summary: Some(summary), error: None }),
        Err(error) => {
            tracing::warn!(session = %journal.id(), step, "a checkpoint failed");
            Some(Body::Checkpoint { step, summary: None, error: Some(error.to_string()) })
        }
    }
}
