//! The diff of each changed file in turn.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadDiff, Scope},
    changes::{FileDiff, FileVersion, HiddenDiff},
};
use pidesk_record::changes::ChangeStatus;

use super::{Dialog, Size, close_button, modal};
use crate::app::load::load_here;
use crate::app::panel::status_letter;
use crate::app::rich_text;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, code, empty, group, hint, maybe, quiet, span, warning};
use crate::text::{diff, format};

pub fn review(scope: Scope, paths: Vec<String>, index: usize) -> AnyView {
    let (index, total) = (RwSignal::new(index), paths.len());
    let diff =
        load_here(move |session| ReadDiff { session, scope, path: paths[index.get()].clone() });
    let step = move |by: usize| move || index.set((index.get() + by) % total);
    let place = view! { <span class="hint">{move || format!("File {} of {total}", index.get() + 1)}</span> }.into_any();
    let pager = (total > 1).then(|| {
        group(
            "actions start",
            [button("Previous", step(total - 1)), button("Next", step(1)), place],
        )
    });
    modal(Size::Large, "Review changes", [diff.show(file)], [maybe(pager), close_button("Close")])
}

fn file(file: FileDiff) -> AnyView {
    let state = use_state();
    let change = &file.change;
    let path = rich_text::absolute(&change.path);
    let open = (change.status != ChangeStatus::Deleted)
        .then(|| quiet("Open file", move || state.show(Dialog::Preview(path.clone()))));
    let counts =
        file.hidden.is_none().then(|| format!("+{} −{}", file.lines_added, file.lines_removed));
    let counts = span("figures", counts.unwrap_or_default());
    let content = match file.hidden {
        None if file.hunks.is_empty() => empty("No line differs."),
        None => group("fill", [rich_text::diff(&diff::unified(&file.hunks), &change.path)]),
        Some(HiddenDiff::Binary) if open.is_some() && rich_text::is_image(&change.path) => {
            rich_text::image(&change.path)
        }
        Some(HiddenDiff::Binary) => empty("This is a binary file."),
        Some(HiddenDiff::TooLarge) => empty("This file is too large to compare."),
        Some(HiddenDiff::NotCovered) => {
            empty("This file's content was not saved, so it can be neither shown nor applied.")
        }
    };
    all([
        group("file-row", [status_letter(change.status), code(&change.path), counts, maybe(open)]),
        hint(format!("{} → {}", version(file.before.as_ref()), version(file.after.as_ref()))),
        maybe(change.runs_by_itself.then(|| {
            warning("Once applied, this file can run by itself on your computer or in CI.")
        })),
        maybe(
            file.truncated.then(|| warning("This diff is cut short. Apply takes the whole file.")),
        ),
        content,
    ])
}

fn version(version: Option<&FileVersion>) -> String {
    match version {
        None => "no file".to_owned(),
        Some(FileVersion { link: true, .. }) => "symbolic link".to_owned(),
        Some(FileVersion { executable: true, bytes, .. }) => {
            format!("{}, executable", format::bytes(*bytes))
        }
        Some(FileVersion { bytes, .. }) => format::bytes(*bytes),
    }
}
