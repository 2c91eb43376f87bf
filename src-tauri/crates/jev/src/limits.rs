//! Checks a request before it is paid for. Every message tells a model how to mend it.

use std::collections::HashSet;

use pidesk_record::jev::{Question, Questions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::JevError;

/// Jev takes 64 levels of nesting, of which the request's own structure uses some.
const MAX_DEPTH: usize = 58;
const MAX_LEVELS: usize = 10;
/// With [`BYTES_PER_TOKEN`], fitted to recorded calls that billed 400 to 2,500 tokens.
const TOKENS_PER_CALL: u64 = 300;
const BYTES_PER_TOKEN: u64 = 4;

const SHAPES: &str = r#"Each question is one of {"type": "noul", "instructions": "A yes/no question"}, {"type": "choice", "instructions": "...", "criteria": {"option": "description", ...}} or {"type": "score", "instructions": "...", "criteria": ["lowest level", ..., "highest level"]}. A noul may add "criteria": {"true": "...", "false": "..."}"#;

/// What one route accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// For the state and all questions.
    pub total_tokens: u64,
    /// For the state and any one question.
    pub question_tokens: u64,
    pub max_questions: usize,
    pub max_options: usize,
}

/// Reads the `questions` argument of a tool call.
pub fn parse_questions(json: &Value) -> Result<Questions, JevError> {
    let questions = json.as_object().ok_or_else(|| {
        JevError::Invalid(format!("`questions` must be an object keyed by name. {SHAPES}"))
    })?;
    let parse = |(name, question): (&String, &Value)| match Question::deserialize(question) {
        Ok(question) => Ok((name.clone(), question)),
        Err(error) => Err(JevError::Invalid(format!("question `{name}`: {error}. {SHAPES}"))),
    };
    questions.iter().map(parse).collect()
}

/// About how many input tokens a call bills.
pub fn estimate_tokens(state: &Value, questions: &Questions) -> u64 {
    TOKENS_PER_CALL + tokens(state) + tokens(questions)
}

impl Limits {
    pub const JEV: Self = Self {
        total_tokens: 64_000,
        question_tokens: 32_000,
        max_questions: usize::MAX,
        max_options: 255,
    };
    /// What every server of the protocol takes.
    pub const PORTABLE: Self = Self { max_questions: 64, max_options: 26, ..Self::JEV };

    pub fn validate(&self, state: &Value, questions: &Questions) -> Result<(), JevError> {
        self.check(state, questions).map_err(JevError::Invalid)
    }

    fn check(&self, state: &Value, questions: &Questions) -> Result<(), String> {
        check_text("`state`", state)?;
        if questions.is_empty() {
            return Err(format!("ask at least one question. {SHAPES}"));
        }
        if questions.len() > self.max_questions {
            let (count, max) = (questions.len(), self.max_questions);
            return Err(format!("{count} questions are too many; ask at most {max} in one call"));
        }
        check_names("question", questions.iter().map(|(name, _)| name))?;

        let state_tokens = TOKENS_PER_CALL + tokens(state);
        let limit = self.question_tokens.min(self.total_tokens);
        for (name, question) in questions.iter() {
            self.check_question(question).map_err(|fault| format!("question `{name}`: {fault}"))?;
            let size = state_tokens + tokens(question);
            if size > limit {
                return Err(format!(
                    "the state and question `{name}` come to about {size} tokens, over the limit \
                     of {limit}; keep only the part of the state that the question needs"
                ));
            }
        }
        let (size, limit) = (state_tokens + tokens(questions), self.total_tokens);
        if size > limit {
            return Err(format!(
                "the state and all questions come to about {size} tokens, over the limit of \
                 {limit}; split the questions over several calls"
            ));
        }
        Ok(())
    }

    fn check_question(&self, question: &Question) -> Result<(), String> {
        check_text("`instructions`", question.instructions())?;
        match question {
            Question::Noul { criteria: None, .. } => Ok(()),
            Question::Noul { criteria: Some(criteria), .. } => {
                check_text("`criteria.true`", &criteria.yes)?;
                check_text("`criteria.false`", &criteria.no)
            }
            Question::Choice { criteria, .. } => {
                check_count("a choice", "options", criteria.len(), self.max_options)?;
                check_names("option", criteria.iter().map(|(name, _)| name))?;
                let mut described = criteria.iter().filter(|(_, text)| !text.is_null());
                described.try_for_each(|(name, text)| check_text(&format!("option `{name}`"), text))
            }
            Question::Score { criteria, .. } => {
                check_count("a score", "levels", criteria.len(), MAX_LEVELS)?;
                criteria.iter().try_for_each(|level| check_text("each level", level))
            }
        }
    }
}

fn check_count(kind: &str, parts: &str, count: usize, max: usize) -> Result<(), String> {
    if (2..=max).contains(&count) {
        return Ok(());
    }
    Err(format!("{kind} needs 2 to {max} {parts} in `criteria`, and this has {count}"))
}

fn check_names<'a>(kind: &str, names: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = HashSet::new();
    for name in names {
        if name.trim().is_empty() {
            return Err(format!("every {kind} needs a name"));
        }
        if !seen.insert(name) {
            return Err(format!("the {kind} name `{name}` is used twice; rename one"));
        }
    }
    Ok(())
}

fn check_text(what: &str, value: &Value) -> Result<(), String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Ok(()),
        Value::Array(_) | Value::Object(_) if fits_depth(value, MAX_DEPTH) => Ok(()),
        Value::Array(_) | Value::Object(_) => {
            Err(format!("{what} is nested more than {MAX_DEPTH} levels deep; flatten it"))
        }
        _ => Err(format!("{what} must be text that is not empty, an object or an array")),
    }
}

fn fits_depth(value: &Value, levels: usize) -> bool {
    let fits = |inner| fits_depth(inner, levels - 1);
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(fits),
        Value::Object(fields) => levels > 0 && fields.values().all(fits),
        _ => true,
    }
}

fn tokens(value: &impl Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |json| json.len() as u64).div_ceil(BYTES_PER_TOKEN)
}
