//! The keyboard's path through files and hunks.

use std::sync::Arc;

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::web_sys::Element;
use pidesk_protocol::review::{DiffLineKind, FileDiff};

use super::comments;
use super::reading::Reading;
use crate::app::{browser, state::Room};
use crate::review::File;
use crate::review::choice::{self, Tick};

pub const HELP: &str = "J K hunks · N P files · X take or leave · V viewed · C comment";

/// A file's heading, or one of its hunks.
#[derive(Clone)]
pub struct Stop {
    pub slot: usize,
    pub key: u64,
    pub file: Arc<File>,
    pub hunk: Option<(Arc<FileDiff>, usize)>,
}

/// On the whole window, since whatever had the focus may have scrolled out of the page.
pub fn listen(reading: Reading, stops: StoredValue<Vec<Stop>>) {
    let listener = window_event_listener(leptos::ev::keydown, move |event| {
        if is_for_review(reading, &event)
            && press(reading, &stops.get_value(), &event.key().to_lowercase()).is_some()
        {
            event.prevent_default();
        }
    });
    on_cleanup(move || listener.remove());
}

fn is_for_review(reading: Reading, event: &KeyboardEvent) -> bool {
    let is_typing = event_target::<Element>(event).matches("textarea, input:not([type=checkbox])");
    !(event.ctrl_key() || event.meta_key() || event.alt_key() || is_typing.unwrap_or(false))
        && reading.changes.state.dialog.read_untracked().is_none()
        && untrack(|| reading.changes.state.room()) == Some(Room::Review)
}

fn press(reading: Reading, stops: &[Stop], key: &str) -> Option<()> {
    let changes = reading.changes;
    if key == "escape" {
        changes.state.show_conversation();
        return Some(());
    }
    // After scrolling away from the cursor, the keys go on from what is in sight.
    let cursor =
        reading.cursor.get_untracked().and_then(|key| reading.list.find(key)).filter(|it| it.1);
    let slot = cursor.map_or_else(|| reading.list.first_in_sight(), |it| it.0);
    let at = stops.partition_point(|stop| stop.slot <= slot).saturating_sub(1);
    let Stop { file, hunk, .. } = stops.get(at)?;
    let (before, after) = (&stops[..at + usize::from(stops[at].slot < slot)], &stops[at + 1..]);
    let is_file = |stop: &&Stop| stop.hunk.is_none();
    match (key, hunk) {
        ("j", _) => go(reading, after.first()?),
        ("k", _) => go(reading, before.last()?),
        ("n", _) => go(reading, after.iter().find(is_file)?),
        ("p", _) => go(reading, before.iter().rfind(is_file)?),
        ("x", _) if !changes.can_apply.get_untracked() => return None,
        ("x", Some((diff, hunk))) if diff.is_divisible => changes.flip_hunk(file, diff, *hunk),
        ("x", _) => {
            let is_taken = changes.chosen.read_untracked().tick(file) == Tick::Taken;
            changes.take(std::slice::from_ref(file), !is_taken)
        }
        ("v", _) => {
            let was_viewed = choice::is_viewed(&changes.marks.read_untracked(), file);
            reading.set_viewed(file, !was_viewed);
            let next = after.iter().find(is_file).filter(|_| !was_viewed);
            go(reading, next.or(stops[..=at].iter().rfind(is_file))?)
        }
        ("c", _) => {
            let mut own = stops[at..].iter().take_while(|stop| stop.file.id == file.id);
            let (diff, hunk) = own.find_map(|stop| stop.hunk.as_ref())?;
            let first = |kind| diff.hunks[*hunk].lines.iter().find(move |line| line.kind == kind);
            comments::begin(
                changes,
                file,
                first(DiffLineKind::Added).or(first(DiffLineKind::Removed))?,
            )
        }
        _ => return None,
    }
    Some(())
}

fn go(reading: Reading, stop: &Stop) {
    go_to(reading, stop.key, stop.file.id);
}

pub fn go_to(reading: Reading, key: u64, file: u64) {
    reading.list.scroll_to(key, file);
    reading.cursor.set(Some(key));
    browser::focus_first(".review .cursor");
}
