//! The one scrolling diff: every file's blocks, in the order of the tree.

use std::{collections::HashMap, sync::Arc};

use leptos::ev::MouseEvent;
use leptos::prelude::*;
use leptos::web_sys::Element;
use pidesk_protocol::review::{DiffLine, FileDiff, Stretch};
use pidesk_record::review::LinePlace;

use super::keys::Stop;
use super::reading::Reading;
use super::{comments, conflicts, headings};
use crate::app::long_list::Slot;
use crate::app::widgets::{group, maybe, problem, quiet, spinner};
use crate::review::blocks::{self, Block, Row, number_of};
use crate::review::choice::{self, Tick};
use crate::review::{File, key_of};
use crate::text::{self, format, highlight};

/// In pixels, as `review.css` has them.
const LINE: f64 = 19.0;
const BAR: f64 = 28.0;
const FILE_HEADING: f64 = 46.0;
const COMMENT: f64 = 70.0;
const CONTEXT_STEP: u64 = 20;

/// The key of a file's first slot.
pub fn heading_key(file: &File) -> u64 {
    key_of((file.key, "heading"))
}

/// Also gives the slots at which the keys stop, by their indexes.
pub fn slots(reading: Reading, places: &[LinePlace]) -> (Vec<Slot>, Vec<Stop>) {
    let files = reading.changes.files.get();
    let mut listed = Listed { reading, slots: Vec::new(), stops: Vec::new() };
    let mut places_in = HashMap::<_, Vec<_>>::new();
    places.iter().for_each(|place| places_in.entry(&*place.path).or_default().push(place));
    let own: Vec<_> = files
        .shown
        .iter()
        .map(|it| places_in.remove(&*it.change.path).unwrap_or_default())
        .collect();
    for place in places.iter().filter(|place| places_in.contains_key(&*place.path)) {
        listed.comment(0, place);
    }
    for (file, places) in files.shown.iter().zip(own) {
        listed.file(file, &places);
    }
    (listed.slots, listed.stops)
}

struct Listed {
    reading: Reading,
    slots: Vec<Slot>,
    stops: Vec<Stop>,
}

impl Listed {
    fn file(&mut self, file: &Arc<File>, places: &[&LinePlace]) {
        let (reading, key, own) = (self.reading, heading_key(file), file.clone());
        self.stops.push(Stop { slot: self.slots.len(), key, file: file.clone(), hunk: None });
        self.slots.push(Slot::new(key, file.id, FILE_HEADING, move || {
            headings::file(reading, &own, key)
        }));
        if reading.is_folded(file) {
            return;
        }
        let (own, key) = (file.clone(), |part: &str| key_of((file.key, part)));
        match reading.diffs.read().get(&file.key).cloned() {
            Some(Ok(diff)) => self.diff(file, &diff, places),
            Some(Err(cause)) => {
                self.slots.push(Slot::new(key("failure"), file.id, BAR, move || {
                    group("file-notes", [problem(cause.clone())])
                }))
            }
            None => {
                let counted = untrack(|| reading.changes.counted(file));
                let height = counted
                    .map_or(20, |it| it.lines_added + it.lines_removed + 8 * it.hunks.len() as u64);
                let height = LINE * height.clamp(4, 400) as f64;
                self.slots.push(Slot::new(key("waiting"), file.id, height, move || {
                    reading.want(&own);
                    view! { <div class="file-notes" style:height=format!("{height}px")>{spinner("Reading…")}</div> }.into_any()
                }));
            }
        }
    }

    fn diff(&mut self, file: &Arc<File>, diff: &Arc<FileDiff>, places: &[&LinePlace]) {
        let reading = self.reading;
        let both = || (file.clone(), diff.clone());
        let (own, its_diff) = both();
        let notes = move || headings::notes(&own, &its_diff);
        self.slots.push(Slot::new(key_of((file.key, "notes")), file.id, 1.0, notes));
        for (at, clash) in diff.clashes.iter().enumerate() {
            let (own, its_diff) = both();
            let draw = move || conflicts::clash(&own, &its_diff.clashes[at]);
            self.slots.push(Slot::new(key_of((file.key, &clash.id)), file.id, 2.0 * COMMENT, draw));
        }
        let is_split = reading.is_split.get() || diff.rival.is_some();
        // One side of a new or deleted file would be blank.
        let is_split = is_split && diff.before.is_some() && diff.after.is_some();
        let opened = reading.opened.read().get(&file.key).cloned().unwrap_or_default();
        // Its markers would only repeat the conflicts, less clearly.
        let shown = if diff.clashes.is_empty() { diff } else { &FileDiff::default() };
        for block in blocks::of(shown, &opened, places, is_split) {
            let (own, its_diff) = both();
            let slot = match block {
                Block::Comment(at) => {
                    self.comment(file.id, places[at]);
                    continue;
                }
                Block::Gap { gap, hidden, is_first, is_last } => {
                    let key = key_of((file.key, "gap", hidden.skip, hidden.count));
                    Slot::new(key, file.id, BAR, move || {
                        self::gap(reading, &own, gap, hidden, [!is_first, !is_last])
                    })
                }
                Block::Hunk(at) => {
                    let key = key_of((file.key, "hunk", at));
                    let hunk = Some((diff.clone(), at));
                    self.stops.push(Stop { slot: self.slots.len(), key, file: file.clone(), hunk });
                    Slot::new(key, file.id, BAR, move || {
                        headings::hunk(reading, &own, &its_diff, at, key)
                    })
                }
                Block::Lines { hunk, lines, rows } => {
                    let first = rows[0].map(|at| Some(number_of(&lines[at?])));
                    let key = key_of((file.key, is_split, first, rows.len()));
                    let hunk = hunk.map(|at| (its_diff, at));
                    Slot::new(key, file.id, LINE * rows.len() as f64, move || {
                        self::lines(reading, &own, hunk.clone(), &lines, &rows, is_split)
                    })
                }
            };
            self.slots.push(slot);
        }
    }

    fn comment(&mut self, group: u64, place: &LinePlace) {
        let (changes, place) = (self.reading.changes, place.clone());
        self.slots.push(Slot::new(key_of(&place), group, COMMENT, move || {
            comments::comment(changes, &place)
        }));
    }
}

/// `ends` says whether there are lines to go on from, above the gap and below it.
fn gap(
    reading: Reading,
    file: &Arc<File>,
    gap: usize,
    hidden: Stretch,
    ends: [bool; 2],
) -> AnyView {
    let busy = RwSignal::new(false);
    let open = |label: String, lines, at_start| {
        let file = file.clone();
        quiet(label, move || reading.open_context(file.clone(), gap, lines, at_start, busy))
    };
    let some = |at_start: bool| {
        let (arrow, skip) =
            if at_start { ('↓', hidden.skip) } else { ('↑', hidden.end() - CONTEXT_STEP) };
        open(
            format!("{arrow} {CONTEXT_STEP} more"),
            Stretch { skip, count: CONTEXT_STEP },
            at_start,
        )
    };
    let is_long = hidden.count > 2 * CONTEXT_STEP;
    let whole = open(
        format!("Show {}", format::count(hidden.count as usize, "unchanged line")),
        hidden,
        true,
    );
    group(
        "gap",
        [
            whole,
            maybe((is_long && ends[0]).then(|| some(true))),
            maybe((is_long && ends[1]).then(|| some(false))),
        ],
    )
}

fn lines(
    reading: Reading,
    file: &Arc<File>,
    hunk: Option<(Arc<FileDiff>, usize)>,
    lines: &Arc<[DiffLine]>,
    rows: &[Row],
    is_split: bool,
) -> AnyView {
    let changes = reading.changes;
    let html = text::lines::html(lines, rows, highlight::language_of(&file.change.path), is_split);
    let (own, lines, commented) = (file.clone(), lines.clone(), file.clone());
    let is_left = move || {
        let is_left = |(diff, at): &(Arc<FileDiff>, usize)| {
            choice::is_left(&changes.marks.read(), &own, &diff.hunks[*at])
        };
        changes.can_apply.get()
            && !choice::must_be_named(&own)
            && (changes.chosen.read().tick(&own) == Tick::Left
                || hunk.as_ref().is_some_and(is_left))
    };
    let pressed = move |event: MouseEvent| {
        let target = event_target::<Element>(&event);
        let cell = target.closest("i, button").ok().flatten().and_then(|it| it.parent_element());
        let button = cell.and_then(|cell| cell.query_selector("[data-line]").ok()?);
        let at = button.and_then(|it| it.get_attribute("data-line")?.parse::<usize>().ok());
        if let Some(line) = at.and_then(|at| lines.get(at)) {
            comments::begin(changes, &commented, line);
        }
    };
    view! { <div class="lines" class:split=is_split class:left=is_left inner_html=html on:click=pressed></div> }.into_any()
}
