//! `[gate]`: thresholds and the person's own rules.

use pidesk_record::gate::Thresholds;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleAction {
    Allow,
    Block,
}

/// A rule of the person's own. A block rule wins over an allow rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRule {
    pub action: RuleAction,
    /// A program and its arguments, such as `git push *`. `*` stands for any text within one
    /// argument and, alone, for any number of arguments.
    pub pattern: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateSettings {
    pub thresholds: Thresholds,
    pub rules: Vec<UserRule>,
    /// Leave Jev out even when it is configured.
    pub builtin_only: bool,
}
