//! The cards that are selected, as a table with totals or as tiles. Only those near the viewport are read.

use std::sync::Arc;

use leptos::ev::MouseEvent;
use leptos::html::Div;
use leptos::prelude::*;
use leptos::web_sys::Element;
use pidesk_protocol::{
    api::ReadNumberedCards,
    board::{NUMBER_COLUMN, Selection, Total},
};
use pidesk_record::board::{Board, Card};

use super::query::Query;
use crate::app::dialogs::Dialog;
use crate::app::load::{Loaded, load};
use crate::app::long_list::{LongList, Slot};
use crate::app::state::use_state;
use crate::app::widgets::{all, empty, live, maybe, when};
use crate::review::key_of;
use crate::text::cards::{self, Column, Holds};
use crate::text::format;

/// It divides by any number of tiles in a row, up to six.
const CARDS_PER_SLOT: usize = 60;
/// In pixels, as `board.css` has them.
const ROW_HEIGHT: f64 = 28.0;
const HEIGHT_PER_TILE: f64 = 56.0;

pub fn cards(
    board: Memo<Option<Board>>,
    query: Query,
    selection: Loaded<Selection>,
    as_tiles: bool,
) -> AnyView {
    let state = use_state();
    let selected = Memo::new(move |last| {
        selection.value().map(Arc::new).or_else(|| last.cloned()).unwrap_or_default()
    });
    let first = untrack(|| board.get());
    let sample = load(move || {
        let board = first.clone()?;
        Some(ReadNumberedCards {
            session: state.session().ok()?,
            numbers: (1..=board.cards).take(CARDS_PER_SLOT).collect(),
            board,
        })
    });
    let columns = Memo::new(move |_| {
        let (board, selected, sample) =
            (board.read(), selected.read(), sample.value().unwrap_or_default());
        let is_numeric = |name: &str| selected.totals.iter().any(|total| total.column == name);
        board.as_ref().map(|board| cards::columns(board, &sample, is_numeric)).unwrap_or_default()
    });
    let list = LongList::new();
    let slots = move || {
        let slot = |(at, numbers): (usize, &[u64])| {
            let (key, numbers) = (key_of(numbers), numbers.to_vec());
            let height = numbers.len() as f64 * if as_tiles { HEIGHT_PER_TILE } else { ROW_HEIGHT };
            Slot::new(key, at as u64, height, move || {
                stretch(board, (!as_tiles).then_some(columns), numbers.clone(), height)
            })
        };
        selected.read().numbers.chunks(CARDS_PER_SLOT).enumerate().map(slot).collect()
    };
    Effect::watch(move || query.cards.get(), move |_, _, _| list.scroll_to_start(), false);

    let frame = NodeRef::<Div>::new();
    Effect::new(move || {
        let widths: Vec<_> = columns.read().iter().map(|column| column.width).collect();
        let tracks: Vec<_> =
            widths.iter().map(|width| format!("minmax({width}px, {}px)", width * 3 / 2)).collect();
        if let Some(frame) = frame.get() {
            frame.style(("--tracks", tracks.join(" ")));
            frame.style(("--width", format!("{}px", widths.iter().sum::<usize>())));
        }
    });
    let open = move |event: MouseEvent| {
        let target = event_target::<Element>(&event).closest("[data-card]").ok().flatten();
        let number = target.and_then(|it| it.get_attribute("data-card")?.parse().ok());
        if let Some((board, number)) = board.get_untracked().zip(number) {
            state.show(Dialog::Card { board: Box::new(board), number });
        }
    };
    let edge = move |class: &'static str, cells: AnyView| {
        let shift = move || format!("translateX(-{}px)", list.left.get());
        view! { <div class=format!("board-edge {class}")><div class="card-row" style:transform=shift>{cells}</div></div> }.into_any()
    };
    let head = (!as_tiles).then(|| {
        edge(
            "board-head",
            live(move || all(columns.read().iter().map(|column| heading(column, query)))),
        )
    });
    let totals = move || {
        // Read before `columns`, which depends on it: the other way round, its change can go unnoticed.
        let selected = selected.get();
        all(columns.read().iter().map(|column| total(column, &selected.totals)))
    };
    let foot = (!as_tiles).then(|| edge("board-totals", live(totals)));
    let is_empty = move || selection.is_ready() && selected.read().numbers.is_empty();
    view! {
        <div class="board-cards" class:tiles=as_tiles node_ref=frame on:click=open>
            {maybe(head)}
            {when(is_empty, || empty("No card matches."))}
            {list.view("", "Cards", Box::new(slots))}
            {maybe(foot)}
        </div>
    }
    .into_any()
}

/// As tiles if there are no `columns`.
fn stretch(
    board: Memo<Option<Board>>,
    columns: Option<Memo<Vec<Column>>>,
    numbers: Vec<u64>,
    height: f64,
) -> AnyView {
    let state = use_state();
    let read = load(move || {
        Some(ReadNumberedCards {
            session: state.session().ok()?,
            board: board.get()?,
            numbers: numbers.clone(),
        })
    });
    let html = move || {
        let (cards, board): (Vec<Card>, _) = (read.value()?, board.get_untracked()?);
        Some(columns.map_or_else(
            || cards::tiles(&board, &cards),
            |columns| cards::rows(&board, &columns.read(), &cards),
        ))
    };
    let least = move || (!read.is_ready()).then(|| format!("{height}px"));
    view! { <div class="card-stretch" style:min-height=least inner_html=move || html().unwrap_or_default()></div> }.into_any()
}

fn heading(column: &Column, query: Query) -> AnyView {
    let (name, descending) =
        (column.name.clone(), column.is_numeric || matches!(column.holds, Holds::Answer(_)));
    let arrow = match query.direction_of(&name) {
        Some(true) => " ↓",
        Some(false) => " ↑",
        None => "",
    };
    let label = format!("Sort by {}", column.title());
    view! {
        <button type="button" class="quiet" class:right=column.is_numeric class:answer-column=matches!(column.holds, Holds::Answer(_))
            aria-label=label title=name.clone() on:click=move |_| query.sort_by(&name, descending)>
            {format!("{}{arrow}", column.title())}
        </button>
    }
    .into_any()
}

fn total(column: &Column, totals: &[Total]) -> AnyView {
    let Some(total) =
        totals.iter().find(|total| total.column == column.name && !total.shown.is_empty())
    else {
        return view! { <span class="hint">{(column.name == NUMBER_COLUMN).then_some("Total")}</span> }.into_any();
    };
    let (kind, mark) =
        (if total.is_mean { "mean " } else { "" }, if total.skipped > 0 { "*" } else { "" });
    let skipped = (total.skipped > 0)
        .then(|| format!(", without {} with no number", format::count(total.skipped, "cell")));
    let title = format!("Exactly {}{}", total.exact, skipped.unwrap_or_default());
    view! { <span class:right=column.is_numeric title=title>{format!("{kind}{}{mark}", total.shown)}</span> }.into_any()
}
