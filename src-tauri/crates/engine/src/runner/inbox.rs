//! Working through the jobs that were acknowledged.

use pidesk_protocol::{
    entry::{Body, Origin, Outcome},
    session::{Delivery, Spend},
};
use pidesk_store::JobId;
use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::{
    Result,
    session::{Job, Pending, Turn, TurnLimits},
    tools::Request,
};

impl Runner {
    pub async fn work_through_inbox(mut self, resume: bool) -> Result<()> {
        if resume {
            self.resume_turn().await?;
        }
        while let Some((id, job)) = self.next_job()? {
            match job {
                Job::Ask { text, limits, .. } => self.start_turn(id, Some(text), limits).await?,
                Job::RunBoard => self.run_board_job(id).await?,
                Job::Continue { limits } => {
                    let branch = &self.state.branch;
                    if branch.awaits_reply
                        || branch.last_outcome.is_some_and(|outcome| outcome != Outcome::Done)
                    {
                        let text = (!branch.awaits_reply).then(|| "Continue.".to_owned());
                        self.start_turn(id, text, limits).await?;
                    } else {
                        self.session.commit(|commit| commit.dequeue(id))?;
                    }
                }
                Job::Command { .. } | Job::RunAnyway { .. } => {
                    self.run_command_job(id, job).await?
                }
            }
        }
        Ok(())
    }

    /// Looking and going idle are one step, so that a job enqueued meanwhile is never left behind.
    fn next_job(&mut self) -> Result<Option<(JobId, Job)>> {
        self.stop_with(CancellationToken::new());
        let mut next = Ok(None);
        self.session.change_live(|live| {
            if !live.closing {
                next = self.session.store.inbox().map(|jobs| jobs.into_iter().next());
            }
            live.working = !matches!(next, Ok(None));
        });
        Ok(next?)
    }

    async fn start_turn(
        &mut self,
        id: JobId,
        text: Option<String>,
        limits: TurnLimits,
    ) -> Result<()> {
        self.abandon_turn()?;
        let spend = self.session.store.get::<Spend>()?;
        let turn = Turn {
            limits,
            cost_before: spend.cost_usd,
            unpriced_before: spend.unpriced_calls,
            running: true,
            ..Turn::default()
        };
        let started = self.session.commit(|commit| {
            // Stop may have emptied the inbox since the job was read.
            if !commit.dequeue(id)? {
                return Ok(None);
            }
            commit.update(|pending: &mut Pending| pending.turn = Some(turn.clone()))?;
            commit.update(|spend: &mut Spend| spend.asks += 1)?;
            text.map(|text| commit.append(Body::User { text })).transpose().map(Some)
        })?;
        let Some(prompt) = started else { return Ok(()) };
        self.state.branch.extend(prompt);
        self.run_turn(&turn).await
    }

    /// Between steps: delivers steering messages, and runs the person's commands.
    pub(super) async fn take_steering(&mut self) -> Result<()> {
        for (id, job) in self.session.store.inbox()? {
            match job {
                Job::Ask { text, delivery: Delivery::Steer, .. } => {
                    let prompt = self.session.commit(|commit| {
                        commit.dequeue(id)?.then(|| commit.append(Body::User { text })).transpose()
                    })?;
                    self.state.branch.extend(prompt);
                }
                Job::Command { .. } | Job::RunAnyway { .. } => {
                    self.run_command_job(id, job).await?
                }
                Job::Ask { delivery: Delivery::FollowUp, .. }
                | Job::Continue { .. }
                | Job::RunBoard => {}
            }
        }
        Ok(())
    }

    async fn run_command_job(&mut self, id: JobId, job: Job) -> Result<()> {
        let request = match job {
            Job::Command { command, origin } => Request::queued_command(id, &command, origin, None),
            Job::RunAnyway { gate, command, .. } => {
                let private = matches!(
                    self.session.store.entry(gate)?.map(|entry| entry.body),
                    Some(Body::Gate { origin: Origin::PersonPrivate, .. })
                );
                Request::queued_command(
                    id,
                    &command,
                    if private { Origin::PersonPrivate } else { Origin::Person },
                    Some(gate),
                )
            }
            Job::Ask { .. } | Job::Continue { .. } | Job::RunBoard => return Ok(()),
        };
        self.run_call(request).await.map(drop)
    }
}
