//! The stretch of a conversation that is on screen, and which of its steps are rows.

use std::collections::VecDeque;
use std::sync::Arc;

use pidesk_protocol::{input::Input, session::Surroundings};
use pidesk_record::{
    board::BoardEvent,
    entry::{Body, Entry, Outcome, Seq},
    session::Page,
    steps::{Fold, Step},
};

/// Entries read at a time: a few screens' worth.
pub const PAGE: usize = 50;
/// Bounds the DOM, however long the session is.
pub const MAX_ENTRIES: usize = 6 * PAGE;

#[derive(Default)]
pub struct Timeline {
    entries: VecDeque<Arc<Entry>>,
    earlier: Option<Seq>,
    /// The last entry of each page that was dropped from the end, nearest last.
    later: Vec<Seq>,
    /// The newest entries are not held, so new ones have nothing to attach to.
    detached: bool,
    is_read: bool,
}

impl Timeline {
    pub fn newest(page: Page) -> Self {
        let entries = page.entries.into_iter().map(Arc::new).collect();
        Self { entries, earlier: page.earlier, is_read: true, ..Self::default() }
    }

    pub fn around(Surroundings { page, later }: Surroundings) -> Self {
        Self { detached: !later.is_empty(), later, ..Self::newest(page) }
    }

    /// False until its first page has come.
    pub fn is_read(&self) -> bool {
        self.is_read
    }

    pub fn holds(&self, seq: Seq) -> bool {
        self.entries.iter().any(|entry| entry.seq == seq)
    }

    /// The entry that ends the page before what is held.
    pub fn earlier(&self) -> Option<Seq> {
        self.earlier
    }

    /// The entry that ends the page after what is held, if that page was held before.
    pub fn later(&self) -> Option<Seq> {
        self.later.last().copied()
    }

    pub fn is_detached(&self) -> bool {
        self.detached
    }

    /// Takes newly committed entries. When full, it makes room only if the reader is `following`
    /// the end, since anyone else may be reading the rows that would go.
    pub fn append(&mut self, entries: Vec<Entry>, following: bool) {
        self.detached |= !following && self.entries.len() + entries.len() > MAX_ENTRIES;
        if !self.detached {
            self.push_back(entries);
        }
    }

    pub fn add_earlier(&mut self, page: Page) {
        let entries = up_to(self.earlier, page.entries);
        if entries.is_empty() {
            return;
        }
        self.earlier = page.earlier;
        entries.into_iter().rev().for_each(|entry| self.entries.push_front(Arc::new(entry)));
        while self.entries.len() > MAX_ENTRIES {
            self.later.extend(self.last_seq());
            self.entries.truncate(self.entries.len() - PAGE);
            self.detached = true;
        }
    }

    pub fn add_later(&mut self, page: Page) {
        self.push_back(up_to(self.later(), page.entries));
        let last = self.last_seq();
        self.later.retain(|&end| Some(end) > last);
    }

    fn last_seq(&self) -> Option<Seq> {
        self.entries.back().map(|entry| entry.seq)
    }

    fn push_back(&mut self, entries: Vec<Entry>) {
        let last = self.last_seq();
        self.entries
            .extend(entries.into_iter().filter(|entry| Some(entry.seq) > last).map(Arc::new));
        while self.entries.len() > MAX_ENTRIES {
            self.earlier = self.entries.pop_front().map(|entry| entry.seq);
        }
    }

    /// Where and how the last turn that is held here ended.
    pub fn last_turn_end(&self) -> Option<(Seq, Outcome)> {
        self.entries.iter().rev().find_map(|entry| match &entry.body {
            Body::TurnEnd(end) => Some((entry.seq, end.outcome)),
            _ => None,
        })
    }

    /// What the person typed, oldest first.
    pub fn prompts(&self) -> Vec<String> {
        use pidesk_record::entry::Origin::{Person, PersonPrivate};
        let given = |entry: &Arc<Entry>| match &entry.body {
            Body::User { text, .. } => Some(Input::Prompt(text.clone())),
            Body::Gate { origin: origin @ (Person | PersonPrivate), check, .. } => {
                let private = *origin == PersonPrivate;
                Some(Input::Command { command: check.command.clone(), private })
            }
            _ => None,
        };
        self.entries.iter().filter_map(given).map(|input| input.to_typed()).collect()
    }

    /// In order of their keys.
    pub fn rows(&self) -> Vec<Row> {
        let mut fold = Fold::default();
        for entry in &self.entries {
            fold.push(entry.clone());
        }
        let row = |step: Step| Row { is_cut: self.detached && step.is_open(), step };
        fold.into_steps().filter(is_shown).map(row).collect()
    }
}

/// A page that ends in the middle of a step also has that step's checkpoint, from beyond its end.
fn up_to(end: Option<Seq>, mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.retain(|entry| Some(entry.seq) <= end);
    entries
}

fn is_shown(step: &Step) -> bool {
    match &step.first().body {
        Body::Assistant(reply) => !(reply.text.trim().is_empty() && reply.thinking.is_empty()),
        Body::Checkpoint { error, .. } => error.is_some(),
        Body::Board { event, .. } => *event != BoardEvent::Asked,
        Body::Override { .. } => step.is_call(),
        Body::Session { .. } | Body::Setup(_) | Body::Snapshot | Body::ApplyIntent { .. } => false,
        _ => true,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub step: Step,
    /// The rest of the step may be among the later entries that are not held.
    pub is_cut: bool,
}

impl Row {
    pub fn key(&self) -> Seq {
        self.step.key()
    }

    pub fn holds(&self, seq: Seq) -> bool {
        self.step.entries().any(|entry| entry.seq == seq)
    }
}

#[cfg(test)]
mod tests;
