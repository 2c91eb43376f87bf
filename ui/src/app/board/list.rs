//! The cards, filtered, sorted and paged by the engine.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ExportBoard, ReadCards},
    board::{CardPage, CardQuery, NUMBER_COLUMN, STATUS_COLUMN},
    window::Picker,
};
use pidesk_record::{
    board::{Board, Card},
    jev::Answer,
};

use crate::app::bridge::{self, call};
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::load;
use crate::app::state::{State, use_state};
use crate::app::widgets::{all, empty, group, hint, icon_button, live, maybe, quiet, span};
use crate::text::{format, visible};

const PAGE: usize = 50;
const FILTER_HELP: &str = "Any text, or conditions like amount > 5000; jev.closes >= 0.5";

pub fn list(board: Memo<Option<Board>>) -> AnyView {
    let state = use_state();
    let (typed, sort) = (RwSignal::new(String::new()), RwSignal::new(NUMBER_COLUMN.to_owned()));
    let (descending, offset) = (RwSignal::new(false), RwSignal::new(0));
    let columns = Memo::new(move |_| board.read().as_ref().map(columns).unwrap_or_default());
    // A run of other questions takes the old columns away.
    let sorted_by = Memo::new(move |_| Some(sort.get()).filter(|by| columns.read().contains(by)));
    let query = Memo::new(move |_| {
        let sort = sorted_by.get().filter(|by| by != NUMBER_COLUMN || descending.get());
        CardQuery { sort, descending: descending.get(), ..filtered_by(&typed.read()) }
    });
    Effect::watch(move || query.get(), move |_, _, _| offset.set(0), false);
    let page = load(move || {
        let query = CardQuery { offset: offset.get(), limit: Some(PAGE), ..query.get() };
        Some(ReadCards { session: state.session().ok()?, board: board.get()?, query })
    });

    let option = move |name: String| {
        let (value, own) = (name.clone(), name.clone());
        let selected = move || *sort.read() == own;
        view! { <option value=value prop:selected=selected>{name}</option> }.into_any()
    };
    let choose = move |event| {
        let column = event_target_value(&event);
        descending.set(column.starts_with("jev."));
        sort.set(column);
    };
    let direction = move || if descending.get() { "Descending" } else { "Ascending" };
    let rows = page.show(move |page| {
        let rows = page.cards.iter().map(|card| row(board, card, sorted_by.get()));
        all([all(page.notes.iter().map(hint)), all(rows), pager(&page, offset)])
    });
    view! {
        <div class="board-tools">
            <input type="search" aria-label="Filter" placeholder="Filter" title=FILTER_HELP spellcheck="false" bind:value=typed />
            <select aria-label="Sort by" title="Sort by" on:change=choose>
                {live(move || all(columns.get().into_iter().map(option)))}
            </select>
            <button type="button" class="quiet icon-only" aria-label=direction title=direction on:click=move |_| descending.set(!descending.get())>
                {move || if descending.get() { "↓" } else { "↑" }}
            </button>
            {icon_button(Icon::Save, "Export as CSV…", move || export(state, query.get_untracked()))}
        </div>
        <div class="tab-list">{rows}</div>
    }
    .into_any()
}

fn columns(board: &Board) -> Vec<String> {
    let answers = board.answer_columns().into_iter().map(|column| column.to_string());
    let own = [NUMBER_COLUMN.to_owned()].into_iter().chain(board.columns.iter().cloned());
    own.chain([STATUS_COLUMN.to_owned()]).chain(answers).collect()
}

/// Each part between semicolons is a condition, or else text to look for.
fn filtered_by(typed: &str) -> CardQuery {
    let (mut query, mut words) = (CardQuery::default(), Vec::new());
    for part in typed.split(';').filter(|part| !part.trim().is_empty()) {
        match part.parse() {
            Ok(filter) => query.filters.push(filter),
            Err(_) => words.push(part),
        }
    }
    CardQuery { search: Some(words.join(";")), ..query }
}

/// The first field is the title. Beside it stands the field that the list is sorted by.
fn row(board: Memo<Option<Board>>, card: &Card, sorted_by: Option<String>) -> AnyView {
    let (state, number) = (use_state(), card.card);
    let brief = |text: &str| visible::line(&format::shortened(text, 100));
    let mut filled = card.fields.iter().filter(|(_, text)| !text.trim().is_empty());
    let title = filled.next().map(|(_, text)| brief(text));
    let others: Vec<_> = filled.collect();
    let beside = others.iter().find(|(name, _)| Some(*name) == sorted_by.as_deref());
    let beside = beside.or(others.first()).map(|(_, text)| span("figures", brief(text)));
    let readings = card.answers.iter().map(|(name, answer)| {
        let reading = match answer {
            Answer::Noul { noul } => format::percent(*noul),
            Answer::Choice { choice, probabilities, .. } => match probabilities.get(choice) {
                Some(chance) => format!("{choice} {}", format::percent(*chance)),
                None => choice.clone(),
            },
            Answer::Score { score, .. } => format!("{score:.1}"),
        };
        view! { <span>{name.to_owned()} " " <b>{reading}</b></span> }.into_any()
    });
    let readings = all(readings.chain(card.error.as_ref().map(|_| span("badge bad", "failed"))));
    let open = move |_| {
        if let Some(board) = board.get_untracked() {
            state.show(Dialog::Card { board: Box::new(board), number });
        }
    };
    view! {
        <button type="button" class="quiet card-row" on:click=open>
            {span("card-number", format!("#{number}"))} <strong>{title}</strong> {maybe(beside)}
            <span class="card-readings">{readings}</span>
        </button>
    }
    .into_any()
}

fn pager(page: &CardPage, offset: RwSignal<usize>) -> AnyView {
    let start = offset.get_untracked();
    let (end, matching) = (start + page.cards.len(), page.matching);
    if matching <= PAGE && start == 0 {
        return maybe((matching == 0).then(|| empty("No card matches.")));
    }
    let turn = |label, to: usize| quiet(label, move || offset.set(to));
    group(
        "spread",
        [
            maybe((start > 0).then(|| turn("Previous", start.saturating_sub(PAGE)))),
            hint(format!("{}–{end} of {}", start + 1, format::number(matching as u64))),
            maybe((end < matching).then(|| turn("Next", end))),
        ],
    )
}

fn export(state: State, query: CardQuery) {
    state.attempt(async move {
        let (session, picker) = (state.session()?, Picker::Save { name: "board.csv".into() });
        if let Some(destination) = bridge::pick("Export the board", picker).await?.pop() {
            call(ExportBoard { session, query, destination: (&destination).into() }).await?;
            state.confirm(format!("Saved {destination}"));
        }
        Ok(())
    });
}
