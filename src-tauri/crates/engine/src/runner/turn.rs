//! The agent loop: from a prompt to a final answer.

use pidesk_protocol::{
    entry::{Body, CallStatus, Outcome, TurnEnd},
    model::StopReason,
    session::Spend,
    settings::Limits,
};
use pidesk_store::StoreError;

use super::{Runner, reply::Briefed};
use crate::{
    Error, Result,
    session::{Pending, Turn},
    tools::Request,
};

struct Ending {
    outcome: Outcome,
    cause: Option<String>,
}

impl Ending {
    const DONE: Self = Self { outcome: Outcome::Done, cause: None };

    fn new(outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, cause: Some(cause.into()) }
    }
}

impl Runner {
    pub(super) async fn run_turn(&mut self, turn: &Turn) -> Result<()> {
        let ending = match self.take_steps(turn).await {
            Ok(ending) => ending,
            Err(Error::Store(error @ StoreError::Unstorable(_))) => {
                Ending::new(Outcome::Failed, error.to_string())
            }
            // The turn stays pending, to be resumed once the record can be written again.
            Err(error @ (Error::Store(_) | Error::Closing)) => return Err(error),
            Err(_) if self.cancel.is_cancelled() => {
                Ending::new(Outcome::Aborted, "the turn was stopped")
            }
            Err(error) => Ending::new(Outcome::Failed, error.to_string()),
        };
        self.wait_for_saving().await?;
        self.end_turn(turn, ending)
    }

    pub(super) async fn resume_turn(&mut self) -> Result<()> {
        let Some(turn) = self.set_turn_running(true)? else { return Ok(()) };
        if turn.crashes >= Turn::MAX_CRASHES {
            let cause = format!(
                "PiDesk died {} times at the same step, so the turn was ended",
                turn.crashes
            );
            return self.end_turn(&turn, Ending::new(Outcome::Failed, cause));
        }
        self.run_turn(&turn).await
    }

    pub(super) fn set_turn_running(&mut self, running: bool) -> Result<Option<Turn>> {
        self.change_turn(|turn| turn.running = running)
    }

    /// Returns the pending turn as it is afterwards, if there is one.
    pub(super) fn change_turn(&mut self, change: impl FnOnce(&mut Turn)) -> Result<Option<Turn>> {
        let Some(mut turn) = self.session.store.get::<Pending>()?.turn else { return Ok(None) };
        change(&mut turn);
        self.session.commit(|commit| {
            commit.update(|pending: &mut Pending| pending.turn = Some(turn.clone()))
        })?;
        Ok(Some(turn))
    }

    /// Closes an interrupted turn, because the person has moved on to something else.
    pub(super) fn abandon_turn(&mut self) -> Result<()> {
        let Some(turn) = self.session.store.get::<Pending>()?.turn else { return Ok(()) };
        self.end_turn(
            &turn,
            Ending::new(Outcome::Aborted, "the turn was interrupted and not resumed"),
        )
    }

    async fn take_steps(&mut self, turn: &Turn) -> Result<Ending> {
        self.revalidate_s3().await?;
        self.pin_board(turn).await?;
        let mut briefed: Option<Briefed> = None;
        let mut last_stop = StopReason::End;
        loop {
            while let Some(call) = self.state.branch.open_calls.front() {
                let request = Request::from_model(call, turn.limits.command_seconds);
                self.check_not_stopped()?;
                if let Some(ending) = self.loop_reached() {
                    return Ok(ending);
                }
                let result = self.run_call(request).await?;
                if turn.limits.fail_on_block
                    && matches!(result.status, CallStatus::Blocked | CallStatus::Held)
                {
                    return Ok(Ending::new(
                        Outcome::Blocked,
                        result.text.lines().next().unwrap_or_default(),
                    ));
                }
            }
            self.take_steering().await?;
            if !self.state.branch.awaits_reply {
                return Ok(ending_of(last_stop));
            }
            self.check_not_stopped()?;
            let settings = self.session.settings()?;
            if let Some(ending) =
                self.loop_reached().or(self.limit_reached(turn, &settings.limits)?)
            {
                return Ok(ending);
            }
            let current = match briefed.take().filter(|briefed| briefed.settings == settings) {
                Some(unchanged) => unchanged,
                None => self.brief_model(settings).await?,
            };
            let current = briefed.insert(current);
            let has_budget =
                turn.limits.max_cost_usd.or(current.settings.limits.session_cost_usd).is_some();
            if has_budget && self.will_be_unpriced(current) {
                return Ok(unenforceable_budget(current));
            }
            last_stop = self.ask_model(current).await?;
            if has_budget && self.state.branch.last_reply().is_some_and(|it| it.cost_usd.is_none())
            {
                return Ok(unenforceable_budget(current));
            }
        }
    }

    /// A provider that may report its costs is believed to until a reply shows otherwise.
    fn will_be_unpriced(&self, briefed: &Briefed) -> bool {
        let (provider, model) =
            (briefed.settings.model.provider.unwrap_or_default(), &briefed.model);
        let last = self.state.branch.last_reply().filter(|it| it.is_by(provider, model.name()));
        model.facts().prices.is_none()
            && (!provider.spec().may_report_cost || last.is_some_and(|it| it.cost_usd.is_none()))
    }

    fn check_not_stopped(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn loop_reached(&self) -> Option<Ending> {
        let calls = self.state.branch.repeats.stuck_for()?;
        let cause = format!(
            "the model went round in a loop, with the same results for {calls} calls; tell it another way, or continue to let it go on"
        );
        Some(Ending::new(Outcome::StepLimit, cause))
    }

    fn limit_reached(&self, turn: &Turn, limits: &Limits) -> Result<Option<Ending>> {
        let spend = self.session.store.get::<Spend>()?;
        let turn_cost = spend.cost_usd - turn.cost_before;
        let over_budget = |cause: String| Some(Ending::new(Outcome::OverBudget, cause));
        Ok(
            if let Some(most) = Some(turn.limits.max_steps.unwrap_or(limits.max_steps))
                .filter(|most| (1..=self.state.branch.tally.steps).contains(most))
            {
                Some(Ending::new(
                    Outcome::StepLimit,
                    format!("the turn reached its step limit of {most}; continue it to go on"),
                ))
            } else if let Some(most) = turn.limits.max_cost_usd.filter(|most| turn_cost >= *most) {
                over_budget(format!(
                    "the turn has cost ${turn_cost:.4} and its budget is ${most}; continue it to go on"
                ))
            } else if let Some(most) =
                limits.session_cost_usd.filter(|most| spend.cost_usd >= *most)
            {
                over_budget(format!(
                    "the session has cost ${:.4} and its budget is ${most}; raise limits.session_cost_usd and continue",
                    spend.cost_usd
                ))
            } else if let Some(most) = limits.session_asks.filter(|most| spend.asks > *most) {
                over_budget(format!(
                    "the session has used its budget of {most} asks; raise limits.session_asks and continue"
                ))
            } else {
                None
            },
        )
    }

    fn end_turn(&mut self, turn: &Turn, Ending { outcome, cause }: Ending) -> Result<()> {
        while let Some(call) = self.state.branch.open_calls.front() {
            let reason = cause.as_deref().unwrap_or("the turn ended");
            self.skip_call(
                &Request::from_model(call, None),
                format!("This call was not run: {reason}."),
            )?;
        }
        let tally = self.state.branch.tally;
        let message = cause.clone().unwrap_or_else(|| "The answer is ready.".to_owned());
        let refund =
            outcome == Outcome::Failed || (outcome == Outcome::OverBudget && tally.steps == 0);
        self.record(|commit| {
            commit.update(|pending: &mut Pending| pending.turn = None)?;
            let (cost_usd, unpriced_calls) = commit.update(|spend: &mut Spend| {
                spend.asks = spend.asks.saturating_sub(refund.into());
                let unpriced = spend.unpriced_calls.saturating_sub(turn.unpriced_before);
                (spend.cost_usd - turn.cost_before, unpriced)
            })?;
            let end = TurnEnd {
                outcome,
                cause,
                steps: tally.steps,
                blocks: tally.blocks,
                usage: tally.usage,
                cost_usd,
                unpriced_calls,
            };
            Ok([commit.append(Body::TurnEnd(end))?])
        })?;
        if outcome != Outcome::Aborted {
            self.session.call_attention(message)?;
        }
        Ok(())
    }
}

fn unenforceable_budget(briefed: &Briefed) -> Ending {
    let name = briefed.model.name();
    let (fault, remedy) = match briefed.model.facts().prices {
        None => (format!("the price of {name} is not known"), "set model.prices in the settings"),
        Some(_) => (format!("{name} did not count its tokens"), "use a server that does"),
    };
    let cause =
        format!("the cost limit cannot be enforced, because {fault}; {remedy}, or drop the limit");
    Ending::new(Outcome::Failed, cause)
}

fn ending_of(stop: StopReason) -> Ending {
    match stop {
        StopReason::End | StopReason::ToolCalls => Ending::DONE,
        StopReason::Length => Ending::new(
            Outcome::Failed,
            "the reply was cut off at the model's output limit, so none of its calls ran; continue, or raise model.max_output_tokens",
        ),
        StopReason::Refusal => {
            Ending::new(Outcome::Failed, "the model or its provider declined to answer")
        }
    }
}
