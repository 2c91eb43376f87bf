//! The board: a table of numbered cards, and the runs in which Jev scores them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::jev::{Answer, Named, Question, Questions};

pub type BoardId = u64;
pub type RunId = u64;

/// The column of the cards' numbers.
pub const NUMBER_COLUMN: &str = "#";
/// The column that says `scored`, `failed` or `unscored`.
pub const STATUS_COLUMN: &str = "jev.status";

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
        match &run.ending {
            Some(RunEnding::Finished) => Ok(()),
            Some(RunEnding::Stopped) => f.write_str("; the run was stopped"),
            Some(RunEnding::Failed(cause)) => write!(f, "; the run was given up: {cause}"),
            None => f.write_str("; the run has not ended"),
        }
    }
}

/// What settles a file that can be read in several ways.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportOptions {
    /// A workbook's sheet, or a list in a JSON object.
    pub sheet: Option<String>,
    /// The line or sheet row that holds the column names, from 1.
    pub header_row: Option<usize>,
    /// A label such as `windows-1252`, for text that is not UTF-8.
    pub encoding: Option<String>,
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
    /// Each cell's text as typed.
    pub fields: Named<String>,
    /// Empty until the card is scored.
    pub answers: Named<Answer>,
    /// Why scoring it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Card {
    pub fn status(&self) -> &'static str {
        match (self.answers.is_empty(), &self.error) {
            (false, _) => "scored",
            (true, Some(_)) => "failed",
            (true, None) => "unscored",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CardQuery {
    /// A card must pass all of them.
    pub filters: Vec<Filter>,
    /// Text that any field holds.
    pub search: Option<String>,
    pub sort: Option<String>,
    pub descending: bool,
    pub offset: usize,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub column: String,
    pub comparison: Comparison,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    AtLeast,
    AtMost,
    Differs,
    Above,
    Below,
    Equals,
    Contains,
}

impl Comparison {
    /// Those of two characters come before the ones that they start with.
    pub const ALL: [Self; 7] = [
        Self::AtLeast,
        Self::AtMost,
        Self::Differs,
        Self::Above,
        Self::Below,
        Self::Equals,
        Self::Contains,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::AtLeast => ">=",
            Self::AtMost => "<=",
            Self::Differs => "!=",
            Self::Above => ">",
            Self::Below => "<",
            Self::Equals => "=",
            Self::Contains => "~",
        }
    }
}

/// `COLUMN OP VALUE`. A column whose name holds an operator goes in double quotes.
impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let after_name =
            text.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |at| at + 2);
        let found = Comparison::ALL.into_iter().filter_map(|comparison| {
            Some((after_name + text[after_name..].find(comparison.symbol())?, comparison))
        });
        let (at, comparison) = found.min_by_key(|(at, _)| *at).ok_or_else(|| {
            format!("`{text}` is not a filter: write COLUMN OP VALUE, where OP is one of = != > >= < <= or ~ (contains)")
        })?;
        let value = &text[at + comparison.symbol().len()..];
        let value =
            value.strip_prefix('=').filter(|_| comparison == Comparison::Equals).unwrap_or(value);
        Ok(Self { column: unquoted(&text[..at]), comparison, value: unquoted(value) })
    }
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).unwrap_or(text).to_owned()
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.column, self.comparison.symbol(), self.value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CardPage {
    pub cards: Vec<Card>,
    /// How many pass the filters, on all pages.
    pub matching: usize,
    /// How numbers that can be read in two ways were read.
    pub notes: Vec<String>,
}

/// What a run would send now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunEstimate {
    pub calls: u64,
    pub tokens: u64,
    pub cost_usd: f64,
}

impl fmt::Display for RunEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded up, so that a small run does not look free.
        let cost = (self.cost_usd * 1e4).ceil() / 1e4;
        match self.calls {
            0 => f.write_str("Nothing new to send to Jev"),
            1 => write!(f, "1 card to score, about ${cost:.4}"),
            calls => write!(f, "{calls} cards to score, about ${cost:.4}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardImport {
    Done,
    /// Nothing was imported, because each of these sheets has data.
    ChooseSheet(Vec<String>),
}

/// Why the board is in the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardEvent {
    Imported,
    RunEnded,
    /// The turn reads this board and run.
    Asked,
}

#[cfg(test)]
mod tests {
    use super::{Comparison::*, *};

    #[test]
    fn a_filter_splits_at_its_first_operator() {
        for (text, column, comparison, value) in [
            ("amount>=5000", "amount", AtLeast, "5000"),
            (" jev.closes < 0.5 ", "jev.closes", Below, "0.5"),
            ("stage == 'Legal review'", "stage", Equals, "Legal review"),
            ("notes ~ a>=b", "notes", Contains, "a>=b"),
            ("\"days > 30\" != yes", "days > 30", Differs, "yes"),
            ("owner =", "owner", Equals, ""),
        ] {
            let expected = Filter { column: column.into(), comparison, value: value.into() };
            assert_eq!(text.parse(), Ok(expected));
        }
        assert!("amount".parse::<Filter>().unwrap_err().contains("COLUMN OP VALUE"));
    }
}
