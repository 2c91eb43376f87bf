//! One column of all cards, read as numbers, dates or text.

use std::{borrow::Cow, collections::HashSet};

use pidesk_protocol::board::{NUMBER_COLUMN, STATUS_COLUMN};
use pidesk_record::{
    board::{AnswerColumn, Board, Card},
    jev::Question,
};

use crate::{
    BoardError, Result,
    scale::{Key, Scale},
};

pub(crate) enum Column {
    Number,
    Field(usize),
    Status,
    Answer(AnswerColumn),
}

impl Column {
    pub fn all(board: &Board) -> Vec<(String, Self)> {
        let fields = board.columns.iter().enumerate();
        let answers = board.answer_columns().into_iter();
        [(NUMBER_COLUMN.to_owned(), Self::Number)]
            .into_iter()
            .chain(fields.map(|(at, name)| (name.clone(), Self::Field(at))))
            .chain([(STATUS_COLUMN.to_owned(), Self::Status)])
            .chain(answers.map(|column| (column.to_string(), Self::Answer(column))))
            .collect()
    }

    /// The exact name wins over one in another letter case, and that over one without `jev.`.
    pub fn named(board: &Board, name: &str) -> Result<Self> {
        let (mut all, lower) = (Self::all(board), name.to_lowercase());
        let loosely = |wanted: &str| all.iter().position(|(own, _)| own.to_lowercase() == wanted);
        let found = (all.iter().position(|(own, _)| own == name))
            .or_else(|| loosely(&lower))
            .or_else(|| loosely(&format!("jev.{lower}")))
            .or((lower == "card").then_some(0));
        let Some(at) = found else {
            let names: Vec<_> = all.into_iter().map(|(name, _)| name).collect();
            let cause = format!("the board has no column `{name}`; it has {}", names.join(", "));
            return Err(BoardError::Invalid(cause));
        };
        Ok(all.swap_remove(at).1)
    }

    pub fn text<'a>(&self, card: &'a Card) -> Cow<'a, str> {
        match self {
            Self::Number => card.card.to_string().into(),
            Self::Field(at) => card.fields.0.get(*at).map_or("", |(_, text)| text).into(),
            Self::Status => card.status().into(),
            Self::Answer(column) => column.text(card).into(),
        }
    }
}

pub(crate) struct Values<'a> {
    /// Exact.
    pub texts: Vec<Cow<'a, str>>,
    /// Where a card shows something else.
    pub shown: Vec<Option<&'a str>>,
    pub scale: Scale,
    /// On cells that the scale cannot read, or that have another reading.
    pub remark: Option<String>,
    /// Of a score: what its levels are called, and each card's likeliest.
    pub levels: Option<(Vec<String>, Vec<Option<usize>>)>,
    /// Its exact values are fractions, which the cards show as percentages.
    pub is_share: bool,
}

impl<'a> Values<'a> {
    pub fn new(board: &Board, column: &Column, cards: &'a [Card]) -> Self {
        let texts: Vec<_> = cards.iter().map(|card| column.text(card)).collect();
        let shown_in = |card: &'a Card| match column {
            Column::Field(at) => card.shown.get(board.columns.get(*at)?).map(String::as_str),
            _ => None,
        };
        let shown: Vec<_> = cards.iter().map(shown_in).collect();
        let (scale, remark) = Scale::of(&texts.iter().map(|text| &**text).collect::<Vec<_>>());
        // A format can also put the sign after a number as it stands.
        let is_hundredfold = |(text, shown): (&Cow<str>, &Option<&str>)| {
            let percent = Scale::PLAIN.number(shown.filter(|it| it.ends_with('%'))?)?;
            let value = Scale::PLAIN.number(text).filter(|_| percent != 0.0)?;
            Some((percent - value * 100.0).abs() < (percent - value).abs())
        };
        let is_share = texts
            .iter()
            .zip(&shown)
            .find_map(is_hundredfold)
            .unwrap_or_else(|| shown.iter().flatten().any(|text| text.ends_with('%')));
        let mut values = Self { texts, shown, scale, remark: None, levels: None, is_share };
        match column {
            Column::Field(_) if values.texts.iter().any(|text| is_padded_code(text)) => {
                // Codes of one length are in the same order as text.
                let lengths: HashSet<_> = values.displayed().map(str::len).collect();
                values.remark = (lengths.len() > 1 && scale != Scale::Text)
                    .then(|| "cells are compared as text, since some begin with a zero".to_owned());
                values.scale = Scale::Text
            }
            Column::Field(_) => values.remark = remark,
            Column::Answer(AnswerColumn { question, option }) => {
                let asked = board.run.as_ref().and_then(|run| run.questions.get(question));
                values.is_share = option.is_some() || matches!(asked, Some(Question::Noul { .. }));
                if let (Some(score @ Question::Score { .. }), None) = (asked, option) {
                    let likeliest = cards.iter().map(|card| card.answers.get(question)?.level());
                    values.levels = Some((score.levels(), likeliest.collect()));
                }
                if values.is_share || values.levels.is_some() {
                    values.scale = Scale::PLAIN;
                }
            }
            Column::Number | Column::Status => {}
        }
        values
    }

    pub fn key(&self, card: usize) -> Key {
        self.scale.key(&self.texts[card])
    }

    /// The filled cells as the cards show them.
    pub fn displayed(&self) -> impl Iterator<Item = &str> {
        let all =
            self.texts.iter().zip(&self.shown).map(|(text, shown)| shown.unwrap_or(text).trim());
        all.filter(|text| !text.is_empty())
    }
}

/// Such as `00501`. A time or a date that begins with a zero is none.
fn is_padded_code(text: &str) -> bool {
    let text = text.trim();
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}
