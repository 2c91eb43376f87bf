//! What differs from the person's originals, and Apply.

use std::collections::BTreeSet;

use leptos::prelude::*;
use pidesk_protocol::api::{Apply, ListChanges, ProjectMovedOn, Refresh, Scope};
use pidesk_protocol::changes::{Capped, ChangeStatus, FileChange};

use crate::app::bridge::call;
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::load_here;
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, button, choices, code, empty, group, hint, icon_button, maybe, span, toggle, when,
};
use crate::app::{actions, rich_text, sync};
use crate::text::format;

/// Bounds the DOM after a step that touched a whole tree. Apply still takes every file.
const MAX_LISTED: usize = 500;
const SCOPES: [(Scope, &str); 2] = [(Scope::Session, "Session"), (Scope::LastTurn, "Last turn")];

pub fn changes() -> AnyView {
    let state = use_state();
    if state.view.read_untracked().as_ref().is_some_and(|view| view.info.ephemeral) {
        return empty("An ephemeral session keeps no checkpoints. Save what you need from Files.");
    }
    let (scope, include_ignored) = (RwSignal::new(Scope::Session), RwSignal::new(false));
    let unticked = RwSignal::new(BTreeSet::new());
    let changes = load_here(move |session| {
        state.files_changed.track();
        ListChanges { session, scope: scope.get(), include_ignored: include_ignored.get() }
    });
    let chosen = Memo::new(move |_| {
        let files = changes.value().map(|changes| changes.files).unwrap_or_default();
        files.into_iter().filter(|file| !unticked.read().contains(&file.path)).collect::<Vec<_>>()
    });
    let has_project = state.fact(|view| view.info.project.is_some());
    // Apply writes whole files, so it is offered only beside the diffs that show all it would write.
    let can_apply = Memo::new(move |_| has_project.get() && scope.get() == Scope::Session);
    let list = changes.show(move |changes| {
        if changes.files.is_empty() {
            return empty("No changes. What Pi adds, edits or deletes is listed here.");
        }
        let paths = StoredValue::new(
            changes.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>(),
        );
        let rows = changes.files.iter().take(MAX_LISTED).enumerate().map(|(index, file)| {
            let review = move || {
                state.show(Dialog::Review { scope: scope.get(), paths: paths.get_value(), index })
            };
            row(file, can_apply.get().then_some(unticked), Box::new(review))
        });
        let unlisted = changes.files.len().saturating_sub(MAX_LISTED);
        all([
            all(rows),
            maybe(
                (unlisted > 0)
                    .then(|| empty(format!("and {}", format::count(unlisted, "other file")))),
            ),
        ])
    });
    all([
        group(
            "tab-tools spread",
            [choices("Changes of", scope, &SCOPES), toggle("Ignored", include_ignored)],
        ),
        when(move || has_project.get(), moved_on),
        group("tab-list changes", [list]),
        when(move || can_apply.get(), move || apply_bar(chosen)),
    ])
}

/// `unticked` is absent where nothing can be applied; the file can be saved instead.
fn row(
    file: &FileChange,
    unticked: Option<RwSignal<BTreeSet<String>>>,
    review: Box<dyn Fn()>,
) -> AnyView {
    let state = use_state();
    let path = file.path.clone();
    let save = (unticked.is_none() && file.status != ChangeStatus::Deleted).then(|| {
        let path = rich_text::absolute(&path);
        icon_button(Icon::Save, format!("Save {} as…", file.path), move || {
            actions::save_as(state, path.clone())
        })
    });
    let tick = unticked.map(|unticked| {
        let ticked = !unticked.read_untracked().contains(&path);
        let change = move |event| {
            match event_target_checked(&event) {
                true => unticked.write().remove(&path),
                false => unticked.write().insert(path.clone()),
            };
        };
        view! { <input type="checkbox" aria-label=format!("Apply {}", file.path) prop:checked=ticked on:change=change /> }.into_any()
    });
    view! {
        <div class="file-row">
            {maybe(tick)}
            <button type="button" class="quiet" on:click=move |_| review()>{label(file)}</button>
            {maybe(save)}
        </div>
    }
    .into_any()
}

fn label(file: &FileChange) -> AnyView {
    all([
        status_letter(file.status),
        code(&file.path),
        maybe(file.runs_by_itself.then(|| span("badge warn", "runs by itself"))),
        maybe(file.not_covered.map(|_| span("badge bad", "not saved"))),
    ])
}

pub fn status_letter(status: ChangeStatus) -> AnyView {
    let (class, letter, word) = match status {
        ChangeStatus::Added => ("letter good", "A", "added"),
        ChangeStatus::Modified => ("letter warn", "M", "modified"),
        ChangeStatus::Deleted => ("letter bad", "D", "deleted"),
    };
    view! { <span class=class role="img" aria-label=word title=word>{letter}</span> }.into_any()
}

pub fn change_list(changes: &Capped<FileChange>) -> AnyView {
    let omitted = changes.omitted() as usize;
    let more = (omitted > 0).then(|| hint(format!("and {}", format::count(omitted, "other file"))));
    group(
        "change-list",
        changes.items.iter().map(|file| group("file-row", [label(file)])).chain(more),
    )
}

pub fn refresh(state: State) {
    sync::jump_to_newest(state);
    state.send(|session| Refresh { session });
}

fn moved_on() -> AnyView {
    let state = use_state();
    let busy = state.busy();
    // The project is edited in other programs, so coming back to the window is the time to look.
    let listener = window_event_listener(leptos::ev::focus, move |_| state.files_changed.notify());
    on_cleanup(move || listener.remove());
    let moved = load_here(move |session| {
        if !busy.get() {
            state.files_changed.track();
        }
        ProjectMovedOn { session }
    });
    when(
        move || moved.value() == Some(true),
        move || {
            group(
                "callout warn spread",
                [
                    span("", "Your project has changed since it was copied."),
                    button("Refresh", move || refresh(state)),
                ],
            )
        },
    )
}

fn apply_bar(chosen: Memo<Vec<FileChange>>) -> AnyView {
    let state = use_state();
    let (applying, busy) = (RwSignal::new(false), state.busy());
    let apply = move |_| {
        // Always by name: with no paths, Apply would also take changes that were never listed here.
        let paths: Vec<_> = chosen.get().into_iter().map(|file| file.path).collect();
        sync::jump_to_newest(state);
        state.attempt_once(applying, async move {
            call(Apply { session: state.session()?, paths }).await.map(drop)
        });
    };
    let label = move || match chosen.read().len() {
        0 => "Apply".to_owned(),
        count => format!("Apply {}", format::count(count, "file")),
    };
    let project = state.fact(|view| view.info.project.clone().unwrap_or_default());
    view! {
        <footer class="spread">
            <span class="hint" title=project>{move || format!("to {}", format::file_name(&project.read()))}</span>
            <button type="button" class="primary" disabled=move || chosen.read().is_empty() || applying.get() || busy.get() on:click=apply>
                {label}
            </button>
        </footer>
    }
    .into_any()
}
