//! What differs from the person's originals, and Apply.

use std::collections::BTreeMap;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Apply, CompareProject, ListChanges, ProjectState, Refresh, Relocate, Scope},
    changes::ApplyChoice,
    window::Picker,
};
use pidesk_record::{
    changes::{Capped, ChangeStatus, FileChange},
    entry::Seq,
};

use crate::app::bridge::{call, pick};
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::load_here;
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, button, choices, code, empty, group, hint, icon_button, live, maybe, quiet, span, toggle,
    when,
};
use crate::app::{actions, rich_text, sync};
use crate::text::{format, visible};

/// Bounds the DOM after a step that touched a whole tree. Apply still takes every file.
const LISTED_AT_ONCE: usize = 500;
const SCOPES: [(Scope, &str); 2] = [(Scope::Session, "Session"), (Scope::LastTurn, "Last turn")];

/// What the person has ticked or unticked.
#[derive(Clone, Copy)]
struct Ticks {
    set: RwSignal<BTreeMap<TickKey, bool>>,
    /// The one on show.
    checkpoint: Seq,
}

/// Files that go together share one. For a file that is apart it holds for one checkpoint alone,
/// or it would pass content that nobody has seen.
type TickKey = (String, Option<Seq>);

impl Ticks {
    fn key(self, file: &FileChange) -> TickKey {
        (file.group.as_ref().unwrap_or(&file.path).clone(), file.apart.map(|_| self.checkpoint))
    }

    fn has(self, file: &FileChange) -> bool {
        let unless_set = file.apart.is_none() && !file.ignored;
        self.set.read().get(&self.key(file)).copied().unwrap_or(unless_set)
    }
}

pub fn changes() -> AnyView {
    let state = use_state();
    if state.view.read_untracked().as_ref().is_some_and(|view| view.info.ephemeral) {
        return empty("An ephemeral session keeps no checkpoints. Save what you need from Files.");
    }
    let (scope, include_ignored) = (RwSignal::new(Scope::Session), RwSignal::new(false));
    let (set, listed) = (RwSignal::default(), RwSignal::new(LISTED_AT_ONCE));
    let changes = load_here(move |session| {
        state.files_changed.track();
        ListChanges { session, scope: scope.get(), include_ignored: include_ignored.get() }
    });
    let chosen = Memo::new(move |_| {
        let Some(changes) = changes.value() else { return ApplyChoice::default() };
        let ticks = Ticks { set, checkpoint: changes.checkpoint };
        let paths = changes.files.into_iter().filter(|file| ticks.has(file)).map(|file| file.path);
        ApplyChoice {
            paths: paths.collect(),
            checkpoint: Some(changes.checkpoint),
            ..ApplyChoice::default()
        }
    });
    let has_project = state.fact(|view| view.info.project.is_some());
    // Apply writes whole files, so it is offered only beside the diffs that show all it would write.
    let can_apply = Memo::new(move |_| has_project.get() && scope.get() == Scope::Session);
    let list = changes.show(move |changes| {
        if changes.files.is_empty() {
            return empty("No changes. What Pi adds, edits or deletes is listed here.");
        }
        let ticks = Ticks { set, checkpoint: changes.checkpoint };
        let mut files = changes.files;
        files.sort_by_key(|file| file.apart.is_some());
        let paths =
            StoredValue::new(files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        let rows = |start: usize, files: &[FileChange]| {
            let rows = (start..).zip(files).take(listed.get()).map(|(index, file)| {
                let review = move || {
                    state.show(Dialog::Review {
                        scope: scope.get(),
                        paths: paths.get_value(),
                        index,
                    })
                };
                row(file, can_apply.get().then_some(ticks), Box::new(review))
            });
            let unlisted = files.len().saturating_sub(listed.get());
            let more = (unlisted > 0).then(|| {
                quiet(format!("and {}…", format::count(unlisted, "other file")), move || {
                    *listed.write() += LISTED_AT_ONCE
                })
            });
            all([all(rows), maybe(more)])
        };
        let (ordinary, apart) = files.split_at(files.partition_point(|file| file.apart.is_none()));
        let heading =
            (!apart.is_empty()).then(|| span("hint apart", "Applied only if you tick them"));
        all([rows(0, ordinary), maybe(heading), rows(ordinary.len(), apart)])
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

/// `ticks` is absent where nothing can be applied; the file can be saved instead.
fn row(file: &FileChange, ticks: Option<Ticks>, review: Box<dyn Fn()>) -> AnyView {
    let state = use_state();
    let save = (ticks.is_none() && file.status != ChangeStatus::Deleted).then(|| {
        let path = rich_text::absolute(&file.path);
        icon_button(Icon::Save, format!("Save {} as…", file.path), move || {
            actions::save_as(state, path.clone())
        })
    });
    let tick = ticks.map(|ticks| {
        let (key, listed) = (ticks.key(file), file.clone());
        let ticked = move || ticks.has(&listed);
        let change = move |event| _ = ticks.set.write().insert(key.clone(), event_target_checked(&event));
        view! { <input type="checkbox" aria-label=format!("Apply {}", file.path) prop:checked=ticked on:change=change /> }.into_any()
    });
    let remark = file.apart.map(|reason| reason.label().to_owned());
    let remark =
        remark.or_else(|| Some(format!("moved from {}", visible::line(file.moved_from.as_ref()?))));
    view! {
        <div class="file-row">
            {maybe(tick)}
            <button type="button" class="quiet" on:click=move |_| review()>{label(file)}</button>
            {maybe(save)}
        </div>
        {maybe(remark.map(|remark| span("hint file-remark", remark)))}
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
        CompareProject { session }
    });
    let locate = move || {
        state.attempt(async move {
            if let Some(folder) = pick("Locate the project", Picker::Folder).await?.pop() {
                call(Relocate { session: state.session()?, folder: folder.into() }).await?;
                state.files_changed.notify();
            }
            Ok(())
        })
    };
    let callout = |text: &str, button| group("callout warn spread", [span("", text), button]);
    live(move || match moved.value() {
        Some(ProjectState::MovedOn) => callout(
            "Your project has changed since it was copied.",
            button("Refresh", move || refresh(state)),
        ),
        Some(ProjectState::Elsewhere) => {
            callout("Your project is no longer where it was.", button("Locate…", locate))
        }
        Some(ProjectState::Unchanged) | None => ().into_any(),
    })
}

fn apply_bar(chosen: Memo<ApplyChoice>) -> AnyView {
    let state = use_state();
    let (applying, busy) = (RwSignal::new(false), state.busy());
    let apply = move |_| {
        // Always by name: with no paths, Apply would also take changes that were never listed here.
        let choice = chosen.get();
        sync::jump_to_newest(state);
        state.attempt_once(applying, async move {
            call(Apply { session: state.session()?, choice }).await.map(drop)
        });
    };
    let label = move || match chosen.read().paths.len() {
        0 => "Apply".to_owned(),
        count => format!("Apply {}", format::count(count, "file")),
    };
    let project = state.fact(|view| view.info.project.clone().unwrap_or_default());
    view! {
        <footer class="spread">
            <span class="hint" title=project>{move || format!("to {}", format::file_name(&project.read()))}</span>
            <button type="button" class="primary" disabled=move || chosen.read().paths.is_empty() || applying.get() || busy.get() on:click=apply>
                {label}
            </button>
        </footer>
    }
    .into_any()
}
