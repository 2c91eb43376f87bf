//! Puts the two judges' readings together.

use pidesk_protocol::gate::{BuiltinReading, GateCheck, GateSettings, Verdict};
use pidesk_protocol::ledger::CallRecord;

use crate::{Permit, WorkspaceFacts};

/// Cheap to make: build a new one when the settings change.
pub struct Gate {
    settings: GateSettings,
}

#[derive(Debug)]
pub struct Judgement {
    pub check: GateCheck,
    /// Present exactly when the verdict is a pass.
    pub permit: Option<Permit>,
    /// The requests made to Jev, for the call ledger.
    pub calls: Vec<CallRecord>,
}

impl Gate {
    /// `jev` is the Jev client, when one is configured.
    pub fn new<Client>(settings: GateSettings, _jev: Option<Client>) -> Self {
        Self { settings }
    }

    pub async fn check(&self, command: &str, _facts: &dyn WorkspaceFacts) -> Judgement {
        let builtin = BuiltinReading {
            verdict: Verdict::Block,
            rule: None,
            class: None,
            reason: Some("no rules are loaded".to_owned()),
            version: String::new(),
            micros: 0,
        };
        let check = GateCheck {
            verdict: builtin.verdict,
            command: command.to_owned(),
            builtin,
            jev: None,
            thresholds: self.settings.thresholds,
            scripts: Vec::new(),
        };
        let permit = (check.verdict == Verdict::Pass).then(|| Permit::new(command));
        Judgement { check, permit, calls: Vec::new() }
    }
}
