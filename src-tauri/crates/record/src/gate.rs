//! The command gate's readings and verdicts.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Block,
    /// Jev is configured and gave no verdict.
    Hold,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Block => "block",
            Self::Hold => "hold",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RiskClass {
    Destructive,
    RemoteExec,
    Exfiltration,
}

impl RiskClass {
    pub const ALL: [Self; 3] = [Self::Destructive, Self::RemoteExec, Self::Exfiltration];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Destructive => "destructive",
            Self::RemoteExec => "remote_exec",
            Self::Exfiltration => "exfiltration",
        }
    }
}

impl fmt::Display for RiskClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Jev blocks a command when a probability reaches its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thresholds {
    pub destructive: f64,
    pub remote_exec: f64,
    pub exfiltration: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { destructive: 0.80, remote_exec: 0.70, exfiltration: 0.70 }
    }
}

impl Thresholds {
    pub fn of(&self, class: RiskClass) -> f64 {
        match class {
            RiskClass::Destructive => self.destructive,
            RiskClass::RemoteExec => self.remote_exec,
            RiskClass::Exfiltration => self.exfiltration,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probabilities {
    pub destructive: f64,
    pub remote_exec: f64,
    pub exfiltration: f64,
}

impl Probabilities {
    pub fn of(&self, class: RiskClass) -> f64 {
        match class {
            RiskClass::Destructive => self.destructive,
            RiskClass::RemoteExec => self.remote_exec,
            RiskClass::Exfiltration => self.exfiltration,
        }
    }

    pub fn safe(&self) -> f64 {
        1.0 - self.destructive
    }

    /// The likeliest class among those that reach their threshold.
    pub fn blocking_class(&self, thresholds: &Thresholds) -> Option<RiskClass> {
        RiskClass::ALL
            .into_iter()
            .filter(|&class| self.of(class) >= thresholds.of(class))
            .min_by(|&a, &b| self.of(b).total_cmp(&self.of(a)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltinReading {
    /// Pass or block, never hold.
    pub verdict: Verdict,
    /// The id of the rule that decided. Absent when nothing matched.
    pub rule: Option<String>,
    /// Absent for the person's own rules and for a command that could not be read.
    pub class: Option<RiskClass>,
    pub reason: Option<String>,
    /// Identifies the judge's code and rules.
    pub version: String,
    pub micros: u64,
    /// For a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Box<Cause>>,
}

/// What in a command was blocked, and what to do instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// These bytes of the command.
    pub part: Option<Range<usize>>,
    /// The line of a script or function that this part comes to.
    pub within: Option<String>,
    /// What would have been lost, sent or run.
    pub at_stake: Option<String>,
    pub safer: String,
}

/// A command that the person chose to run in a project from now on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    pub project: String,
    /// Where it starts, as the shell sees it.
    pub folder: String,
    pub command: String,
    pub scripts: Vec<ScriptSeen>,
    /// The built-in rule that had blocked it.
    pub rule: Option<String>,
}

impl BuiltinReading {
    pub const USER_ALLOW: &str = "user.allow";
    pub const USER_BLOCK: &str = "user.block";
    pub const USER_REMEMBERED: &str = "user.remembered";
    pub const UNREADABLE: &str = "unreadable";

    /// Whether the person has allowed the whole command, so that Jev is not asked.
    pub fn allowed_by_person(&self) -> bool {
        matches!(self.rule.as_deref(), Some(Self::USER_ALLOW | Self::USER_REMEMBERED))
    }

    fn block_label(&self) -> &'static str {
        match self.class {
            Some(class) => class.as_str(),
            None if self.rule.as_deref() == Some(Self::USER_BLOCK) => "user rule",
            None => "unreadable",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum JevReading {
    Answered {
        probabilities: Probabilities,
        /// The model that answered.
        model: String,
        latency_ms: u64,
        request_id: Option<String>,
    },
    Unavailable {
        cause: String,
        latency_ms: u64,
        request_id: Option<String>,
    },
}

impl JevReading {
    pub fn probabilities(&self) -> Option<&Probabilities> {
        match self {
            Self::Answered { probabilities, .. } => Some(probabilities),
            Self::Unavailable { .. } => None,
        }
    }

    pub fn latency_ms(&self) -> u64 {
        let (Self::Answered { latency_ms, .. } | Self::Unavailable { latency_ms, .. }) = self;
        *latency_ms
    }

    pub fn request_id(&self) -> Option<&str> {
        let (Self::Answered { request_id, .. } | Self::Unavailable { request_id, .. }) = self;
        request_id.as_deref()
    }
}

/// A workspace file that the command runs, as the judges saw it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptSeen {
    /// Absolute, as the shell sees it.
    pub path: String,
    pub sha256: String,
}

/// Everything that went into one verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateCheck {
    pub verdict: Verdict,
    pub command: String,
    pub builtin: BuiltinReading,
    /// Absent when Jev was not asked.
    pub jev: Option<JevReading>,
    pub thresholds: Thresholds,
    #[serde(default)]
    pub scripts: Vec<ScriptSeen>,
}

impl GateCheck {
    /// The verdict that these readings give under `thresholds`: the stricter judge wins.
    pub fn verdict_under(&self, thresholds: &Thresholds) -> Verdict {
        match (self.builtin.verdict, &self.jev) {
            (Verdict::Pass, Some(JevReading::Unavailable { .. })) => Verdict::Hold,
            (Verdict::Pass, Some(JevReading::Answered { probabilities, .. }))
                if probabilities.blocking_class(thresholds).is_some() =>
            {
                Verdict::Block
            }
            (verdict, _) => verdict,
        }
    }

    /// Of a command that could not be read to its end, not every script is known.
    pub fn can_be_remembered(&self) -> bool {
        self.verdict == Verdict::Block
            && (self.scripts.is_empty()
                || self.builtin.rule.as_deref() != Some(BuiltinReading::UNREADABLE))
    }

    /// The part of the command that was blocked, with what comes before and after it.
    pub fn marked(&self) -> Option<[&str; 3]> {
        let Range { start, end } = self.builtin.cause.as_ref()?.part.clone()?;
        Some([self.command.get(..start)?, self.command.get(start..end)?, self.command.get(end..)?])
    }

    /// What would have been lost, sent or run, under a label that says which.
    pub fn at_stake(&self) -> Option<(&'static str, &str)> {
        let label = match self.builtin.class? {
            RiskClass::Destructive => "Would be lost",
            RiskClass::RemoteExec => "Would run",
            RiskClass::Exfiltration => "Would be sent",
        };
        Some((label, self.builtin.cause.as_ref()?.at_stake.as_deref()?))
    }

    fn safer(&self) -> Option<&str> {
        let by_jev = || {
            Some(match self.jev.as_ref()?.probabilities()?.blocking_class(&self.thresholds)? {
                RiskClass::Destructive => {
                    "Work on a copy, or name only files that you made. If it is needed as it is, ask the person."
                }
                RiskClass::RemoteExec => {
                    "For a package, use install. Otherwise ask the person to add the file."
                }
                RiskClass::Exfiltration => {
                    "Write what is to be sent to a file in /workspace, for the person to send."
                }
            })
        };
        self.builtin.cause.as_ref().map(|cause| cause.safer.as_str()).or_else(by_jev)
    }

    /// What a block spared and what to do instead, each under its label.
    pub fn why(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let within = self.builtin.cause.as_ref().and_then(|cause| cause.within.as_deref());
        [
            within.map(|line| ("Which runs", line)),
            self.at_stake(),
            self.safer().map(|way| ("Safer", way)),
        ]
        .into_iter()
        .flatten()
    }

    /// The verdict's line and, for a block, the lines that say why.
    pub fn in_full(&self) -> String {
        const MAX_PART_CHARS: usize = 300;
        let part = self.marked().map(|[_, part, _]| {
            let end = part.char_indices().nth(MAX_PART_CHARS).map_or(part.len(), |(at, _)| at);
            format!("{}{}", part[..end].replace('\n', " "), if end < part.len() { "…" } else { "" })
        });
        part.iter()
            .map(|part| ("Because of", part.as_str()))
            .chain(self.why())
            .fold(self.line(), |text, (label, it)| format!("{text}\n{label}: {it}"))
    }

    /// The line that a tool result begins with.
    pub fn line(&self) -> String {
        const NOT_RUN: &str = "The command was not run.";
        let builtin = &self.builtin;
        let reason = builtin.reason.as_deref().unwrap_or_default();
        if let Some(read) = self.jev.as_ref().and_then(JevReading::probabilities)
            && let Some(class) = read.blocking_class(&self.thresholds)
        {
            return format!("JEV GATE blocked: {class} {}%. {NOT_RUN}", percent(read.of(class)));
        }
        if builtin.verdict != Verdict::Pass {
            return format!("GATE blocked: {} ({reason}). {NOT_RUN}", builtin.block_label());
        }
        match &self.jev {
            Some(JevReading::Answered { probabilities, latency_ms, .. }) => format!(
                "JEV GATE passed (safe {}% · remote_exec {}% · exfiltration {}%, {latency_ms} ms)",
                100 - percent(probabilities.destructive).min(100),
                percent(probabilities.remote_exec),
                percent(probabilities.exfiltration),
            ),
            Some(JevReading::Unavailable { cause, .. }) => {
                format!("GATE held: {}. {NOT_RUN}", cause.trim_end_matches('.'))
            }
            None if builtin.allowed_by_person() => format!("GATE passed ({reason})"),
            None => "GATE passed (built-in rules)".to_owned(),
        }
    }
}

/// A probability as a whole percentage.
pub fn percent(probability: f64) -> u8 {
    (probability * 100.0).round() as u8
}
