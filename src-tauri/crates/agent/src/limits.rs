//! The reasons for which a turn ends.

use pidesk_record::{
    entry::{CallResult, CallStatus, Outcome},
    model::StopReason,
    pending::Turn,
    session::Spend,
};
use pidesk_settings::{Limits, provider::Specified};

use crate::{Branch, Briefing};

pub(crate) struct Ending {
    pub outcome: Outcome,
    pub cause: Option<String>,
}

impl Ending {
    pub fn new(outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, cause: Some(cause.into()) }
    }
}

pub(crate) fn after_reply(stop: StopReason) -> Ending {
    match stop {
        StopReason::End | StopReason::ToolCalls => Ending { outcome: Outcome::Done, cause: None },
        StopReason::Length => Ending::new(
            Outcome::Failed,
            "the reply was cut off at the model's output limit, so none of its calls ran; continue, or raise model.max_output_tokens",
        ),
        StopReason::Refusal => {
            Ending::new(Outcome::Failed, "the model or its provider declined to answer")
        }
    }
}

pub(crate) fn crashed_too_often(turn: &Turn) -> Option<Ending> {
    let cause =
        || format!("PiDesk died {} times at the same step, so the turn was ended", turn.crashes);
    (turn.crashes >= Turn::MAX_CRASHES).then(|| Ending::new(Outcome::Failed, cause()))
}

pub(crate) fn blocked(turn: &Turn, result: &CallResult) -> Option<Ending> {
    (turn.limits.fail_on_block && matches!(result.status, CallStatus::Blocked | CallStatus::Held))
        .then(|| Ending::new(Outcome::Blocked, result.text.lines().next().unwrap_or_default()))
}

pub(crate) fn lost(turn: &Turn, branch: &Branch) -> Option<Ending> {
    let files = branch.lost_in_turn.as_ref().filter(|_| turn.limits.fail_on_loss)?;
    Some(Ending::new(Outcome::Lost, format!("a step lost content of yours: {files}")))
}

pub(crate) fn looping(branch: &Branch) -> Option<Ending> {
    let calls = branch.repeats.stuck_for()?;
    let cause = format!(
        "the model went round in a loop, with the same results for {calls} calls; tell it another way, or continue to let it go on"
    );
    Some(Ending::new(Outcome::StepLimit, cause))
}

pub(crate) fn out_of_steps(turn: &Turn, limits: &Limits, branch: &Branch) -> Option<Ending> {
    let most = turn.limits.max_steps.unwrap_or(limits.max_steps);
    let cause = || format!("the turn reached its step limit of {most}; continue it to go on");
    (1..=branch.tally.steps).contains(&most).then(|| Ending::new(Outcome::StepLimit, cause()))
}

pub(crate) fn over_budget(turn: &Turn, limits: &Limits, spend: &Spend) -> Option<Ending> {
    let (session_cost, turn_cost) = (spend.cost_usd, spend.cost_usd - turn.cost_before);
    let cause = if let Some(most) = turn.limits.max_cost_usd.filter(|most| turn_cost >= *most) {
        format!("the turn has cost ${turn_cost:.4} and its budget is ${most}; continue it to go on")
    } else if let Some(most) = limits.session_cost_usd.filter(|most| session_cost >= *most) {
        format!(
            "the session has cost ${session_cost:.4} and its budget is ${most}; raise limits.session_cost_usd and continue"
        )
    } else {
        let most = limits.session_asks.filter(|most| spend.asks > *most)?;
        format!(
            "the session has used its budget of {most} asks; raise limits.session_asks and continue"
        )
    };
    Some(Ending::new(Outcome::OverBudget, cause))
}

/// A provider that may report its costs is believed to until a reply shows otherwise.
pub(crate) fn will_be_unpriced(
    Briefing { model, provider, .. }: &Briefing,
    branch: &Branch,
) -> bool {
    let last = branch.last_reply().filter(|it| it.is_by(*provider, model.name()));
    model.facts().prices.is_none()
        && (!provider.spec().may_report_cost || last.is_some_and(|it| it.cost_usd.is_none()))
}

pub(crate) fn unenforceable_budget(Briefing { model, .. }: &Briefing) -> Ending {
    let name = model.name();
    let (fault, remedy) = match model.facts().prices {
        None => (format!("the price of {name} is not known"), "set model.prices in the settings"),
        Some(_) => (format!("{name} did not count its tokens"), "use a server that does"),
    };
    let cause =
        format!("the cost limit cannot be enforced, because {fault}; {remedy}, or drop the limit");
    Ending::new(Outcome::Failed, cause)
}
