//! Filtering, sorting and paging cards by any field or probability.

use std::{cmp::Ordering, mem::discriminant};

use pidesk_protocol::board::{CardPage, CardQuery, Comparison, Filter, Selection};
use pidesk_record::board::{Board, Card};
use pidesk_store::Store;
use pidesk_table::exact;

use crate::{
    BoardError, Result, amounts,
    column::{Column, Values},
    scale::{Key, Scale},
    stored,
};

/// The cards of `board`, with the answers of its run.
pub fn select(store: &Store, board: &Board, query: &CardQuery) -> Result<CardPage> {
    let limit = query.limit.unwrap_or(usize::MAX);
    if query.filters.is_empty() && query.sort.is_none() && sought(query).is_none() {
        let cards = stored::cards(store, board, query.offset, limit)?;
        return Ok(CardPage { cards, matching: board.cards as usize, notes: Vec::new() });
    }
    let cards = stored::cards(store, board, 0, usize::MAX)?;
    let (chosen, notes) = choose(board, &cards, query)?;
    let page = chosen.iter().skip(query.offset).take(limit).map(|at| cards[*at].clone());
    Ok(CardPage { cards: page.collect(), matching: chosen.len(), notes })
}

/// All that `query` selects, whatever its offset and limit, with their totals.
pub fn survey(store: &Store, board: &Board, query: &CardQuery) -> Result<Selection> {
    let cards = stored::cards(store, board, 0, usize::MAX)?;
    let (chosen, mut notes) = choose(board, &cards, query)?;
    let totals = amounts::totals(board, &cards, &chosen, &mut notes);
    Ok(Selection { numbers: chosen.iter().map(|at| cards[*at].card).collect(), totals, notes })
}

pub fn numbered(store: &Store, board: &Board, numbers: &[u64]) -> Result<Vec<Card>> {
    let each = numbers
        .iter()
        .map(|number| stored::cards(store, board, number.saturating_sub(1) as usize, 1));
    Ok(each.collect::<pidesk_store::Result<Vec<_>>>()?.concat())
}

fn sought(query: &CardQuery) -> Option<String> {
    query.search.as_deref().map(|text| text.trim().to_lowercase()).filter(|text| !text.is_empty())
}

fn choose(board: &Board, cards: &[Card], query: &CardQuery) -> Result<(Vec<usize>, Vec<String>)> {
    let (mut chosen, mut notes): (Vec<_>, _) = ((0..cards.len()).collect(), Vec::new());
    if let Some(part) = sought(query) {
        let holds = |(_, text): (&str, &String)| text.to_lowercase().contains(&part);
        chosen.retain(|at| cards[*at].fields.iter().chain(cards[*at].shown.iter()).any(holds));
    }
    let mut values = |name: &str| {
        let values = Values::new(board, &Column::named(board, name)?, cards);
        let note = values.remark.as_ref().map(|remark| format!("In {name}, {remark}."));
        notes.extend(note.filter(|note| !notes.contains(note)));
        Ok::<_, BoardError>(values)
    };
    for filter in &query.filters {
        keep(&values(&filter.column)?, filter, &mut chosen)?;
    }
    if let Some(name) = &query.sort {
        sort(&values(name)?, query.descending, &mut chosen);
    }
    Ok((chosen, notes))
}

/// A value can be given exactly, or as the cards show it.
fn keep(values: &Values, filter: &Filter, chosen: &mut Vec<usize>) -> Result<()> {
    let typed = filter.value.to_lowercase();
    let holds = match filter.comparison {
        Comparison::Contains => {
            let level = |at: usize| {
                values.levels.as_ref().and_then(|(names, all)| Some(&**names.get(all[at]?)?))
            };
            let forms = |at: usize| [Some(&*values.texts[at]), values.shown[at], level(at)];
            chosen.retain(|at| {
                forms(*at).into_iter().flatten().any(|text| text.to_lowercase().contains(&typed))
            });
            return Ok(());
        }
        Comparison::Equals => Ordering::is_eq,
        Comparison::Differs => Ordering::is_ne,
        Comparison::AtLeast => Ordering::is_ge,
        Comparison::AtMost => Ordering::is_le,
        Comparison::Above => Ordering::is_gt,
        Comparison::Below => Ordering::is_lt,
    };
    if let Some((names, levels)) = &values.levels
        && let Some(wanted) = names.iter().position(|name| name.to_lowercase() == typed)
    {
        chosen.retain(|at| levels[*at].is_some_and(|level| holds(level.cmp(&wanted))));
        return Ok(());
    }
    let wanted = wanted(values, &filter.value);
    let is_range = !matches!(filter.comparison, Comparison::Equals | Comparison::Differs);
    if is_range && values.scale != Scale::Text && !matches!(wanted, Key::Number(_)) {
        let like = if matches!(values.scale, Scale::Dates { .. }) { "2026-12-31" } else { "0.5" };
        return Err(BoardError::Invalid(format!("in `{filter}`, write the value like {like}")));
    }
    let looks_so = |at: usize, key: &Key| match (values.shown[at], key) {
        (Some(shown), _) => shown.to_lowercase() == typed,
        (None, Key::Number(share)) => {
            values.is_share && format!("{}%", (share * 100.0).round()) == typed
        }
        (None, _) => false,
    };
    chosen.retain(|at| match values.key(*at) {
        key if !is_range && looks_so(*at, &key) => holds(Ordering::Equal),
        key if is_range && discriminant(&key) != discriminant(&wanted) => false,
        key => key.partial_cmp(&wanted).is_some_and(holds),
    });
    Ok(())
}

fn wanted(values: &Values, typed: &str) -> Key {
    let shown: Vec<_> = values.shown.iter().flatten().copied().collect();
    let as_shown = match (values.scale, Scale::of(&shown).0) {
        (Scale::Dates { .. }, look @ Scale::Dates { .. }) => look.value(typed).map(Key::Number),
        _ => None,
    };
    match as_shown.unwrap_or_else(|| values.scale.key_of_filter(typed)) {
        // Through text, so that 7% is 0.07 and not a hair more.
        Key::Number(percent) if values.is_share && typed.ends_with('%') => {
            Scale::PLAIN.key(&exact(percent / 100.0))
        }
        Key::Text(text) => {
            let alike = values.shown.iter().position(|shown| {
                shown.is_some_and(|it| it.to_lowercase() == typed.to_lowercase())
            });
            alike.map_or(Key::Text(text), |at| values.key(at))
        }
        key => key,
    }
}

/// Cells that do not fit the column, and then empty ones, come last in both directions.
fn sort(values: &Values, descending: bool, chosen: &mut [usize]) {
    let keys: Vec<_> = (0..values.texts.len()).map(|at| values.key(at)).collect();
    chosen.sort_by(|a, b| {
        let order = keys[*a].partial_cmp(&keys[*b]).unwrap_or(Ordering::Equal);
        let same_kind = discriminant(&keys[*a]) == discriminant(&keys[*b]);
        if descending && same_kind { order.reverse() } else { order }
    });
}
