//! Giving a session work, and stopping it.

use std::{sync::Arc, time::Duration};

use pidesk_protocol::{
    api::Event,
    entry::{Body, CallResult, Choice, Origin, Seq},
    gate::Verdict,
    input::Input,
    offers::ModelChoice,
    session::{Delivery, SessionInfo, SessionOptions},
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Claim, Draft, Job, Session, TurnLimits};
use crate::{Error, Result, runner::Runner};

const KEEP_RUNNING_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const TITLE_CHARS: usize = 60;
const MAX_TITLE_CHARS: usize = 200;

impl Session {
    /// Commits the input and returns; [`Self::settled`] waits for the answer. With a `request_id`
    /// that was seen before, nothing is added and what is left of that ask is finished.
    pub async fn ask(
        self: &Arc<Self>,
        input: &Input,
        request_id: Option<&str>,
        delivery: Delivery,
        limits: TurnLimits,
    ) -> Result<()> {
        if request_id.map(|id| self.store.request_start(id)).transpose()?.flatten().is_some() {
            return self.resume();
        }
        let job = match input {
            Input::Prompt(text) => {
                Job::Ask { text: self.checked_prompt(text.trim()).await?, delivery, limits }
            }
            Input::Command { command, private } => command_job(command, *private)?,
        };
        let claim = self.claim()?;
        self.commit(|commit| {
            if request_id.map(|id| commit.claim_request_id(id)).transpose()? == Some(false) {
                return Ok(());
            }
            let title = || title_of(input);
            commit.update(|info: &mut SessionInfo| _ = info.title.get_or_insert_with(title))?;
            commit.set(&Draft::default())?;
            commit.enqueue(&job)
        })?;
        self.start_work(claim, false);
        Ok(())
    }

    /// The prompt as the model gets it, once it is known that the model can be asked.
    async fn checked_prompt(&self, text: &str) -> Result<String> {
        self.services.check_prompt(text, &self.settings()?).await?;
        let expanded =
            if text.starts_with('/') { self.workspace()?.expand_slash_command(text) } else { None };
        Ok(expanded.unwrap_or_else(|| text.to_owned()))
    }

    /// Finishes what a process that died left undone, if anything.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        self.start_work(self.claim()?, true);
        Ok(())
    }

    /// Goes on after a turn that was interrupted, failed, was stopped or met a limit.
    pub fn go_on(self: &Arc<Self>, limits: TurnLimits) -> Result<()> {
        if self.has_work_left()? { self.resume() } else { self.enqueue(&Job::Continue { limits }) }
    }

    /// Runs one tool call outside any turn, through the same gate, sandbox and checkpoints.
    /// Calls wait for each other.
    pub async fn call_tool(
        self: &Arc<Self>,
        name: &str,
        arguments: Value,
        origin: Origin,
        cancel: CancellationToken,
    ) -> Result<CallResult> {
        let mut runner = Runner::take(self).await?;
        runner.stop_with(cancel);
        runner.call_directly(name, arguments, origin).await
    }

    /// Ends the turn, command or activity, and returns what was still queued.
    pub fn stop(&self) -> Result<Vec<Input>> {
        let _claim = self.claim()?;
        let jobs = self.store.inbox::<Job>()?;
        // Emptied first, so that no job starts after the one that is stopped.
        let emptied =
            self.commit(|commit| jobs.iter().try_for_each(|(id, _)| commit.dequeue(*id).map(drop)));
        self.live.borrow().cancel.cancel();
        emptied?;
        Ok(jobs.into_iter().filter_map(|(_, job)| Some(job.queued()?.input)).collect())
    }

    /// Waits until no work is left. An error is one that kept the work from being recorded.
    pub async fn settled(&self) -> Result<()> {
        let mut live = self.live.subscribe();
        let problem =
            live.wait_for(|live| !live.working).await.ok().and_then(|live| live.problem.clone());
        problem.map_or(Ok(()), |problem| Err(Error::Refused(problem)))
    }

    pub(crate) fn keep_running(&self) {
        if let Some((deadline, _)) = self.change_live(|live| live.deadline.take()) {
            deadline.extend(KEEP_RUNNING_FOR);
        }
    }

    pub(crate) fn decide(self: &Arc<Self>, gate: Seq, choice: Choice) -> Result<()> {
        if let Some((_, waiting)) =
            self.change_live(|live| live.held.take_if(|(held, _)| *held == gate))
        {
            return waiting
                .send(choice)
                .map_err(|_| Error::refused("that command is no longer waiting"));
        }
        match self.store.entry(gate)?.map(|entry| entry.body) {
            Some(Body::Gate { check, origin, .. })
                if check.verdict != Verdict::Pass && choice == Choice::Run =>
            {
                if self.store.was_run_anyway(gate)?
                    || self.store.inbox::<Job>()?.iter().any(|(_, job)| job.overrides(gate))
                {
                    return Err(Error::refused("that command was already run anyway"));
                }
                let private = origin == Origin::PersonPrivate;
                self.enqueue(&Job::RunAnyway { gate, command: check.command, private })
            }
            _ => Err(Error::refused("that command is not waiting for this decision")),
        }
    }

    pub(crate) fn use_jev_again(&self) -> Result<()> {
        self.change_info(|info| info.builtin_only = false)
    }

    /// With no choice, the session follows the settings again.
    pub async fn pick_model(&self, choice: Option<ModelChoice>) -> Result<()> {
        if let Some(choice) = &choice {
            let config = &self.services.config;
            let picked = config.model_for(&config.settings()?.model, choice)?;
            self.services.models.check(&picked).await?;
        }
        self.change_info(|info| info.model = choice)
    }

    pub(crate) fn call_attention(&self, message: String) -> Result<()> {
        let title = self.info()?.title.unwrap_or_else(|| self.id.to_string());
        self.services.announce(Event::Sessions);
        self.services.announce(Event::Attention { session: self.id.clone(), title, message });
        Ok(())
    }

    /// For work that takes minutes, in which the person has probably turned to something else.
    pub(crate) fn tell_of_end(&self, work: &str, ended: Result<()>) -> Result<()> {
        match &ended {
            Ok(()) => self.call_attention(format!("{work} is ready."))?,
            Err(_) if self.live.borrow().cancel.is_cancelled() => {}
            Err(_) => self.call_attention(format!("{work} failed."))?,
        }
        ended
    }

    pub fn rename(&self, title: &str) -> Result<()> {
        let title = title.trim();
        if title.is_empty() || title.chars().count() > MAX_TITLE_CHARS {
            return Err(Error::refused(format!("a title has 1 to {MAX_TITLE_CHARS} characters")));
        }
        self.change_info(|info| info.title = Some(title.to_owned()))?;
        self.services.announce(Event::Sessions);
        Ok(())
    }

    /// Options that are set stay with the session.
    pub fn set_options(&self, options: SessionOptions) -> Result<()> {
        if options == SessionOptions::default() {
            return Ok(());
        }
        let mut workspace = self.settings()?.workspace;
        options.clone().apply_to(&mut workspace);
        pidesk_workspace::Workspace::open(
            &self.layout.workspace()?,
            &self.host_mounts()?,
            &workspace,
        )?
        .check_working_directory()?;
        self.change_info(|info| info.options = options.or(std::mem::take(&mut info.options)))
    }

    pub(crate) fn save_draft(&self, text: String) -> Result<()> {
        let _claim = self.claim()?;
        Ok(self.store.commit(|commit| commit.set(&Draft(text)))?)
    }

    fn change_info(&self, change: impl FnOnce(&mut SessionInfo)) -> Result<()> {
        let _claim = self.claim()?;
        self.commit(|commit| commit.update(change))
    }

    pub(super) fn enqueue(self: &Arc<Self>, job: &Job) -> Result<()> {
        let claim = self.claim()?;
        self.commit(|commit| commit.enqueue(job))?;
        self.start_work(claim, false);
        Ok(())
    }

    fn start_work(self: &Arc<Self>, claim: Claim, resume: bool) {
        let was_working = self.change_live(|live| {
            live.problem = None;
            std::mem::replace(&mut live.working, true)
        });
        if was_working {
            return;
        }
        let session = self.clone();
        let work =
            tokio::spawn(
                async move { Runner::take(&session).await?.work_through_inbox(resume).await },
            );
        let session = self.clone();
        // A task of its own, so that even a panic in the work leaves the session usable.
        tokio::spawn(async move {
            session.services.announce(Event::Sessions);
            if let Err(error) = work.await.unwrap_or_else(|panic| Err(panic.into())) {
                session.runner.lock().await.distrust();
                session.change_live(|live| {
                    live.problem = (!matches!(error, Error::Closing)).then(|| error.to_string());
                    live.working = false;
                });
            }
            drop(claim);
            session.services.announce(Event::Sessions);
        });
    }

    /// Frees what can be made again. Files go first, so that this works on a full disk.
    pub(crate) async fn clean_up(self: &Arc<Self>) -> Result<()> {
        let _claim = self.claim()?;
        crate::tools::drop_old_spills(&self.layout.own_mount()?, 0);
        self.stop_sandbox().await
    }

    /// Stops the work, finishes the last checkpoint and gives up the sandbox.
    pub(crate) async fn close(self: &Arc<Self>) -> Result<()> {
        self.change_live(|live| {
            live.closing = true;
            live.cancel.cancel();
        });
        // A problem with the work was reported to whoever waited for it.
        let _ = self.settled().await;
        if self.runner.lock().await.is_at_rest() {
            return Ok(());
        }
        Runner::take(self).await?.stop_sandbox().await
    }
}

fn title_of(input: &Input) -> String {
    let typed = input.to_typed();
    typed.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect()
}

fn command_job(command: &str, private: bool) -> Result<Job> {
    let origin = if private { Origin::PersonPrivate } else { Origin::Person };
    match command.trim() {
        "" => Err(Error::refused("type a command after the !")),
        command => Ok(Job::Command { command: command.to_owned(), origin }),
    }
}
