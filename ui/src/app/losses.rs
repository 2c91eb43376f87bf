//! Content of the person's that a step lost, wherever it is shown, and Restore.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ListLosses, Restore},
    losses::{Loss, are_set_aside, unrestored},
};
use pidesk_record::{changes::Capped, entry::Seq, loss::Lost};

use super::load::load_here;
use super::state::use_state;
use super::widgets::{all, bullets, button, group, hint, live, maybe, quiet, span};
use crate::text::{format, visible};

const SET_ASIDE: &str =
    "Work of yours is only in the sandbox's git, from which Apply takes nothing:";
const LISTED: usize = 12;
/// The gate card and review have room for this many, and no more.
const BRIEFLY: usize = 3;

/// Those of the open session, oldest first.
#[derive(Clone, Copy)]
struct Losses(Memo<Vec<Loss>>);

pub fn provide() {
    let state = use_state();
    let losses = load_here(move |session| {
        state.files_changed.track();
        ListLosses { session, after: 0 }
    });
    provide_context(Losses(Memo::new(move |_| losses.value().unwrap_or_default())));
}

pub fn use_losses() -> Memo<Vec<Loss>> {
    expect_context::<Losses>().0
}

fn of_step(step: Seq) -> Memo<Option<Loss>> {
    let losses = use_losses();
    Memo::new(move |_| losses.read().iter().find(|loss| loss.step == step).cloned())
}

pub fn badge(step: Seq) -> AnyView {
    let loss = of_step(step);
    live(move || {
        maybe(loss.get().map(|loss| match loss.unrestored.total {
            0 => span("badge", "loss settled"),
            _ if are_set_aside(&loss.unrestored) => span("badge warn", "set aside"),
            total => span("badge bad", format!("lost {}", format::count(total as usize, "file"))),
        }))
    })
}

/// In the row of the step.
pub fn in_step(step: Seq) -> AnyView {
    let loss = of_step(step);
    live(move || {
        maybe(loss.get().map(|loss| match loss.unrestored.is_empty() {
            true => {
                hint(format!("This step lost {}, since restored or applied.", names(&loss.files)))
            }
            false if are_set_aside(&loss.unrestored) => {
                callout(SET_ASIDE, &loss.unrestored, Some(step))
            }
            false => callout(
                "This step lost content of yours that is nowhere else in the sandbox:",
                &loss.unrestored,
                Some(step),
            ),
        }))
    })
}

/// All that is outstanding, for the end of a turn.
pub fn outstanding() -> AnyView {
    let losses = use_losses();
    live(move || {
        let files = unrestored(&*losses.read());
        maybe((!files.is_empty()).then(|| {
            let title = if are_set_aside(&files) {
                SET_ASIDE
            } else {
                "Content of yours was lost, and is not restored:"
            };
            callout(title, &files, None)
        }))
    })
}

/// A line for each of the newest steps, where there is little room.
pub fn in_brief() -> AnyView {
    let losses = use_losses();
    live(move || {
        let losses = losses.read();
        let standing: Vec<_> =
            losses.iter().rev().filter(|loss| !loss.unrestored.is_empty()).collect();
        let (newest, older) =
            standing.split_at(if standing.len() > BRIEFLY { BRIEFLY - 1 } else { standing.len() });
        let line = |files: &Capped<Lost>, step: Option<Seq>| {
            let label = if step.is_some() { "Restore" } else { "Restore all" };
            group(
                "callout bad spread loss",
                [
                    span(
                        "",
                        format!(
                            "{}: {}",
                            if are_set_aside(files) { "Set aside" } else { "Lost" },
                            names(files)
                        ),
                    ),
                    quiet(label, restoring(step)),
                ],
            )
        };
        let rest = (!older.is_empty()).then(|| line(&unrestored(older.iter().copied()), None));
        all(newest.iter().map(|loss| line(&loss.unrestored, Some(loss.step))).chain(rest))
    })
}

pub fn list(files: &Capped<Lost>) -> AnyView {
    let more = files.total.saturating_sub(LISTED as u64);
    let more = (more > 0).then(|| format!("and {} more", format::number(more)));
    bullets(files.items.iter().take(LISTED).map(ToString::to_string).chain(more))
}

pub fn restoring(step: Option<Seq>) -> impl Fn() {
    let state = use_state();
    move || state.send(|session| Restore { session, step, paths: Vec::new() })
}

fn callout(title: &str, files: &Capped<Lost>, step: Option<Seq>) -> AnyView {
    let restore = [
        button("Restore", restoring(step)),
        span("hint", "Only these files change. Later work is kept."),
    ];
    group("callout bad loss", [span("", title), list(files), group("actions", restore)])
}

fn names(files: &Capped<Lost>) -> String {
    let first = visible::line(files.items.first().map_or("", |file| &file.path));
    match files.total {
        ..=1 => first,
        total => format!("{first} and {} more", format::number(total - 1)),
    }
}
