//! The built-in judge: works out what a command would do, and holds that against the rules.

mod code;
mod globs;
mod loss;
mod options;
mod paths;
mod pattern;
mod programs;
pub mod rules;
pub(crate) mod secrets;
mod shell;
mod sql;
mod syntax;
mod text;
mod user_rules;

use std::time::Instant;

use pidesk_record::gate::{BuiltinReading, Cause, ScriptSeen, Verdict};
use pidesk_settings::RuleAction;

use self::shell::{Blame, Finding, Language, Outcome, readable};
use self::syntax::Span;
pub use self::syntax::{commands_in, without_comments};
pub use self::text::{quote, unescape};
pub use self::user_rules::UserRules;
use crate::WorkspaceFacts;

/// A workspace file that the command runs.
#[derive(Debug)]
pub struct Script {
    pub seen: ScriptSeen,
    content: String,
    language: Language,
}

impl Script {
    pub fn without_comments(&self) -> String {
        match self.language {
            Language::Shell if paths::is_secret(&self.seen.path) => {
                without_comments(&self.content).lines().map(without_value).collect()
            }
            Language::Shell => without_comments(&self.content),
            Language::Code(dialect) => code::without_comments(dialect, &self.content),
            Language::OtherShell | Language::Sql { .. } | Language::Other => self.content.clone(),
        }
    }
}

/// Leaves the value out of a plain `NAME=value`, so that `source .env` does not show Jev its keys.
fn without_value(line: &str) -> String {
    let is_name = |name: &str| !name.trim_start_matches("export ").contains([' ', '(']);
    let is_plain = |value: &str| {
        !value.contains(['`', ';', '|'])
            && !value.contains("$(")
            && shlex::split(value).is_some_and(|words| words.len() < 2)
    };
    match line.split_once('=') {
        Some((name, value)) if is_name(name) && is_plain(value) => format!("{name}=...\n"),
        _ => format!("{line}\n"),
    }
}

pub fn judge(
    command: &str,
    facts: &dyn WorkspaceFacts,
    user_rules: &UserRules,
) -> (BuiltinReading, Vec<Script>) {
    let started = Instant::now();
    let Outcome { finding, scripts, allowed_by, uncovered } =
        shell::follow(command, facts, user_rules);
    let (finding, blame) = finding.unzip();
    let blocked_whole = user_rules
        .naming(RuleAction::Block, command)
        .map(|pattern| Finding::UserRule(pattern.to_owned()));
    let allowed_whole = user_rules.naming(RuleAction::Allow, command);
    let allowed =
        allowed_whole.or(allowed_by.as_deref().filter(|_| !uncovered && finding.is_none()));
    let finding = blocked_whole.or(finding);
    let cause =
        finding.as_ref().map(|finding| cause_of(command, finding, blame.unwrap_or_default()));
    let (verdict, rule, class, reason) = match (finding, allowed) {
        (Some(Finding::UserRule(pattern)), _) => {
            (Verdict::Block, Some(BuiltinReading::USER_BLOCK), None, Some(pattern))
        }
        (_, Some(pattern)) => (
            Verdict::Pass,
            Some(BuiltinReading::USER_ALLOW),
            None,
            Some(format!("user rule: {pattern}")),
        ),
        (Some(Finding::Rule(rule)), _) => {
            (Verdict::Block, Some(rule.id.as_str()), Some(rule.class), Some(rule.reason.clone()))
        }
        (Some(Finding::Unreadable(why)), _) => {
            (Verdict::Block, Some(BuiltinReading::UNREADABLE), None, Some(why.to_string()))
        }
        (None, None) => (Verdict::Pass, None, None, None),
    };
    let scripts = scripts.into_iter().map(|script| Script {
        seen: ScriptSeen { path: script.path, sha256: script.sha256 },
        content: script.excerpt.unwrap_or_else(|| script.content.to_string()),
        language: script.language,
    });
    let reading = BuiltinReading {
        verdict,
        rule: rule.map(str::to_owned),
        class,
        reason,
        cause: cause.filter(|_| verdict == Verdict::Block).map(Box::new),
        version: rules::version().to_owned(),
        micros: u64::try_from(started.elapsed().as_micros()).unwrap_or(u64::MAX),
    };
    (reading, scripts.collect())
}

fn cause_of(command: &str, finding: &Finding, Blame { place, at_stake }: Blame) -> Cause {
    let part = place.outer.filter(|span| *span.source == *command);
    let is_apart = |inner: &Span| part.as_ref().is_none_or(|part| !part.holds(inner));
    let (stake, safer) = match finding {
        Finding::Rule(rule) => (Some(rule.stake.clone()), rule.safer.as_str()),
        Finding::UserRule(_) => {
            (None, "This is the person's own rule. Do without it, or ask them.")
        }
        Finding::Unreadable(_) => {
            (None, "Use short, plain commands, and put long code in a file of its own.")
        }
    };
    Cause {
        within: place.inner.filter(is_apart).map(|inner| readable(inner.text())),
        part: part.map(|span| span.range),
        at_stake: at_stake.or(stake),
        safer: safer.to_owned(),
    }
}
