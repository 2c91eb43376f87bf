//! How the open review is being read: which diffs are at hand, what is unfolded, and where the keys act.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use leptos::prelude::*;
use pidesk_protocol::{
    api::ReadContext,
    review::{Detail, FileDiff, Stretch},
};

use super::changes::Changes;
use crate::app::bridge::call;
use crate::app::browser;
use crate::app::load::one_at_a_time;
use crate::app::long_list::LongList;
use crate::review::{File, blocks::Opened, choice};

/// Beyond this, those furthest from the reader are dropped, and read again if need be.
const DIFFS_KEPT: usize = 40;
const SIDE_BY_SIDE: &str = "side-by-side";

#[derive(Clone, Copy)]
pub struct Reading {
    pub changes: Changes,
    pub list: LongList,
    /// By the file's key, like the next three.
    pub diffs: RwSignal<HashMap<u64, Result<Arc<FileDiff>, String>>>,
    wanted: RwSignal<HashSet<u64>>,
    pub opened: RwSignal<HashMap<u64, HashMap<usize, Opened>>>,
    /// Where the person has overruled that a viewed file is folded and any other is not.
    folds: RwSignal<HashMap<u64, bool>>,
    pub is_split: RwSignal<bool>,
    /// The key of the slot that the keys act on.
    pub cursor: RwSignal<Option<u64>>,
}

impl Reading {
    pub fn new(changes: Changes) -> Self {
        let (diffs, wanted, opened, folds, cursor) = Default::default();
        let is_split = RwSignal::new(
            browser::recall(SIDE_BY_SIDE).is_ok_and(|it| it.as_deref() == Some("true")),
        );
        let reading =
            Self { changes, list: LongList::new(), diffs, wanted, opened, folds, is_split, cursor };
        // Without storage the choice lasts until the review closes.
        Effect::new(move || drop(browser::remember(SIDE_BY_SIDE, &is_split.get().to_string())));
        one_at_a_time(
            move || (!reading.wanted.read().is_empty()).then_some(()),
            move |()| reading.read_wanted(),
        );
        reading
    }

    pub fn want(self, file: &File) {
        self.wanted.write().insert(file.key);
    }

    async fn read_wanted(self) {
        let Some(keys) = self.wanted.try_update_untracked(std::mem::take) else { return };
        let files = self.changes.files.get_untracked();
        let wanted: Vec<_> =
            files.shown.iter().filter(|it| keys.contains(&it.key)).cloned().collect();
        let read = self.changes.read(&files, &wanted, Detail::Everything).await;
        let here = files.shown.iter().position(|it| keys.contains(&it.key)).unwrap_or(0);
        self.diffs.try_update(|diffs| {
            if diffs.len() > DIFFS_KEPT + keys.len() {
                let near =
                    files.shown.iter().skip(here.saturating_sub(DIFFS_KEPT / 2)).take(DIFFS_KEPT);
                *diffs = near.filter_map(|it| diffs.remove_entry(&it.key)).collect();
            }
            match read {
                Ok(read) => diffs.extend(read.into_iter().map(|(key, diff)| (key, Ok(diff)))),
                Err(error) => {
                    diffs.extend(keys.into_iter().map(|key| (key, Err(error.message.clone()))))
                }
            }
        });
    }

    /// `lines` are at the start of what the gap hides, or else at its end.
    pub fn open_context(
        self,
        file: Arc<File>,
        gap: usize,
        lines: Stretch,
        at_start: bool,
        busy: RwSignal<bool>,
    ) {
        let (state, comparison) =
            (self.changes.state, self.changes.files.read_untracked().comparison);
        state.attempt_once(busy, async move {
            let request = ReadContext {
                session: state.session()?,
                comparison,
                file: (&file.change).into(),
                lines,
            };
            let texts = call(request).await?;
            self.opened.try_update(|opened| {
                let Opened { above, below } =
                    opened.entry(file.key).or_default().entry(gap).or_default();
                if at_start { above.extend(texts) } else { drop(below.splice(..0, texts)) }
            });
            Ok(())
        });
    }

    pub fn is_folded(self, file: &File) -> bool {
        let chosen = self.folds.read().get(&file.key).copied();
        chosen.unwrap_or_else(|| choice::is_viewed(&self.changes.marks.read(), file))
    }

    pub fn fold(self, file: &File, is_folded: bool) {
        self.folds.write().insert(file.key, is_folded);
    }

    pub fn set_viewed(self, file: &File, is_viewed: bool) {
        self.folds.write().remove(&file.key);
        self.changes.set_viewed(file, is_viewed);
    }
}
