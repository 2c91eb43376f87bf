//! What a run would send and cost, and starting it.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{EstimateRun, RunBoard, WithholdColumns},
    window::Action,
};
use pidesk_record::board::Board;

use crate::app::actions;
use crate::app::bridge::call;
use crate::app::dialogs::{Dialog, Size, close_button, modal};
use crate::app::load::load;
use crate::app::models::sign_in::sign_in;
use crate::app::settings::Section;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, checkbox, group, hint, live, primary, quiet, span, switch};
use crate::text::{format, visible};

const WITHOUT_JEV: &str = "Without Jev the board still sorts, filters, totals and exports, and Pi can rank it by a formula. \
                           Sign in to have each card scored.";
const SENT_CHARS: usize = 400;

/// Until the first run, which a prompt also starts.
pub fn what_is_sent(board: &Board) -> AnyView {
    let (state, dialog) = (use_state(), Dialog::Columns(Box::new(board.clone())));
    let names = |names: Vec<&str>| visible::line(&format::shortened(&names.join(", "), SENT_CHARS));
    let mut text = format!(
        "Scoring sends these columns to Jev's provider: {}.",
        names(board.sent_columns().map(String::as_str).collect())
    );
    if !board.withheld.is_empty() {
        text +=
            &format!(" Left out: {}.", names(board.withheld.iter().map(String::as_str).collect()));
    }
    group(
        "callout spread board-sent",
        [span("", text), button("Leave some out…", move || state.show(dialog.clone()))],
    )
}

pub fn columns(board: &Board) -> AnyView {
    let (state, withheld) = (use_state(), RwSignal::new(board.withheld.clone()));
    let boxes = board.columns.iter().map(|name| {
        let own = StoredValue::new(name.clone());
        let set = move |is_sent: bool| {
            withheld.write().retain(|name| *name != *own.read_value());
            withheld.write().extend((!is_sent).then(|| own.get_value()));
        };
        checkbox(
            visible::line(name).into_any(),
            Signal::derive(move || !withheld.read().contains(&own.read_value())),
            set,
        )
    });
    let save = move || {
        state.attempt(async move {
            call(WithholdColumns { session: state.session()?, columns: withheld.get_untracked() })
                .await?;
            state.close_dialog();
            Ok(())
        })
    };
    let advice = hint(
        "Jev sees only the ticked columns. The others stay on the board, where Pi and its model can read them. After a change, the cards are scored anew.",
    );
    modal(
        Size::Medium,
        "Columns that go to Jev",
        [advice, group("pair", boxes)],
        [close_button("Cancel"), primary("Save", save)],
    )
}

/// What a run would cost, beside the button that starts it.
pub fn footer(board: Memo<Option<Board>>, count: AnyView) -> AnyView {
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
        None if !has_jev.get() => hint(WITHOUT_JEV),
        None if busy.get() => hint("The session is working"),
        None => estimate.show(|estimate| hint(estimate.to_string())),
    });
    let action = switch(move || match (is_running.get(), has_jev.get()) {
        (true, _) => button("Stop", move || actions::perform(state, Action::Stop)),
        (false, false) => all([
            sign_in(|_| ()),
            quiet("Other ways…", move || state.show(Dialog::Settings(Section::Jev))),
        ]),
        (false, true) => {
            let label = move || board.read().as_ref().map(run_label);
            let run = move |_| state.send(|session| RunBoard { session });
            view! { <button type="button" class="primary" disabled=busy on:click=run>{label}</button> }
                .into_any()
        }
    });
    view! { <footer class="board-run">{count} {group("grow", [text])} {action}</footer> }.into_any()
}

fn run_label(board: &Board) -> &'static str {
    match board.run.as_ref().filter(|run| run.questions == board.questions) {
        Some(run) if run.scored + run.failed < board.cards => "Resume",
        Some(run) if run.failed > 0 => "Retry",
        _ => "Run",
    }
}
