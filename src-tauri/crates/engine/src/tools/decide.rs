//! `jev_decide`: the model's own questions to Jev.

use pidesk_jev::{Policy, parse_questions};
use pidesk_protocol::entry::{CallStatus, Details};
use serde_json::{Value, json};

use super::Outcome;
use crate::{Error, Result, runner::Runner};

const CONSUMER: &str = "pidesk-tool";

pub(super) const DESCRIPTION: &str = "\
Ask Jev, a decision model, for calibrated probabilities about a state. All questions go in one call. \
A noul gives the probability of yes, a choice one for each option, and a score one for each level and the \
expected level, counted from 0. Jev sees only the state, reads questions literally, and is weak at counting, \
arithmetic and dates, so compute those first. Give a choice a way to say \"none of these\".";

pub(super) fn schema() -> Value {
    let question = json!({
        "type": "object",
        "properties": {
            "type": {"type": "string", "enum": ["noul", "choice", "score"]},
            "instructions": {"type": "string", "description": "The question"},
            "criteria": {
                "anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "string"}}],
                "description": "choice: {\"option\": \"what it means\", ...}. score: 2 to 10 levels, \
                    [\"lowest\", ..., \"highest\"]. noul, optional: {\"true\": \"...\", \"false\": \"...\"}",
            },
        },
        "required": ["type", "instructions"],
    });
    json!({
        "type": "object",
        "properties": {
            "state": {
                "anyOf": [{"type": "string"}, {"type": "object"}],
                "description": "The facts to judge",
            },
            "questions": {
                "type": "object",
                "description": "Each question under a short name",
                "additionalProperties": question,
            },
        },
        "required": ["state", "questions"],
    })
}

impl Runner {
    pub(super) async fn ask_jev(&self, arguments: &Value) -> Result<Outcome> {
        let jev = self.session.services.jev(&self.session.settings()?.jev).await?;
        let jev = jev.ok_or_else(|| {
            Error::refused("Jev is not set up, so there are no probabilities. Do not invent any.")
        })?;
        if !arguments.is_object() {
            return Err(Error::refused("send a JSON object with `state` and `questions`"));
        }
        let (state, questions) = (&arguments["state"], parse_questions(&arguments["questions"])?);
        let stop = self.cancel.cancelled();
        let asked = jev.decide_until(CONSUMER, state, &questions, Policy::default(), stop).await;
        self.session.commit(|commit| commit.record_calls(&asked.calls))?;
        let decision = asked.result?;
        let told = Outcome::new(CallStatus::Ok, json!(decision).to_string());
        Ok(Outcome { details: Some(Details::Jev(decision)), ..told })
    }
}
