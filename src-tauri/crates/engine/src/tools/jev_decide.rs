//! `jev_decide`: the model's own questions to Jev.

use std::collections::BTreeMap;

use async_trait::async_trait;
use pidesk_jev::{Policy, parse_questions};
use pidesk_record::entry::{CallStatus, Details, Effect, Seq};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Context, Entry, Leave, Outcome, Tool};
use crate::{Error, Result, parts::Parts};

const CONSUMER: &str = "pidesk-tool";

/// Jev's client checks both values, and says more of what is wrong than a schema can.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["state", "questions"]))]
struct JevDecide {
    /// The facts to judge
    #[serde(default)]
    #[schemars(extend("anyOf" = [{"type": "string"}, {"type": "object"}]))]
    state: Value,
    /// Each question under a short name
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Question>")]
    questions: Value,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Question {
    #[schemars(extend("enum" = ["noul", "choice", "score"]))]
    r#type: String,
    /// The question
    instructions: String,
    /// choice: {"option": "what it means", ...}. score: 2 to 10 levels, ["lowest", ..., "highest"].
    /// noul, optional: {"true": "...", "false": "..."}
    #[schemars(extend("anyOf" = [{"type": "object"}, {"type": "array", "items": {"type": "string"}}]))]
    criteria: Option<Value>,
}

pub(super) fn entry() -> Entry {
    let about = About {
        names: &["jev_decide"],
        description: "Ask Jev, a decision model, for calibrated probabilities about a state. All questions go in one call. \
            A noul gives the probability of yes, a choice one for each option, and a score one for each level and the \
            expected level, counted from 0. Jev sees only the state, reads questions literally, and is weak at counting, \
            arithmetic and dates, so compute those first. Give a choice a way to say \"none of these\".",
        effect: Effect::Reads,
    };
    Entry::new::<JevDecide>(about, |offer| offer.has_jev)
}

#[async_trait]
impl Tool for JevDecide {
    async fn run(&self, context: &Context<'_>, _: Seq, _: Option<Leave>) -> Result<Outcome> {
        let Parts { services, journal, files, live, .. } = context.parts;
        let jev = services.jev(&files.settings()?.jev).await?.ok_or_else(|| {
            Error::refused("Jev is not set up, so there are no probabilities. Do not invent any.")
        })?;
        let (questions, stop) =
            (parse_questions(&self.questions)?, live.cancel().cancelled_owned());
        let asked =
            jev.decide_until(CONSUMER, &self.state, &questions, Policy::default(), stop).await;
        journal.commit(|commit| commit.record_calls(&asked.calls))?;
        let decision = asked.result?;
        let told = Outcome::new(CallStatus::Ok, json!(decision).to_string());
        Ok(Outcome { details: Some(Details::Jev(decision)), ..told })
    }
}
