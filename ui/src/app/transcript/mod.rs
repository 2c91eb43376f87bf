//! The conversation: a bounded stretch of committed rows, and what is happening now.

mod answer;
mod applied;
mod call;
mod event;
mod find;
mod now;
mod prompt;
mod request;
mod set_up;
mod step;
mod welcome;

use leptos::html::Div;
use leptos::prelude::*;
use pidesk_protocol::api::ForkSession;
use pidesk_record::{
    entry::{Body, Seq},
    session::Page,
};

pub use self::find::open as open_find;
use super::bridge::call;
use super::dialogs::Dialog;
use super::icon::Icon;
use super::state::{State, use_state};
use super::widgets::{all, button, group, icon_button, live, maybe, quiet, when};
use super::{browser, sync};
use crate::routine;
use crate::timeline::{Row, Timeline};

/// How near the end, in pixels, still counts as being at it.
const END_MARGIN: i32 = 24;
/// How near an edge, in pixels, the next page is read.
const PAGE_MARGIN: i32 = 300;
const SCROLLER_ID: &str = "transcript";

pub fn transcript() -> AnyView {
    let state = use_state();
    let rows = Memo::new(move |_| state.timeline.read().rows());
    let lines = Memo::new(move |_| lines_of(state, &rows.read()));
    let detached = Memo::new(move |_| state.timeline.read().is_detached());
    let has_earlier = move || state.timeline.read().earlier().is_some();
    let unused = move || {
        let is_talk = |Row { step, .. }: &Row| {
            step.is_call() || matches!(step.first().body, Body::User { .. })
        };
        state.timeline.read().is_read() && !has_earlier() && !rows.read().iter().any(is_talk)
    };
    let busy = state.busy();

    let (scroller, content) = (NodeRef::<Div>::new(), NodeRef::<Div>::new());
    for node in [scroller, content] {
        node.on_load(move |element| browser::on_resize(&element, move || follow(state)));
    }
    Effect::new(move || {
        state.following.track();
        follow(state);
    });
    Effect::new(move || {
        let Some(spot) = state.spot.get() else { return };
        leptos::task::spawn_local(async move {
            browser::next_frame().await;
            let key = rows
                .try_with_untracked(|rows| rows.iter().find(|row| row.holds(spot)).map(Row::key));
            if let (Some(row), Some(scroller)) = (
                key.flatten().and_then(|key| browser::element(&row_id(key))),
                browser::element(SCROLLER_ID),
            ) {
                scroller.set_scroll_top(row.offset_top() - scroller.client_height() / 4);
                find::highlight(state, &row);
            }
        });
    });
    let pager = Pager { state, lines, turning: RwSignal::new(false) };
    let mut last_top = 0;
    let scrolled = move |_| {
        let Some(scroller) = scroller.try_get_untracked().flatten() else { return };
        let top = scroller.scroll_top();
        let below = scroller.scroll_height() - top - scroller.client_height();
        let at_end = below < END_MARGIN;
        // Growing content also moves the end away, so only a move upwards lets go of it.
        let following =
            (at_end && !detached.get()) || (state.following.get() && (at_end || top >= last_top));
        if following != state.following.get() {
            state.following.set(following);
        }
        if !following && top <= last_top.min(PAGE_MARGIN) && has_earlier() {
            pager.show_earlier();
        } else if !following && top > last_top && below < PAGE_MARGIN && detached.get() {
            pager.show_later();
        }
        last_top = top;
    };
    view! {
        {when(move || state.sought.read().is_some(), find::bar)}
        <div class="transcript-frame">
            <div id=SCROLLER_ID tabindex="0" role="region" aria-label="Transcript" node_ref=scroller on:scroll=scrolled>
                <div class="column" node_ref=content>
                    {when(has_earlier, move || group("pager", [quiet("Show earlier", move || pager.show_earlier())]))}
                    <div role="log"><For each=move || lines.get() key=|line| *line children=move |line| match line {
                        Line::Row(key) => row(rows, key),
                        Line::Run(key) => run(rows, key),
                    } /></div>
                    {live(move || match detached.get() {
                        true => group("pager", [quiet("Show later", move || pager.show_later())]),
                        false => now::now(),
                    })}
                    {when(move || unused() && !busy.get(), welcome::welcome)}
                </div>
            </div>
            {when(move || !state.following.get(), move || {
                group("to-newest", [button("↓ Newest", move || sync::jump_to_newest(state))])
            })}
        </div>
    }
    .into_any()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Line {
    Row(Seq),
    /// Stands for the routine steps that begin with this row.
    Run(Seq),
}

fn is_unfolded(state: State, run: &[Row]) -> bool {
    let (unfolded, spot) = (state.unfolded.read(), state.spot.get());
    run.iter().any(|row| unfolded.contains(&row.key()) || spot.is_some_and(|seq| row.holds(seq)))
}

fn lines_of(state: State, rows: &[Row]) -> Vec<Line> {
    let mut lines: Vec<_> = rows.iter().map(|row| Line::Row(row.key())).collect();
    for run in routine::runs(rows).into_iter().rev() {
        let end = if is_unfolded(state, &rows[run.clone()]) { run.start } else { run.end };
        lines.splice(run.start..end, [Line::Run(rows[run.start].key())]);
    }
    lines
}

fn run(rows: Memo<Vec<Row>>, key: Seq) -> AnyView {
    let state = use_state();
    let run = Memo::new(move |_| {
        let rows = rows.read();
        let own = routine::runs(&rows).into_iter().find(|run| rows[run.start].key() == key);
        own.map(|run| rows[run].to_vec()).unwrap_or_default()
    });
    let is_open = move || is_unfolded(state, &run.read());
    let flip = move |_| match is_open() {
        true => {
            state.unfolded.write().retain(|key| run.read().iter().all(|row| row.key() != *key));
            state.spot.set(None);
        }
        false => {
            state.following.set(false);
            state.unfolded.write().extend(run.read().iter().map(Row::key));
        }
    };
    view! {
        <div class="step-line routine">
            <button type="button" aria-expanded=move || is_open().to_string() on:click=flip>{move || routine::summary(&run.read())}</button>
        </div>
    }
    .into_any()
}

fn row(rows: Memo<Vec<Row>>, key: Seq) -> AnyView {
    // A row that has left the timeline keeps its last value until the list removes it.
    let row = Memo::new(move |last: Option<&Option<Row>>| {
        let rows = rows.read();
        let found = rows.binary_search_by_key(&key, Row::key).ok().map(|index| rows[index].clone());
        found.or_else(|| last.cloned().flatten())
    });
    let content = match row.read_untracked().as_ref().is_some_and(|row| row.step.is_call()) {
        true => step::step(row),
        false => live(move || maybe(row.read().as_ref().map(event::event))),
    };
    let spot = use_state().spot;
    let is_spot =
        move || spot.get().is_some_and(|seq| row.read().as_ref().is_some_and(|row| row.holds(seq)));
    view! { <div class="row" class:spot=is_spot id=row_id(key)>{content}</div> }.into_any()
}

fn row_id(key: Seq) -> String {
    format!("row-{key}")
}

/// Rewind and fork, for the step that holds `seq`, after any `more` that need checkpoints too.
fn history_buttons(seq: Seq, more: impl IntoIterator<Item = AnyView>) -> AnyView {
    let state = use_state();
    if state.view.read_untracked().as_ref().is_some_and(|view| view.info.ephemeral) {
        return ().into_any();
    }
    let fork = move || {
        state.attempt(async move {
            sync::open(state, call(ForkSession { session: state.session()?, seq }).await?);
            Ok(())
        });
    };
    let rewind = move || state.show(Dialog::Rewind(seq));
    group(
        "row-tools",
        [
            all(more),
            icon_button(Icon::Rewind, "Rewind to here", rewind),
            icon_button(Icon::Fork, "Fork from here", fork),
        ],
    )
}

fn follow(state: State) {
    if let Some(scroller) =
        browser::element(SCROLLER_ID).filter(|_| state.following.get_untracked())
    {
        scroller.set_scroll_top(scroller.scroll_height());
    }
}

#[derive(Clone, Copy)]
struct Pager {
    state: State,
    lines: Memo<Vec<Line>>,
    turning: RwSignal<bool>,
}

impl Pager {
    fn keys(self) -> Vec<Seq> {
        let key = |line: &Line| if let Line::Row(key) = line { Some(*key) } else { None };
        self.lines.read().iter().filter_map(key).collect()
    }

    fn show_earlier(self) {
        // The first row may be the tail of a step, which gets another key once its start is read.
        let anchor = self.keys().get(1).copied();
        let until = self.state.timeline.read().earlier();
        self.turn(until, anchor, Timeline::add_earlier);
    }

    fn show_later(self) {
        let later = self.state.timeline.read().later();
        match later {
            Some(_) => self.turn(later, self.keys().pop(), Timeline::add_later),
            None => sync::jump_to_newest(self.state),
        }
    }

    /// Adds a page, and keeps the row `anchor` where it is on screen.
    fn turn(self, until: Option<Seq>, anchor: Option<Seq>, add: fn(&mut Timeline, Page)) {
        let state = self.state;
        let anchor_top = move || Some(browser::element(&row_id(anchor?))?.offset_top());
        state.following.set(false);
        state.attempt_once(self.turning, async move {
            let session = state.session()?;
            let page = sync::read_page(&session, until).await?;
            // After a jump to the newest row, the page no longer joins on to what is shown.
            let is_wanted = state.is_current(&session) && !state.following.get_untracked();
            let Some(scroller) = browser::element(SCROLLER_ID).filter(|_| is_wanted) else {
                return Ok(());
            };
            let offset = anchor_top().map(|top| top - scroller.scroll_top());
            add(&mut state.timeline.write(), page);
            browser::next_frame().await;
            if let (Some(top), Some(offset)) = (anchor_top(), offset) {
                scroller.set_scroll_top(top - offset);
            }
            Ok(())
        });
    }
}
