//! A document's text, by page, slide or sheet.

use pidesk_protocol::documents::{Part, Unit};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Which parts to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub first: Part,
    /// Without it, only the first.
    pub last: Option<u32>,
    /// Reading may stop once it has more lines than this.
    pub enough_lines: usize,
}

impl Span {
    pub const ALL: Self =
        Self { first: Part::Number(1), last: Some(u32::MAX), enough_lines: usize::MAX };

    /// `read` gets a part's number, and how many more lines are wanted.
    pub(crate) fn read(
        &self,
        unit: Unit,
        (first, count): (u32, u32),
        mut read: impl FnMut(u32, usize) -> Result<Passage>,
    ) -> Result<Text> {
        check_number(unit, first, count)?;
        let (mut passages, mut lines) = (Vec::new(), 0);
        for number in first..=self.last.unwrap_or(first).clamp(first, count) {
            let passage = read(number, self.enough_lines - lines)?;
            lines += passage.text.lines().count().max(1);
            passages.push(passage);
            if lines > self.enough_lines {
                break;
            }
        }
        Ok(Text { unit: Some(unit), count, passages })
    }
}

pub(crate) fn check_number(unit: Unit, number: u32, count: u32) -> Result<()> {
    match (1..=count).contains(&number) {
        true => Ok(()),
        false => Err(Error::new(format!("it has no {unit} {number}, only {count}"))),
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Text {
    /// Absent for what has no fixed pages, and so is one passage.
    pub unit: Option<Unit>,
    /// How many parts the whole has.
    pub count: u32,
    pub passages: Vec<Passage>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Passage {
    /// From 1.
    pub number: u32,
    /// A sheet's.
    pub name: Option<String>,
    /// Tables are in Markdown's form.
    pub text: String,
    /// What a reader should know of it.
    pub notes: Vec<String>,
}

impl Text {
    pub(crate) fn whole(text: String, notes: Vec<String>) -> Self {
        Self {
            unit: None,
            count: 1,
            passages: vec![Passage { number: 1, name: None, text, notes }],
        }
    }

    /// As an answer would cite it: `page 4`, or `sheet Costs`.
    pub fn place_of(&self, passage: &Passage) -> Option<String> {
        let name = passage.name.clone().unwrap_or_else(|| passage.number.to_string());
        self.unit.map(|unit| format!("{unit} {name}"))
    }
}

/// One row of a table, on one line.
pub(crate) fn table_row<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    let cell =
        |text: T| format!(" {} |", text.as_ref().replace('|', "\\|").replace(['\n', '\r'], "<br>"));
    format!("|{}\n", cells.into_iter().map(cell).collect::<String>())
}

pub(crate) fn table_rule(columns: usize) -> String {
    format!("|{}\n", "---|".repeat(columns))
}

/// Markdown without the backslashes that would hide words from a search. A table needs that of `|`.
pub(crate) fn unescaped(markdown: impl Iterator<Item = char>) -> String {
    let (mut rest, mut text) = (markdown.peekable(), String::new());
    while let Some(character) = rest.next() {
        let escaped =
            rest.next_if(|next| character == '\\' && next.is_ascii_punctuation() && *next != '|');
        text.push(escaped.unwrap_or(character));
    }
    text
}
