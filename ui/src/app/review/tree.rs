//! The changed files, with their counts and marks.

use std::{collections::HashSet, sync::Arc};

use leptos::prelude::*;
use pidesk_protocol::{citations::absolute, preview::FileRef};
use pidesk_record::changes::ChangeStatus;

use super::changes::{Changes, use_changes};
use super::parts::{file_tick, line_counts, status_of, tick_box};
use crate::app::actions;
use crate::app::icon::Icon;
use crate::app::long_list::{LongList, Slot};
use crate::app::state::Room;
use crate::app::widgets::{all, code, icon_button, live, maybe, span};
use crate::review::choice::{self, Tick};
use crate::review::tree::{self, TreeRow};
use crate::review::{File, key_of};
use crate::text::{format, visible};

const ROW_HEIGHT: f64 = 24.0;
const INDENT: usize = 12;

/// `current` is the id of the file that is being read.
pub fn tree(current: Signal<Option<u64>>) -> AnyView {
    let (changes, list) = (use_changes(), LongList::new());
    let closed = RwSignal::new(HashSet::new());
    let keys = StoredValue::new(Vec::new());
    let slots = move || {
        let (files, can_apply) = (changes.files.get(), changes.can_apply.get());
        let slot = |row| match row {
            TreeRow::File { index, depth } => {
                let file = files.shown[index].clone();
                let key =
                    key_of((file.key, depth, can_apply, file.change.apart.map(|it| it as u8)));
                Slot::new(key, file.id, ROW_HEIGHT, move || {
                    file_row(changes, &file, depth, current)
                })
            }
            TreeRow::Folder { path, name, depth, files: within } => {
                let inside: Arc<[_]> = files.shown[within].into();
                let key = key_of((
                    &path,
                    depth,
                    can_apply,
                    inside.iter().map(|it| it.key).collect::<Vec<_>>(),
                ));
                Slot::new(key, key_of(&path), ROW_HEIGHT, move || {
                    folder_row(changes, &path, &name, depth, inside.clone(), closed)
                })
            }
            TreeRow::Apart => {
                Slot::new(0, 0, ROW_HEIGHT, || span("hint apart", "Applied only if you tick them"))
            }
        };
        let slots: Vec<_> =
            tree::rows(&files.shown, &closed.read()).into_iter().map(slot).collect();
        keys.set_value(slots.iter().map(|slot| (slot.group, slot.key)).collect());
        slots
    };
    Effect::new(move || {
        let key = current
            .get()
            .and_then(|id| keys.read_value().iter().find(|it| it.0 == id).map(|it| it.1));
        key.into_iter().for_each(|key| list.reveal(key));
    });
    list.view("", "Changed files", Box::new(slots))
}

fn folder_row(
    changes: Changes,
    path: &str,
    name: &str,
    depth: usize,
    inside: Arc<[Arc<File>]>,
    closed: RwSignal<HashSet<String>>,
) -> AnyView {
    let tick = changes.can_apply.get_untracked().then(|| {
        let inside: Arc<[_]> =
            inside.iter().filter(|it| !choice::must_be_named(it)).cloned().collect();
        let files = inside.clone();
        let tick = move || Tick::of_all(files.iter().map(|file| changes.chosen.read().tick(file)));
        tick_box(
            format!("Apply {path}"),
            Memo::new(move |_| tick()),
            Box::new(move |on| changes.take(&inside, on)),
        )
    });
    let path = StoredValue::new(path.to_owned());
    let is_open = move || !closed.read().contains(&*path.read_value());
    let flip = move |_| {
        closed.update(|closed| {
            _ = closed.remove(&*path.read_value()) || closed.insert(path.get_value())
        });
    };
    view! {
        <div class="folder-row" style:padding-left=format!("{}px", depth * INDENT)>
            {maybe(tick)}
            <button type="button" class="quiet" aria-expanded=move || is_open().to_string() on:click=flip>{code(name)}</button>
        </div>
    }
    .into_any()
}

fn file_row(
    changes: Changes,
    file: &Arc<File>,
    depth: usize,
    current: Signal<Option<u64>>,
) -> AnyView {
    let (state, change, id) = (changes.state, &file.change, file.id);
    let tick = changes.can_apply.get_untracked().then(|| file_tick(changes, file));
    let save = (tick.is_none() && change.status != ChangeStatus::Deleted).then(|| {
        let file = FileRef::now(absolute(&change.path));
        icon_button(Icon::Save, format!("Save {} as…", change.path), move || {
            actions::save_as(state, file.clone())
        })
    });
    let name = if change.apart.is_some() { &change.path } else { format::file_name(&change.path) };
    let remarks = [
        change.apart.map(|reason| reason.label().to_owned()),
        change.moved_from.as_ref().map(|source| format!("moved from {}", visible::line(source))),
        change.runs_by_itself.then(|| "runs by itself".to_owned()),
        change.not_covered.map(|_| "not saved".to_owned()),
    ];
    let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let (marked, counted) = (file.clone(), file.clone());
    let mark = Memo::new(move |_| {
        let (marks, diff) = (changes.marks.read(), changes.counted(&marked));
        let has_new =
            || diff.iter().flat_map(|it| &it.hunks).any(|it| choice::is_new(&marks, &marked, it));
        if diff.as_ref().is_some_and(|it| !it.clashes.is_empty() || it.rival.is_some()) {
            Some(("badge bad", "conflict"))
        } else if choice::is_viewed(&marks, &marked) {
            Some(("viewed", "✓"))
        } else {
            has_new().then_some(("badge accent", "new"))
        }
    });
    let open = move |_| {
        state.wanted_file.set(Some(id));
        state.open(Room::Review);
    };
    let warns = change.runs_by_itself || change.not_covered.is_some();
    all([
        view! {
            <div class="file-row" class:current=move || current.get() == Some(id) style:padding-left=format!("{}px", depth * INDENT)>
                {maybe(tick)}
                <button type="button" class="quiet" title=visible::line(&change.path) on:click=open>
                    {status_of(change)}
                    {code(name)}
                    {live(move || maybe(mark.get().map(|(class, text)| span(class, text))))}
                    {line_counts(changes, &counted)}
                </button>
                {maybe(save)}
            </div>
        }
        .into_any(),
        maybe((!remarks.is_empty()).then(|| {
            let class = if warns { "file-remark warn" } else { "file-remark" };
            view! { <span class=class style:padding-left=format!("{}px", depth * INDENT)>{remarks}</span> }.into_any()
        })),
    ])
}
