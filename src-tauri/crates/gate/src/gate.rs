//! Puts the two judges' readings together.

use pidesk_jev::JevClient;
use pidesk_record::{
    gate::{BuiltinReading, GateCheck, JevReading, Remembered, Thresholds, Verdict},
    ledger::CallRecord,
};
use pidesk_settings::GateSettings;

use crate::builtin::{self, Script, UserRules};
use crate::{Permit, WorkspaceFacts, jev};

/// Cheap to make: build a new one when the settings change.
#[derive(Clone)]
pub struct Gate {
    thresholds: Thresholds,
    user_rules: UserRules,
    remembered: Vec<Remembered>,
    /// An error is why Jev, which is to be asked, cannot be.
    jev: Option<Result<JevClient, String>>,
}

/// A command that the built-in rules have read, and that has no verdict yet.
pub struct Examined {
    gate: Gate,
    command: String,
    cwd: String,
    builtin: BuiltinReading,
    scripts: Vec<Script>,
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
    pub fn new(settings: GateSettings, jev: Option<JevClient>) -> Self {
        Self {
            thresholds: settings.thresholds,
            user_rules: UserRules::new(&settings.rules),
            remembered: Vec::new(),
            jev: jev.filter(|_| !settings.builtin_only).map(Ok),
        }
    }

    /// For a Jev that is chosen and cannot be called. What it would have judged is held.
    pub fn lacking_jev(settings: GateSettings, cause: String) -> Self {
        Self { jev: Some(Err(cause)), ..Self::new(settings, None) }
    }

    /// With the commands that the person has chosen to run in the session's project.
    pub fn remembering(self, remembered: Vec<Remembered>) -> Self {
        Self { remembered, ..self }
    }

    /// Applies the built-in rules. This reads files and can take seconds, so it is not for an async thread.
    pub fn examine(self, command: &str, facts: &dyn WorkspaceFacts) -> Examined {
        let (mut builtin, scripts) = builtin::judge(command, facts, &self.user_rules);
        let covers = |it: &Remembered| {
            // A block rule that the person has added since, or a script that cannot be read now, is news.
            let is_news = it.rule != builtin.rule
                && matches!(
                    builtin.rule.as_deref(),
                    Some(BuiltinReading::USER_BLOCK | BuiltinReading::UNREADABLE)
                );
            (it.command.as_str(), it.folder.as_str()) == (command, facts.cwd())
                && it.scripts.iter().eq(scripts.iter().map(|script| &script.seen))
                && !is_news
        };
        if self.remembered.iter().any(covers) {
            builtin = BuiltinReading {
                verdict: Verdict::Pass,
                rule: Some(BuiltinReading::USER_REMEMBERED.to_owned()),
                class: None,
                reason: Some("remembered for this project".to_owned()),
                cause: None,
                ..builtin
            };
        }
        Examined {
            gate: self,
            command: command.to_owned(),
            cwd: facts.cwd().to_owned(),
            builtin,
            scripts,
        }
    }
}

impl Examined {
    /// Asks Jev, if it is to be asked.
    pub async fn judge(self) -> Judgement {
        let Self { gate, command, cwd, builtin, scripts } = self;
        let (jev, calls) = match gate.jev.as_ref().filter(|_| !builtin.allowed_by_person()) {
            Some(Ok(client)) => {
                let (reading, calls) = jev::judge(client, &command, &cwd, &scripts).await;
                (Some(reading), calls)
            }
            Some(Err(cause)) if builtin.verdict == Verdict::Pass => {
                let cause = cause.clone();
                (
                    Some(JevReading::Unavailable { cause, latency_ms: 0, request_id: None }),
                    Vec::new(),
                )
            }
            _ => (None, Vec::new()),
        };
        let mut check = GateCheck {
            verdict: builtin.verdict,
            command,
            builtin,
            jev,
            thresholds: gate.thresholds,
            scripts: scripts.into_iter().map(|script| script.seen).collect(),
        };
        check.verdict = check.verdict_under(&gate.thresholds);
        let permit = (check.verdict == Verdict::Pass).then(|| Permit::new(&check));
        Judgement { check, permit, calls }
    }
}
