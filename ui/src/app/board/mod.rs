//! The board in the main area: where it stands, its cards, and its runs.

mod card;
mod cards;
mod import;
mod query;
mod questions;
mod running;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadBoard, SelectCards},
    board::BoardFormat,
};
use pidesk_record::board::{Board, RunEnding};

pub use self::card::{answers, card};
pub use self::import::{Doubt, settle};
use self::query::Query;
pub use self::questions::questions;
pub use self::running::columns;
use super::dialogs::Dialog;
use super::load::{load, load_here};
use super::room::room;
use super::state::use_state;
use super::widgets::{
    all, bullets, button, choices, empty, group, hint, live, maybe, primary, problem, quiet, span,
    switch, warning, when,
};
use crate::text::format;

/// How often the board is read again in the course of a run.
const READS_PER_RUN: f64 = 50.0;
const VIEWS: [(bool, &str); 2] = [(false, "Table"), (true, "Cards")];

pub fn board() -> AnyView {
    let state = use_state();
    let moment = state.fact(|view| {
        let fraction = view.activity.as_ref().and_then(|activity| activity.fraction);
        (view.head.seq, fraction.map(|fraction| (fraction * READS_PER_RUN) as u32))
    });
    let loaded = load_here(move |session| {
        moment.get();
        state.board_changed.track();
        ReadBoard { session }
    });
    let board = Memo::new(move |_| loaded.value().flatten());
    let id = Memo::new(move |_| board.read().as_ref().map(|board| board.id));
    let tools = live(move || maybe(board.read().as_ref().map(tools)));
    let content = switch(move || maybe(id.get().map(|_| untrack(|| content(board)))));
    room(
        "board",
        "Board",
        [tools],
        [loaded.show(|board| maybe(board.is_none().then(offer))), content],
    )
}

fn offer() -> AnyView {
    let state = use_state();
    let text = "Import a spreadsheet, or a CSV or JSON table, of things to decide on. You can sort, filter and total it. \
                Jev scores each row, and Pi recommends from the scores.";
    let sample = button("Load the sample", move || import::sample(state));
    let actions =
        group("actions", [primary("Import…", move || import::choose(state, false)), sample]);
    group("centred board-offer", [empty(text), actions])
}

fn tools(board: &Board) -> AnyView {
    let state = use_state();
    let noun = if board.fictional { "fictional card" } else { "card" };
    let title = format!("{} from {}", format::count(board.cards as usize, noun), board.source);
    let standing = board.run.as_ref().map_or("Unscored".to_owned(), |run| {
        let parts = [
            Some(format!("{} scored", format::number(run.scored))),
            (run.failed > 0).then(|| format!("{} failed", format::number(run.failed))),
            Some(format!("run {}", run.id)),
            (run.ending == Some(RunEnding::Stopped)).then(|| "stopped".to_owned()),
            Some(format::dollars(run.cost_usd)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    });
    let (asked, sent) =
        (Dialog::Questions(board.questions.clone()), Dialog::Columns(Box::new(board.clone())));
    let buttons = [
        quiet("Questions…", move || state.show(asked.clone())),
        quiet("Columns…", move || state.show(sent.clone())),
        quiet("Import…", move || import::choose(state, false)),
    ];
    all([
        group("board-status grow", [span("title", title), span("hint", standing)]),
        group("actions", buttons),
    ])
}

/// What the person should know before they rely on the cards.
fn notices(board: &Board) -> AnyView {
    let state = use_state();
    let given_up = board.run.as_ref().and_then(|run| match &run.ending {
        Some(RunEnding::Failed(cause)) => Some(problem(format!("The run was given up: {cause}"))),
        _ => None,
    });
    let hidden = board
        .lacks_hidden
        .then(|| quiet("Import again with what is hidden…", move || import::choose(state, true)));
    all([
        maybe((!board.notes.is_empty()).then(|| group("spread board-notes", [bullets(board.notes.clone()), maybe(hidden)]))),
        maybe(board.run.is_none().then(|| running::what_is_sent(board))),
        maybe(board.is_stale().then(|| warning("These scores answer earlier questions. The next run or prompt scores the cards again."))),
        maybe(given_up),
    ])
}

fn content(board: Memo<Option<Board>>) -> AnyView {
    let (state, query, as_tiles) = (use_state(), Query::new(board), RwSignal::new(false));
    let selection = load(move || {
        Some(SelectCards {
            session: state.session().ok()?,
            board: board.get()?,
            query: query.cards.get(),
        })
    });
    let remarks =
        live(move || all(selection.value().into_iter().flat_map(|it| it.notes).map(hint)));
    let count = live(move || {
        let (matching, cards) = (
            selection.value().map(|it| it.numbers.len()),
            board.read().as_ref().map_or(0, |it| it.cards),
        );
        maybe(matching.map(|count| {
            span(
                "figures",
                format!(
                    "{} of {}",
                    format::number(count as u64),
                    format::count(cards as usize, "card")
                ),
            )
        }))
    });
    let tools = [
        query.field(),
        when(move || as_tiles.get(), move || query.order()),
        choices("View", as_tiles, &VIEWS),
        quiet("Export XLSX…", move || query.export(state, BoardFormat::Xlsx)),
        quiet("Export CSV…", move || query.export(state, BoardFormat::Csv)),
    ];
    all([
        group("board-notices", [live(move || maybe(board.read().as_ref().map(notices)))]),
        group("board-tools", tools),
        group("board-notices", [selection.status(), remarks]),
        switch(move || {
            let as_tiles = as_tiles.get();
            untrack(|| cards::cards(board, query, selection, as_tiles))
        }),
        running::footer(board, count),
    ])
}
