//! The Board tab: where the board stands, its cards, and its runs.

mod card;
mod import;
mod list;
mod questions;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{EstimateRun, ReadBoard, RunBoard},
    window::Action,
};
use pidesk_record::board::{Board, RunEnding};

pub use self::card::{answers, card};
pub use self::import::{Doubt, settle};
pub use self::questions::questions;
use super::actions;
use super::dialogs::Dialog;
use super::load::{load, load_here};
use super::settings::Section;
use super::state::use_state;
use super::widgets::{
    all, bullets, button, empty, fold, group, hint, live, maybe, primary, problem, quiet, span,
    switch,
};
use crate::text::format;

/// How often the board is read again in the course of a run.
const READS_PER_RUN: f64 = 50.0;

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
    let content = switch(move || {
        maybe(id.get().map(|_| {
            let status = live(move || maybe(board.read().as_ref().map(status)));
            untrack(|| all([group("board-status", [status]), list::list(board), footer(board)]))
        }))
    });
    all([loaded.show(|board| maybe(board.is_none().then(offer))), content])
}

fn offer() -> AnyView {
    let state = use_state();
    let text = "Import a CSV, TSV, XLSX or JSON table of things to decide on. Jev scores each row, \
                and Pi recommends from the scores.";
    let sample = button("Load the sample", move || import::sample(state));
    let actions = group("actions", [primary("Import…", move || import::choose(state)), sample]);
    group("board-offer", [empty(text), actions])
}

fn status(board: &Board) -> AnyView {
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
    let given_up = board.run.as_ref().and_then(|run| match &run.ending {
        Some(RunEnding::Failed(cause)) => Some(problem(format!("The run was given up: {cause}"))),
        _ => None,
    });
    let (notes, asked) = (board.notes.clone(), board.questions.clone());
    let notes = (!notes.is_empty()).then(|| {
        fold(span("", format::count(notes.len(), "import note")), move || bullets(notes.clone()))
    });
    let tools = [
        quiet("Questions…", move || state.show(Dialog::Questions(asked.clone()))),
        quiet("Import…", move || import::choose(state)),
    ];
    all([
        span("title", title),
        hint(standing),
        maybe(given_up),
        maybe(notes),
        group("actions", tools),
    ])
}

/// What a run would cost, beside the button that starts it.
fn footer(board: Memo<Option<Board>>) -> AnyView {
    let state = use_state();
    let busy = state.busy();
    let has_jev =
        Memo::new(move |_| state.settings.read().as_ref().is_some_and(|all| all.jev_configured));
    let estimate = load(move || {
        board.read().as_ref()?;
        let session = state.session().ok().filter(|_| has_jev.get() && !busy.get())?;
        Some(EstimateRun { session })
    });
    let progress = Memo::new(move |_| {
        let board = board.get()?;
        let run = board.run.filter(|run| run.ending.is_none() && busy.get())?;
        Some((run.scored + run.failed, board.cards))
    });
    let is_running = Memo::new(move |_| progress.read().is_some());
    let text = live(move || match progress.get() {
        Some((done, cards)) => hint(format!("Scoring: {done} of {cards}")),
        None if !has_jev.get() => hint("Jev is not set up"),
        None if busy.get() => hint("The session is working"),
        None => estimate.show(|estimate| hint(estimate.to_string())),
    });
    let action = switch(move || match (is_running.get(), has_jev.get()) {
        (true, _) => button("Stop", move || actions::perform(state, Action::Stop)),
        (false, false) => button("Set up Jev", move || state.show(Dialog::Settings(Section::Jev))),
        (false, true) => {
            let label = move || board.read().as_ref().map(run_label);
            let run = move |_| state.send(|session| RunBoard { session });
            view! { <button type="button" class="primary" disabled=busy on:click=run>{label}</button> }
                .into_any()
        }
    });
    view! { <footer class="spread board-run">{text} {action}</footer> }.into_any()
}

fn run_label(board: &Board) -> &'static str {
    match board.run.as_ref().filter(|run| run.questions == board.questions) {
        Some(run) if run.scored + run.failed < board.cards => "Resume",
        Some(run) if run.failed > 0 => "Retry",
        _ => "Run",
    }
}
