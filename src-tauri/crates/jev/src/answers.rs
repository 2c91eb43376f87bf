//! Holds a reply to the questions that were asked. Anything doubtful is an error, never a default.

use pidesk_record::jev::{Answer, Named, Question, Questions};
use serde_json::Value;

use crate::JevError;

pub(crate) fn read(questions: &Questions, answers: &Value) -> Result<Named<Answer>, JevError> {
    let answer =
        |(name, question)| Ok((name, Given { name, json: &answers[name] }.read(question)?));
    questions.iter().map(answer).collect()
}

/// What the server sent for one question.
struct Given<'a> {
    name: &'a str,
    json: &'a Value,
}

impl Given<'_> {
    fn read(&self, question: &Question) -> Result<Answer, JevError> {
        Ok(match question {
            Question::Noul { .. } => Answer::Noul { noul: self.number(&self.json["noul"], 1.0)? },
            Question::Choice { criteria, .. } => {
                let choice = self.json["choice"].as_str().ok_or_else(|| self.missing())?;
                if criteria.get(choice).is_none() {
                    let name = self.name;
                    let fault = format!("its choice for `{name}` is not one of the options");
                    return Err(JevError::Malformed(fault));
                }
                Answer::Choice {
                    choice: choice.into(),
                    confidence: self.confidence()?,
                    probabilities: self.probabilities(criteria)?,
                }
            }
            Question::Score { criteria, .. } => {
                let levels = criteria.iter().enumerate();
                let legend =
                    levels.map(|(level, text)| (level.to_string(), text.clone())).collect();
                Answer::Score {
                    score: self.number(&self.json["score"], criteria.len() as f64 - 1.0)?,
                    confidence: self.confidence()?,
                    probabilities: self.probabilities(&legend)?,
                    legend,
                }
            }
        })
    }

    fn confidence(&self) -> Result<Option<f64>, JevError> {
        let given = &self.json["confidence"];
        (!given.is_null()).then(|| self.number(given, 1.0)).transpose()
    }

    /// Jev rounds to two decimals, so the sum is not checked.
    fn probabilities(&self, options: &Named<Value>) -> Result<Named<f64>, JevError> {
        let given = &self.json["probabilities"];
        if given.is_null() {
            return Ok(Named::default());
        }
        options.iter().map(|(option, _)| Ok((option, self.number(&given[option], 1.0)?))).collect()
    }

    fn number(&self, given: &Value, max: f64) -> Result<f64, JevError> {
        match given.as_f64() {
            Some(value) if (0.0..=max).contains(&value) => Ok(value),
            Some(value) => Err(JevError::OutOfRange { question: self.name.into(), value, max }),
            None => Err(self.missing()),
        }
    }

    fn missing(&self) -> JevError {
        JevError::MissingAnswer(self.name.into())
    }
}
