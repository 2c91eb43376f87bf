//! What a board asks about each card.

use pidesk_jev::Limits;
use pidesk_protocol::board::STATUS_COLUMN;
use pidesk_record::{
    board::Board,
    jev::{Question, Questions},
};

use crate::{BoardError, Result, import::Table};

/// The questions that a new board starts with. Those that the person has edited are kept.
pub fn first(table: &Table, replaced: Option<Board>) -> Questions {
    match replaced {
        Some(old)
            if old.columns == table.columns
                || ![for_deals(), for_any_table()].contains(&old.questions) =>
        {
            old.questions
        }
        _ if table.fictional => for_deals(),
        _ => for_any_table(),
    }
}

pub fn check(questions: &Questions) -> Result<()> {
    if questions.is_empty() {
        return Err(BoardError::Invalid("ask at least one question".into()));
    }
    for (name, _) in questions.iter() {
        // A name becomes part of a column's, and of filters.
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if !is_plain || STATUS_COLUMN.strip_prefix("jev.") == Some(name) {
            return Err(BoardError::Invalid(format!(
                "`{name}` cannot name a question: use letters, digits, _ and -, and not `status`"
            )));
        }
    }
    let checked = Limits::JEV.validate(&"a card".into(), questions);
    checked.map_err(|error| BoardError::Invalid(error.to_string()))
}

fn for_deals() -> Questions {
    let closes = Question::noul_with(
        "Will this sales deal close this quarter?",
        "The customer signs before the quarter ends",
        "The deal slips to a later quarter or is lost",
    );
    let risks = [
        ("budget", "The money is not approved, or the price is disputed"),
        ("competitor", "Another vendor may win"),
        ("champion", "Nobody with authority is pushing for the deal"),
        ("process", "Legal, security or procurement review may hold it up"),
        ("fit", "The product lacks something that the customer needs"),
        ("none", "Nothing stands in the way"),
    ];
    let risk = Question::choice("What is the main risk to this sales deal?", &risks);
    [("closes", closes), ("risk", risk), ("urgency", urgency("this sales deal"))].into()
}

fn for_any_table() -> Questions {
    let action = Question::noul("Does this item need someone to act on it?");
    [("needs_action", action), ("urgency", urgency("this item"))].into()
}

fn urgency(subject: &str) -> Question {
    let levels = ["It can wait", "This month", "This week", "Today"];
    Question::score(&format!("How soon does {subject} need attention?"), &levels)
}
