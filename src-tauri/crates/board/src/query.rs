//! Filtering, sorting and paging cards by any field or probability.

use std::{borrow::Cow, cmp::Ordering};

use pidesk_protocol::board::{
    CardPage, CardQuery, Comparison, Filter, NUMBER_COLUMN, STATUS_COLUMN,
};
use pidesk_record::board::{AnswerColumn, Board, Card};
use pidesk_store::Store;

use crate::{
    BoardError, Result,
    scale::{Key, Scale},
    stored,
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
    fn named(board: &Board, name: &str) -> Result<Self> {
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

/// One column of all cards, ready to compare.
struct Values<'a> {
    texts: Vec<Cow<'a, str>>,
    scale: Scale,
}

impl<'a> Values<'a> {
    fn new(board: &Board, name: &str, cards: &'a [Card], notes: &mut Vec<String>) -> Result<Self> {
        let column = Column::named(board, name)?;
        let texts: Vec<_> = cards.iter().map(|card| column.text(card)).collect();
        let (scale, remark) = Scale::of(&texts.iter().map(|text| &**text).collect::<Vec<_>>());
        let remark = remark.filter(|_| matches!(column, Column::Field(_)));
        let note = remark.map(|remark| format!("In {name}, {remark}."));
        notes.extend(note.filter(|note| !notes.contains(note)));
        Ok(Self { texts, scale })
    }

    fn keep(&self, filter: &Filter, chosen: &mut Vec<usize>) -> Result<()> {
        let wanted = self.scale.key_of_filter(&filter.value);
        let holds = match filter.comparison {
            Comparison::Contains => {
                let part = filter.value.to_lowercase();
                chosen.retain(|at| self.texts[*at].to_lowercase().contains(&part));
                return Ok(());
            }
            Comparison::Equals | Comparison::Differs => {
                let equal = filter.comparison == Comparison::Equals;
                chosen.retain(|at| (self.scale.key(&self.texts[*at]) == wanted) == equal);
                return Ok(());
            }
            Comparison::AtLeast => Ordering::is_ge,
            Comparison::AtMost => Ordering::is_le,
            Comparison::Above => Ordering::is_gt,
            Comparison::Below => Ordering::is_lt,
        };
        if self.scale != Scale::Text && !matches!(wanted, Key::Number(_)) {
            let like = if matches!(self.scale, Scale::Dates { .. }) { "2026-12-31" } else { "0.5" };
            return Err(BoardError::Invalid(format!("in `{filter}`, write the value like {like}")));
        }
        chosen.retain(|at| {
            let key = self.scale.key(&self.texts[*at]);
            rank(&key) == rank(&wanted) && key.partial_cmp(&wanted).is_some_and(holds)
        });
        Ok(())
    }

    /// Cells that do not fit the column, and then empty ones, come last in both directions.
    fn sort(&self, descending: bool, chosen: &mut [usize]) {
        let keys: Vec<_> = self.texts.iter().map(|text| self.scale.key(text)).collect();
        chosen.sort_by(|a, b| {
            let order = keys[*a].partial_cmp(&keys[*b]).unwrap_or(Ordering::Equal);
            let same_kind = rank(&keys[*a]) == rank(&keys[*b]);
            if descending && same_kind { order.reverse() } else { order }
        });
    }
}

fn rank(key: &Key) -> std::mem::Discriminant<Key> {
    std::mem::discriminant(key)
}

/// The cards of `board`, with the answers of its run.
pub fn select(store: &Store, board: &Board, query: &CardQuery) -> Result<CardPage> {
    let limit = query.limit.unwrap_or(usize::MAX);
    let search = query.search.as_deref().map(|text| text.trim().to_lowercase());
    let search = search.filter(|text| !text.is_empty());
    if query.filters.is_empty() && query.sort.is_none() && search.is_none() {
        let cards = stored::cards(store, board, query.offset, limit)?;
        return Ok(CardPage { cards, matching: board.cards as usize, notes: Vec::new() });
    }
    let (cards, mut notes) = (stored::cards(store, board, 0, usize::MAX)?, Vec::new());
    let mut chosen: Vec<_> = (0..cards.len()).collect();
    if let Some(part) = search {
        let holds = |(_, text): (&str, &String)| text.to_lowercase().contains(&part);
        chosen.retain(|at| cards[*at].fields.iter().any(holds));
    }
    for filter in &query.filters {
        Values::new(board, &filter.column, &cards, &mut notes)?.keep(filter, &mut chosen)?;
    }
    if let Some(name) = &query.sort {
        Values::new(board, name, &cards, &mut notes)?.sort(query.descending, &mut chosen);
    }
    let page = chosen.iter().skip(query.offset).take(limit).map(|at| cards[*at].clone());
    Ok(CardPage { cards: page.collect(), matching: chosen.len(), notes })
}
