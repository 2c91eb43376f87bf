//! Review: the changes as a tab of the side panel, and as a desk in the main area.

mod apply;
mod changes;
mod comments;
mod conflicts;
mod diff;
mod headings;
mod keys;
mod last_test;
mod parts;
mod reading;
mod tree;

use std::sync::Arc;

use leptos::prelude::*;
use pidesk_protocol::{review::Scope, session::Status};

pub use self::{
    apply::{apply, refresh},
    changes::provide,
    parts::change_list,
};
use self::{
    changes::{Changes, use_changes},
    reading::Reading,
};
use super::state::{Room, State, use_state};
use super::widgets::{
    all, button, choices, code, empty, group, live, maybe, quiet, span, spinner, switch, toggle,
    when,
};
use super::{browser, late, losses};
use crate::review::{File, choice::is_viewed};
use crate::text::format;

const NO_CHECKPOINTS: &str =
    "A temporary session keeps no checkpoints. Save what you need from Files.";
const LAYOUTS: [(bool, &str); 2] = [(false, "Unified"), (true, "Side by side")];

pub fn open(state: State, scope: Scope) {
    if state.view.read_untracked().as_ref().is_some_and(|view| view.info.ephemeral) {
        return state.complain(NO_CHECKPOINTS.to_owned());
    }
    state.scope.set(scope);
    state.open(Room::Review);
}

pub fn tab() -> AnyView {
    let (state, changes) = (use_state(), use_changes());
    if state.view.read_untracked().as_ref().is_some_and(|view| view.info.ephemeral) {
        return empty(NO_CHECKPOINTS);
    }
    let has_project = state.fact(|view| view.info.project.is_some());
    let has_files = move || !changes.files.read().shown.is_empty();
    let content = move || {
        all([
            group("tab-tools spread", [scopes(state), toggle("Ignored", changes.include_ignored)]),
            when(move || has_project.get(), apply::moved_on),
            group(
                "changes",
                [absence(changes), when(has_files, || late::view(late::changed_files()))],
            ),
        ])
    };
    when(move || !state.is_reviewing(), content)
}

/// What the tab has once there are changes.
pub fn list() -> AnyView {
    let (state, changes) = (use_state(), use_changes());
    let review = button("Review", move || state.open(Room::Review));
    let apply = when(move || changes.can_apply.get(), move || apply::apply_button(changes));
    view! { {tree::tree(Signal::stored(None))} <footer class="spread">{review} {apply}</footer> }
        .into_any()
}

/// Why no file is listed.
fn absence(changes: Changes) -> AnyView {
    let is_empty = move || changes.outline.is_ready() && changes.files.read().shown.is_empty();
    all([
        changes.outline.status(),
        when(is_empty, || empty("No changes. What Pi adds, edits or deletes is listed here.")),
    ])
}

/// A turn or a step is offered once it has been opened from the conversation.
fn scopes(state: State) -> AnyView {
    let mut scopes = vec![(Scope::Session, "Session"), (Scope::LastTurn, "Last turn")];
    match state.scope.get_untracked() {
        scope @ Scope::Turn(_) => scopes.push((scope, "This turn")),
        scope @ Scope::Step(_) => scopes.push((scope, "This step")),
        Scope::Session | Scope::LastTurn => {}
    }
    choices("Changes of", state.scope, &scopes)
}

pub fn desk() -> AnyView {
    let (state, changes) = (use_state(), use_changes());
    let reading = Reading::new(changes);
    let (stops, places) =
        (StoredValue::new(Vec::new()), Memo::new(move |_| comments::places(changes)));
    let slots = move || {
        let (slots, new_stops) = diff::slots(reading, &places.read());
        stops.set_value(new_stops);
        slots
    };
    let list = reading.list.view("review-diff", "Differences", Box::new(slots));
    keys::listen(reading, stops);
    go_to_wanted_file(reading);
    browser::focus_first(".review-diff");
    let has_project = state.fact(|view| view.info.project.is_some());
    let tools = [
        quiet("← Conversation", move || state.show_conversation()),
        scopes(state),
        toggle("Ignored", changes.include_ignored),
        choices("Layout", reading.is_split, &LAYOUTS),
    ];
    let applying = move || all([apply::branch_button(changes), apply::apply_button(changes)]);
    view! {
        <section class="room review" aria-label="Review">
            {group("room-tools", tools)}
            {losses::in_brief()}
            {last_test::last_test()}
            {when(move || has_project.get(), apply::moved_on)}
            <div class="review-body">
                {group("review-files", [totals(changes), group("changes", [absence(changes), tree::tree(current(reading))])])}
                <div class="review-reading">{place(reading)} {list}</div>
            </div>
            <footer>
                {status(state)}
                {comments::send_button(changes)}
                {when(move || changes.can_apply.get(), applying)}
            </footer>
        </section>
    }
    .into_any()
}

fn go_to_wanted_file(reading: Reading) {
    let (changes, state) = (reading.changes, reading.changes.state);
    Effect::new(move || {
        let Some(id) = state.wanted_file.get() else { return };
        state.wanted_file.update_untracked(|wanted| *wanted = None);
        if let Some(file) = changes.files.read_untracked().shown.iter().find(|file| file.id == id) {
            reading.fold(file, false);
            keys::go_to(reading, diff::heading_key(file), id);
        }
    });
}

/// The file that was gone to, which near the end cannot reach the top, or else the one at the top.
fn current(reading: Reading) -> Signal<Option<u64>> {
    let current = Memo::new(move |_| {
        let (top, cursor) = (reading.list.group.get(), reading.cursor.get());
        let files = reading.changes.files.read();
        let gone_to = files.shown.iter().find(|file| Some(diff::heading_key(file)) == cursor);
        let is_in_sight =
            |file: &&Arc<File>| reading.list.find(diff::heading_key(file)).is_some_and(|it| it.1);
        gone_to.filter(is_in_sight).map(|file| file.id).or(top)
    });
    current.into()
}

/// Names the file at the top, whose own heading may have scrolled away.
fn place(reading: Reading) -> AnyView {
    let path = Memo::new(move |_| {
        let (id, files) = (reading.list.group.get(), reading.changes.files.read());
        files.shown.iter().find(|file| Some(file.id) == id).map(|file| file.change.path.clone())
    });
    group("review-place", [live(move || maybe(path.read().as_deref().map(code)))])
}

fn totals(changes: Changes) -> AnyView {
    let viewed = live(move || {
        let (files, marks) = (changes.files.read(), changes.marks.read());
        let viewed = files.shown.iter().filter(|file| is_viewed(&marks, file)).count();
        span(
            "",
            format!(
                "{} of {} viewed",
                format::number(viewed as u64),
                format::number(files.shown.len() as u64)
            ),
        )
    });
    let lines = live(move || {
        let (files, counts) = (changes.files.read(), changes.counts.read());
        let all: Option<Vec<_>> = files.shown.iter().map(|file| counts.get(&file.key)).collect();
        let sum = all
            .iter()
            .flatten()
            .fold((0, 0), |sum, it| (sum.0 + it.lines_added, sum.1 + it.lines_removed));
        parts::counts_of(sum)
    });
    group("review-totals", [viewed, lines])
}

fn status(state: State) -> AnyView {
    let status = state.fact(|view| Some(view.status));
    let content = switch(move || match status.get() {
        Some(Status::Working) => spinner("Pi is working…"),
        Some(Status::Waiting) => {
            quiet("Pi is waiting for your decision", move || super::sync::jump_to_newest(state))
        }
        _ => span("hint", keys::HELP),
    });
    group("grow", [content])
}
