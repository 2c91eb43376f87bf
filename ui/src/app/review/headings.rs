//! The bars above a file and above a hunk, and what there is to say about a file.

use std::sync::Arc;

use leptos::prelude::*;
use pidesk_protocol::{
    api::DescribeStep,
    changes::Revision,
    review::{FileDiff, FileVersion, HiddenDiff},
};
use pidesk_protocol::{citations::absolute, documents::DocumentKind, preview::FileRef};
use pidesk_record::{changes::ChangeStatus, entry::Seq};

use super::conflicts;
use super::parts::{file_tick, line_counts, revise_button, status_of, tick_box};
use super::reading::Reading;

use crate::app::icon::Icon;
use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, checkbox, code, group, hint, icon_button, live, maybe, span, warning, when,
};
use crate::app::{rich_text, sync};
use crate::review::File;
use crate::review::choice::{self, Tick};
use crate::text::{format, visible};

const STEPS_NAMED: usize = 2;

pub fn file(reading: Reading, file: &Arc<File>, key: u64) -> AnyView {
    let (changes, change) = (reading.changes, &file.change);
    let own = StoredValue::new(file.clone());
    let is_folded = move || reading.is_folded(&own.read_value());
    let is_viewed =
        Signal::derive(move || choice::is_viewed(&changes.marks.read(), &own.read_value()));
    let viewed = checkbox("Viewed".into_any(), is_viewed, move |on| {
        reading.set_viewed(&own.read_value(), on)
    });
    let path = absolute(&change.path);
    let open = (change.status != ChangeStatus::Deleted).then(|| {
        icon_button(Icon::File, format!("Open {}", change.path), move || {
            changes.state.open_file(FileRef::now(&path))
        })
    });
    let discard = changes.files.read_untracked().are_pending().then(|| {
        let revision = Revision::Discard { paths: vec![change.path.clone()], hunks: Vec::new() };
        revise_button("quiet", "Discard", format!("Discard {}", change.path), revision)
    });
    let name = match &change.moved_from {
        Some(source) => format!("{source} → {}", change.path),
        None => change.path.clone(),
    };
    view! {
        <div class="file-heading" class:cursor=move || reading.cursor.get() == Some(key) tabindex="-1">
            {when(move || changes.can_apply.get(), move || file_tick(changes, &own.read_value()))}
            <button type="button" class="quiet name" aria-expanded=move || (!is_folded()).to_string()
                on:click=move |_| reading.fold(&own.read_value(), !is_folded())>
                {status_of(change)} {code(&name)} {line_counts(changes, file)}
            </button>
            {maybe(open)} {maybe(discard)} {viewed}
        </div>
    }
    .into_any()
}

pub fn hunk(
    reading: Reading,
    file: &Arc<File>,
    diff: &Arc<FileDiff>,
    at: usize,
    key: u64,
) -> AnyView {
    let (changes, hunk) = (reading.changes, &diff.hunks[at]);
    let own = StoredValue::new((file.clone(), diff.clone()));
    let which = format!("hunk {} of {}", at + 1, file.change.path);
    let tick = (diff.is_divisible && changes.can_apply.get_untracked()).then(|| {
        let tick = Memo::new(move |_| {
            let (file, diff) = &*own.read_value();
            let is_left = choice::is_left(&changes.marks.read(), file, &diff.hunks[at]);
            if is_left || changes.chosen.read().tick(file) == Tick::Left {
                Tick::Left
            } else {
                Tick::Taken
            }
        });
        let flip = move |_| own.with_value(|(file, diff)| changes.flip_hunk(file, diff, at));
        let left = when(move || tick.get() == Tick::Left, || span("badge", "left out"));
        (tick_box(format!("Apply {which}"), tick, Box::new(flip)), left)
    });
    let (tick, left) = tick.unzip();
    let discard = diff.is_divisible.then(|| {
        let revision = Revision::Discard { paths: Vec::new(), hunks: vec![hunk.id.clone()] };
        revise_button("quiet", "Discard", format!("Discard {which}"), revision)
    });
    let is_pending = changes.files.read_untracked().are_pending();
    let is_new = move || {
        is_pending
            && own.with_value(|(file, diff)| {
                choice::is_new(&changes.marks.read(), file, &diff.hunks[at])
            })
    };
    let lines = if hunk.new.count > 0 { hunk.new } else { hunk.old };
    let place = match lines.count {
        _ if diff.read_as.is_some() => format!("Change {} of {}", at + 1, diff.hunks.len()),
        1 => format!("Line {}", lines.end()),
        _ => format!("Lines {}–{}", lines.skip + 1, lines.end()),
    };
    view! {
        <div class="hunk-heading" class:cursor=move || reading.cursor.get() == Some(key) tabindex="-1">
            {maybe(tick)}
            {span("place", place)}
            {maybe(left)}
            {when(is_new, || span("badge accent", "new"))}
            {maybe(hunk.lines.is_empty().then(|| span("badge warn", "not shown")))}
            {steps(&hunk.steps)}
            {maybe(discard)}
        </div>
    }
    .into_any()
}

/// Newest first. Each leads to its row in the conversation.
fn steps(steps: &[Seq]) -> AnyView {
    let more = steps.len().checked_sub(STEPS_NAMED).filter(|count| *count > 0);
    let more = more.map(|count| span("hint", format!("and {count} earlier")));
    group("steps", steps.iter().take(STEPS_NAMED).map(|seq| step_link(*seq)).chain(more))
}

fn step_link(seq: Seq) -> AnyView {
    let state = use_state();
    let call = load_here(move |session| DescribeStep { session, seq });
    let name = live(move || code(&call.value().unwrap_or_else(|| "step".to_owned())));
    view! {
        <button type="button" class="quiet" title="Go to the step that wrote this" aria-label=format!("Go to step {seq}")
            on:click=move |_| sync::reveal(state, seq)>{Icon::Step.view()} {name}</button>
    }
    .into_any()
}

pub fn notes(file: &Arc<File>, diff: &FileDiff) -> AnyView {
    let change = &file.change;
    let (before, after) = (diff.before.as_ref(), diff.after.as_ref());
    let pictures = [before, after].iter().flatten().any(|it| it.picture.is_some());
    let kind = |version: &FileVersion| (version.link, version.executable);
    let kinds_differ =
        after.is_some_and(|after| before.map(kind).unwrap_or_default() != kind(after));
    let unshown = match diff.hidden {
        _ if pictures => None,
        None if diff.hunks.is_empty() && change.moved_from.is_some() => {
            Some("Moved, with no line changed.")
        }
        None if diff.read_as.is_some() && diff.hunks.is_empty() => {
            Some("Its text and values are the same. Its layout, charts or pictures may differ.")
        }
        None if diff.read_as == Some(DocumentKind::Workbook) => Some(
            "Changed cells: each as displayed, then its exact value and formula. Charts and styles are not compared.",
        ),
        None if diff.read_as.is_some() => {
            Some("Changed text. Layout and pictures are not compared.")
        }
        None => diff.hunks.is_empty().then_some("No line differs."),
        Some(HiddenDiff::Binary) => Some("This is a binary file."),
        Some(HiddenDiff::TooLarge) => Some("This file is too large to compare."),
        Some(HiddenDiff::NotCovered) => {
            Some("This file's content was not saved, so it cannot be shown.")
        }
    };
    let sizes = (kinds_differ || (diff.hidden.is_some() && !pictures))
        .then(|| format!("{} → {}", describe(before), describe(after)));
    let facts =
        [unshown.map(str::to_owned), sizes].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let titles = if diff.rival.is_some() { ["Yours", "Pi's"] } else { ["Before", "After"] };
    let notes = [
        change.runs_by_itself.then(|| {
            warning("Once applied, this file can run by itself on your computer or in CI.")
        }),
        change
            .apart
            .filter(|_| diff.rival.is_none())
            .map(|reason| warning(format!("Applied only if you tick it: {reason}."))),
        diff.truncated
            .then(|| warning("This diff is cut short. Apply also takes what is not shown.")),
        diff.rival.as_ref().map(|rival| conflicts::kept_version(file, rival)),
        (!diff.clashes.is_empty()).then(|| {
            hint(format!(
                "{} to settle. The file's other changes are shown after that.",
                format::count(diff.clashes.len(), "conflict")
            ))
        }),
        (!facts.is_empty()).then(|| hint(facts)),
        pictures.then(|| {
            group(
                "pictures",
                [picture(titles[0], before, &change.path), picture(titles[1], after, &change.path)],
            )
        }),
        ((diff.hunks.is_empty() || diff.read_as.is_some()) && !diff.steps.is_empty())
            .then(|| steps(&diff.steps)),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    // A slot needs a height to be measured.
    if notes.is_empty() { group("no-notes", []) } else { group("file-notes", [all(notes)]) }
}

fn picture(title: &str, version: Option<&FileVersion>, path: &str) -> AnyView {
    let Some((version, picture)) = version.and_then(|it| Some((it, it.picture.as_ref()?))) else {
        return view! { <figure><figcaption>{format!("{title}: {}", describe(version))}</figcaption></figure> }.into_any();
    };
    let (source, alt) = (
        rich_text::data_url(&picture.mime_type, &picture.base64),
        format!("{title}: {}", visible::line(path)),
    );
    view! {
        <figure>
            <figcaption>{format!("{title}: {}", format::bytes(version.bytes))}</figcaption>
            <img class="picture" src=source alt=alt />
        </figure>
    }
    .into_any()
}

fn describe(version: Option<&FileVersion>) -> String {
    match version {
        None => "no file".to_owned(),
        Some(FileVersion { link: true, .. }) => "symbolic link".to_owned(),
        Some(FileVersion { executable: true, bytes, .. }) => {
            format!("{}, executable", format::bytes(*bytes))
        }
        Some(FileVersion { bytes, .. }) => format::bytes(*bytes),
    }
}
