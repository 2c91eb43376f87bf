//! The board: a table of numbered cards, and the runs in which Jev scores them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::jev::{Answer, Named, Question, Questions};

pub type BoardId = u64;

pub type RunId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Board {
    pub id: BoardId,
    /// The name of the file that it came from.
    pub source: String,
    /// The sample's cards are invented.
    pub fictional: bool,
    pub columns: Vec<String>,
    pub cards: u64,
    /// What the import left out or renamed.
    pub notes: Vec<String>,
    /// What the next run asks.
    pub questions: Questions,
    pub run: Option<Run>,
    /// The columns that Jev is not shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// The import left out hidden rows or columns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_hidden: bool,
    /// The columns in which several cards share a merged cell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub model: String,
    pub questions: Questions,
    /// Absent while it runs, and after a crash.
    pub ending: Option<RunEnding>,
    /// Includes cards whose answers an earlier run paid for.
    pub scored: u64,
    pub failed: u64,
    #[serde(default)]
    pub cost_usd: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnding {
    /// Every card was scored or is marked as failed.
    Finished,
    Stopped,
    /// Given up with cards left, for this cause.
    Failed(String),
}

impl Board {
    pub fn scored(&self) -> u64 {
        self.run.as_ref().map_or(0, |run| run.scored)
    }

    /// Whether the questions have changed since the run.
    pub fn is_stale(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.questions != self.questions)
    }

    pub fn sent_columns(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().filter(|name| !self.withheld.contains(name))
    }

    /// The columns that the run adds: each question's reading, then each option's probability.
    pub fn answer_columns(&self) -> Vec<AnswerColumn> {
        let questions = self.run.iter().flat_map(|run| run.questions.iter());
        let columns = questions.flat_map(|(name, question)| {
            let options = match question {
                Question::Noul { .. } => Vec::new(),
                Question::Choice { criteria, .. } => {
                    criteria.iter().map(|(option, _)| option.to_owned()).collect()
                }
                Question::Score { criteria, .. } => {
                    (0..criteria.len()).map(|level| level.to_string()).collect()
                }
            };
            let options = [None].into_iter().chain(options.into_iter().map(Some));
            options.map(|option| AnswerColumn { question: name.to_owned(), option })
        });
        columns.collect()
    }
}

/// One line on where the board stands.
impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fictional = if self.fictional { " fictional" } else { "" };
        let cards = if self.cards == 1 { "card" } else { "cards" };
        write!(f, "{}{fictional} {cards} from {}, ", self.cards, self.source)?;
        let Some(run) = &self.run else { return f.write_str("unscored") };
        write!(f, "{} scored by {} in run {}", run.scored, run.model, run.id)?;
        if run.failed > 0 {
            write!(f, ", {} failed", run.failed)?;
        }
        if self.is_stale() {
            f.write_str("; the questions have changed since")?;
        }
        match &run.ending {
            Some(RunEnding::Finished) => Ok(()),
            Some(RunEnding::Stopped) => f.write_str("; the run was stopped"),
            Some(RunEnding::Failed(cause)) => write!(f, "; the run was given up: {cause}"),
            None => f.write_str("; the run has not ended"),
        }
    }
}

/// Shown as `jev.QUESTION` or `jev.QUESTION.OPTION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnswerColumn {
    pub question: String,
    pub option: Option<String>,
}

impl AnswerColumn {
    /// Empty where Jev has said nothing.
    pub fn text(&self, card: &Card) -> String {
        match (card.answers.get(&self.question), &self.option) {
            (None, _) => String::new(),
            (Some(Answer::Noul { noul }), _) => noul.to_string(),
            (Some(Answer::Choice { choice, .. }), None) => choice.clone(),
            (Some(Answer::Score { score, .. }), None) => score.to_string(),
            (
                Some(Answer::Choice { probabilities, .. } | Answer::Score { probabilities, .. }),
                Some(option),
            ) => probabilities.get(option).map(f64::to_string).unwrap_or_default(),
        }
    }
}

impl fmt::Display for AnswerColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "jev.{}", self.question)?;
        self.option.iter().try_for_each(|option| write!(f, ".{option}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// From 1, in the order of the file.
    pub card: u64,
    /// Each cell's text as typed, or a workbook's exact value.
    pub fields: Named<String>,
    /// The fields that their workbook displays otherwise, as it does.
    #[serde(default, skip_serializing_if = "Named::is_empty")]
    pub shown: Named<String>,
    /// Empty until the card is scored.
    pub answers: Named<Answer>,
    /// Why scoring it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Card {
    /// Each field as the person knows it.
    pub fn displayed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, text)| (name, self.shown.get(name).unwrap_or(text).as_str()))
    }
    pub fn status(&self) -> &'static str {
        match (self.answers.is_empty(), &self.error) {
            (false, _) => "scored",
            (true, Some(_)) => "failed",
            (true, None) => "unscored",
        }
    }
}

/// Why the board is in the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardEvent {
    Imported,
    /// The person changed which columns go to Jev.
    ColumnsChosen,
    RunEnded,
    /// The turn reads this board and run.
    Asked,
}
