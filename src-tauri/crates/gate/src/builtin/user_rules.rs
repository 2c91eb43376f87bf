//! The person's own allow and block rules. A block rule is read broadly and an allow rule narrowly.

use pidesk_settings::{RuleAction, UserRule};

use super::paths::base_name;
use super::pattern::Pattern;
use super::programs::Call;
use super::text::{is_known, wildcard};

#[derive(Clone, Debug, Default)]
pub struct UserRules {
    allow: Vec<(String, Vec<String>)>,
    block: Vec<String>,
}

impl UserRules {
    pub fn new(rules: &[UserRule]) -> Self {
        let mut sorted = Self::default();
        for rule in rules.iter().filter(|rule| !rule.pattern.trim().is_empty()) {
            let pattern = rule.pattern.trim().to_owned();
            match rule.action {
                RuleAction::Block => sorted.block.push(pattern),
                RuleAction::Allow => {
                    let words = shlex::split(&pattern).unwrap_or_default();
                    sorted.allow.push((pattern, words));
                }
            }
        }
        sorted
    }

    /// The rule whose text is the whole command.
    pub fn naming(&self, action: RuleAction, command: &str) -> Option<&str> {
        let is_command = |pattern: &&String| *pattern == command.trim();
        match action {
            RuleAction::Allow => self.allow.iter().map(|(pattern, _)| pattern).find(is_command),
            RuleAction::Block => self.block.iter().find(is_command),
        }
        .map(String::as_str)
    }

    pub fn blocking(&self, call: &Call) -> Option<&str> {
        let matches = |pattern: &&String| {
            let (program, arguments) = pattern.split_once(' ').unwrap_or((pattern, ""));
            let terms =
                arguments.split_whitespace().map(|term| if term == "*" { "..." } else { term });
            let arguments = terms.collect::<Vec<_>>().join(" ");
            (wildcard(base_name(program), call.name) && Pattern(&arguments).matches(call.args))
                || wildcard(pattern, &format!("{} {}", call.name, call.args.join(" ")))
        };
        self.block.iter().find(matches).map(String::as_str)
    }

    pub fn allowing(&self, call: &Call) -> Option<&str> {
        let matches = |words: &[String]| {
            words
                .split_first()
                .is_some_and(|(program, words)| program == call.path && covers(words, call.args))
        };
        self.allow.iter().find(|(_, words)| matches(words)).map(|(pattern, _)| pattern.as_str())
    }
}

fn covers(words: &[String], args: &[String]) -> bool {
    match (words.split_first(), args.split_first()) {
        (None, _) => args.is_empty(),
        (Some((word, [])), _) if word == "*" => true,
        (Some((word, rest)), _) if word == "*" => {
            (0..=args.len()).any(|skip| covers(rest, &args[skip..]))
        }
        (Some((word, words)), Some((arg, args))) => {
            // `data/*` must not cover `data/../src`.
            let within =
                is_known(arg) && !arg.split('/').any(|part| part == "..") && wildcard(word, arg);
            (word == arg || within) && covers(words, args)
        }
        (Some(_), None) => false,
    }
}
