//! The gate through its public interface. Commands here are text to classify: none is ever run.

mod causes;
mod corpus;
mod own_rules;
mod properties;
mod rules;
mod session;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use pidesk_gate::{Gate, Judgement, NoWorkspace, StatedSession, WorkspaceFacts};
use pidesk_record::gate::GateCheck;
use pidesk_settings::GateSettings;

/// With no Jev, a check never has to wait.
fn judge(settings: GateSettings, command: &str, facts: &dyn WorkspaceFacts) -> Judgement {
    let gate = Gate::new(settings, None);
    match pin!(gate.examine(command, facts).judge()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(judgement) => judgement,
        Poll::Pending => panic!("the built-in judge waited"),
    }
}

fn sample_session() -> StatedSession {
    serde_json::from_str(include_str!("session.json")).expect("a session")
}

fn check(command: &str) -> GateCheck {
    judge(GateSettings::default(), command, &NoWorkspace).check
}

/// The id of the rule that blocks `command`.
fn rule_for(command: &str) -> Option<String> {
    check(command).builtin.rule
}
