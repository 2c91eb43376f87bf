//! One session, as every client of this process sees it: its parts, their lock, and the task that
//! works through its inbox.

use std::{
    ops::Deref,
    sync::{Arc, Weak},
};

use pidesk_history::History;
use pidesk_protocol::{
    api::Event,
    input::Input,
    session::{Queued, SessionView},
};
use pidesk_record::{
    entry::Origin,
    model::Image,
    pending::{Clips, Draft, Job, TurnLimits},
    session::{Delivery, SessionId, SessionInfo},
};
use pidesk_store::{Commit, Store, StoreError};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result, inbox,
    parts::{Checkpointer, Claim, Files, Journal, Lease, Live, Parts, S3Copies},
    recovery,
    services::Services,
    tasks::blocking,
    turn, view,
};

const TITLE_CHARS: usize = 60;

pub struct Session {
    pub(crate) journal: Journal,
    pub(crate) files: Files,
    pub(crate) live: Live,
    services: Arc<Services>,
    parts: Arc<Mutex<Parts>>,
}

/// The right to change a session's files and entries, which one holder has across all processes.
pub(crate) struct Locked {
    parts: OwnedMutexGuard<Parts>,
    _claim: Claim,
    /// It must stay the one value for its id.
    _session: Arc<Session>,
}

impl Deref for Locked {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Session {
    pub(crate) fn new(services: Arc<Services>, id: SessionId, store: Store) -> Result<Arc<Self>> {
        let live = Live::new(id.clone(), services.events.clone());
        let journal = Journal::new(services.clone(), id, store);
        let files = Files::new(services.config.clone(), journal.clone())?;
        Ok(Arc::new_cyclic(|session: &Weak<Self>| {
            let session = session.clone();
            let on_stopped = Arc::new(move || {
                if let Some(session) = session.upgrade() {
                    tokio::spawn(
                        async move { session.lock().await?.lease.let_go_if_stopped().await },
                    );
                }
            });
            let checkpointer = Checkpointer::new(journal.clone(), files.clone());
            let parts = Parts {
                services: services.clone(),
                journal: journal.clone(),
                files: files.clone(),
                live: live.clone(),
                lease: Lease::new(
                    journal.clone(),
                    files.clone(),
                    live.clone(),
                    checkpointer.clone(),
                    on_stopped,
                ),
                s3: S3Copies::new(journal.clone(), files.clone(), live.clone()),
                checkpointer,
            };
            Self { journal, files, live, services, parts: Arc::new(Mutex::new(parts)) }
        }))
    }

    pub fn id(&self) -> &SessionId {
        self.journal.id()
    }

    pub fn view(&self) -> Result<SessionView> {
        view::view(&self.journal, &self.files, &self.live)
    }

    /// Commits the input and returns; [`Self::settled`] waits for the answer. With a `request_id`
    /// that was seen before, nothing is added and what is left of that ask is finished.
    pub async fn ask(
        self: &Arc<Self>,
        input: &Input,
        images: Vec<Image>,
        request_id: Option<&str>,
        delivery: Delivery,
        limits: TurnLimits,
    ) -> Result<()> {
        let inbox = self.journal.store().inbox();
        if request_id.map(|id| inbox.request_start(id)).transpose()?.flatten().is_some() {
            return self.resume();
        }
        let job = match input {
            Input::Prompt(text) => self.job_for(text, images, delivery, limits).await?,
            Input::Command { command, private } => command_job(command, *private)?,
        };
        self.submit(|commit| {
            if request_id.map(|id| commit.claim_request_id(id)).transpose()? == Some(false) {
                return Ok(());
            }
            commit.update(|info: &mut SessionInfo| {
                info.title = info.title.take().or_else(|| title_of(input))
            })?;
            commit.set(&Draft::default())?;
            commit.enqueue(&job)
        })
    }

    /// The prompt as the model gets it, once it is known that the model can be asked.
    pub(crate) async fn job_for(
        &self,
        text: &str,
        images: Vec<Image>,
        delivery: Delivery,
        limits: TurnLimits,
    ) -> Result<Job> {
        let text = text.trim();
        self.services.check_prompt(text, &images, &self.files.settings()?).await?;
        let expanded = if text.starts_with('/') {
            self.files.workspace()?.expand_slash_command(text)
        } else {
            None
        };
        Ok(Job::Ask { text: expanded.unwrap_or_else(|| text.to_owned()), images, delivery, limits })
    }

    /// Finishes what a process that died left undone, if anything.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        self.start_work(self.journal.claim()?, true);
        Ok(())
    }

    /// Goes on after a turn that was interrupted, failed, was stopped or met a limit.
    pub(crate) fn go_on(self: &Arc<Self>, limits: TurnLimits) -> Result<()> {
        if view::has_work_left(&self.journal)? {
            // An interrupted turn keeps its limits, but it may have been waiting for just this.
            let _claim = self.journal.claim()?;
            if limits.allow_install {
                turn::change(&self.journal, |turn| turn.limits.allow_install = true)?;
            }
            self.resume()
        } else {
            self.enqueue(&Job::Continue { limits })
        }
    }

    pub(crate) fn enqueue(self: &Arc<Self>, job: &Job) -> Result<()> {
        self.submit(|commit| commit.enqueue(job))
    }

    /// For a commit that fills the inbox.
    pub(crate) fn submit(
        self: &Arc<Self>,
        fill: impl FnOnce(&mut Commit) -> pidesk_store::Result<()>,
    ) -> Result<()> {
        let claim = self.journal.claim()?;
        self.journal.commit(fill)?;
        self.start_work(claim, false);
        Ok(())
    }

    /// Ends the turn, command or activity, and returns what was still queued. Its images go back
    /// to the clips, and files that were attached still come in.
    pub fn stop(&self) -> Result<Vec<Input>> {
        let _claim = self.journal.claim()?;
        let mut jobs = self.journal.store().inbox().jobs()?;
        jobs.retain(|(_, job)| !matches!(job, Job::Attach { .. }));
        // Emptied first, so that no job starts after the one that is stopped.
        let emptied = self.journal.commit(|commit| {
            for (id, job) in &jobs {
                if commit.dequeue(*id)?
                    && let Job::Ask { images, .. } = job
                    && !images.is_empty()
                {
                    commit.update(|clips: &mut Clips| clips.images.extend_from_slice(images))?;
                }
            }
            Ok(())
        });
        self.live.cancel().cancel();
        emptied?;
        Ok(jobs.into_iter().filter_map(|(_, job)| Some(Queued::of(job)?.input)).collect())
    }

    /// Waits until no work is left. An error is one that kept the work from being recorded.
    pub async fn settled(&self) -> Result<()> {
        self.live.settled().await
    }

    /// Waits for this process's other work on the session, then repairs what a crash left behind.
    pub(crate) async fn lock(self: &Arc<Self>) -> Result<Locked> {
        let _claim = self.journal.claim()?;
        let parts = self.parts.clone().lock_owned().await;
        self.live.stop_with(CancellationToken::new());
        self.journal.recovering(Box::pin(recovery::recover(&parts))).await?;
        Ok(Locked { parts, _claim, _session: self.clone() })
    }

    /// For what the person does by hand, which should fail at once rather than wait out a turn.
    pub(crate) async fn lock_idle(self: &Arc<Self>) -> Result<Locked> {
        let is_busy = {
            let now = self.live.now();
            now.working || now.activity.is_some()
        };
        if is_busy { Err(Error::Busy) } else { self.lock().await }
    }

    pub(crate) async fn lock_if_free(self: &Arc<Self>) -> Result<Option<Locked>> {
        match self.lock_idle().await {
            Err(Error::Busy | Error::Store(StoreError::Owned(_))) => Ok(None),
            locked => locked.map(Some),
        }
    }

    /// Finishes any checkpoint that is due, unless someone is at work on the session.
    pub(crate) async fn catch_up_on_checkpoints(self: &Arc<Self>) -> Result<()> {
        let Some(parts) = self.lock_if_free().await? else { return Ok(()) };
        parts.checkpointer.make_safe().await
    }

    /// Reads the newest checkpoint that can be had without waiting for a turn.
    pub(crate) async fn read_history<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let history = self.files.required_history()?;
        if let Some(parts) = self.lock_if_free().await? {
            parts.checkpointer.make_reviewable().await?;
        }
        blocking(move || read(&history)).await
    }

    /// Stops the work, finishes the last checkpoint and gives up the sandbox.
    pub(crate) async fn close(self: &Arc<Self>) -> Result<()> {
        self.live.close();
        // A problem with the work was reported to whoever waited for it.
        let _ = self.settled().await;
        let is_at_rest =
            |parts: &Parts| parts.lease.is_at_rest() && parts.checkpointer.is_at_rest();
        if is_at_rest(&*self.parts.lock().await) {
            return Ok(());
        }
        self.lock().await?.lease.stop().await
    }

    fn start_work(self: &Arc<Self>, claim: Claim, resume: bool) {
        if !self.live.begin_work() {
            return;
        }
        let session = self.clone();
        let work =
            tokio::spawn(async move { inbox::work_through(&*session.lock().await?, resume).await });
        let session = self.clone();
        // A task of its own, so that even a panic in the work leaves the session usable.
        tokio::spawn(async move {
            session.services.announce(Event::Sessions);
            if let Err(error) = work.await.unwrap_or_else(|panic| Err(panic.into())) {
                if !session.live.now().closing {
                    tracing::error!(session = %session.id(), cause = error.for_log(), "work ended");
                }
                session.journal.distrust();
                session.live.fail_work(error.to_string());
            }
            drop(claim);
            session.services.announce(Event::Sessions);
        });
    }
}

/// The first line, cut between words. Text without spaces has to be cut anywhere.
fn title_of(input: &Input) -> Option<String> {
    let typed = input.to_typed();
    let line = typed.trim().lines().next()?.trim_end();
    let Some((end, next)) = line.char_indices().nth(TITLE_CHARS) else {
        return Some(line.to_owned());
    };
    let last_space = line[..end + next.len_utf8()].rfind(char::is_whitespace);
    let end = last_space.filter(|at| *at >= end / 3).unwrap_or(end);
    Some(format!("{}…", line[..end].trim_end_matches([' ', ',', ';', ':', '.'])))
}

fn command_job(command: &str, private: bool) -> Result<Job> {
    let origin = if private { Origin::PersonPrivate } else { Origin::Person };
    match command.trim() {
        "" => Err(Error::refused("type a command after the !")),
        command => Ok(Job::Command { command: command.to_owned(), origin }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_cut_between_words() {
        let title = |text: &str| title_of(&Input::Prompt(text.into()));
        let asked =
            "Why does the checkout test fail on Tuesdays, and only in production?\nSee below";
        assert_eq!(
            title(asked).unwrap(),
            "Why does the checkout test fail on Tuesdays, and only in…"
        );
        assert_eq!(title(&"语".repeat(70)).unwrap(), "语".repeat(60) + "…");
        assert_eq!([title("Short\nand more"), title(" ")], [Some("Short".into()), None]);
    }
}
