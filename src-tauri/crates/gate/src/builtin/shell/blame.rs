//! Which part of the command a finding came from, and what it put at stake.

use super::{Finding, Shell};
use crate::builtin::rules::{self, Effect};
use crate::builtin::syntax::Span;
use crate::builtin::text::is_hole;

const MAX_NAMED: usize = 8;
const MAX_CHARS: usize = 300;

/// The statements being followed: the outermost is in the command, and the innermost may be in a script.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub outer: Option<Span>,
    pub inner: Option<Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Blame {
    pub place: Place,
    pub at_stake: Option<String>,
}

/// What is harm only if the rest of the command does not mend it.
pub(super) struct Pending {
    path: String,
    effect: Effect,
    blame: Blame,
}

impl Shell<'_> {
    pub(super) fn within<T>(&mut self, span: Option<Span>, run: impl FnOnce(&mut Self) -> T) -> T {
        let Some(span) = span else { return run(self) };
        let outer = self.place.outer.clone().or_else(|| Some(span.clone()));
        let before = std::mem::replace(&mut self.place, Place { outer, inner: Some(span) });
        let result = run(self);
        self.place = before;
        result
    }

    pub fn note(&mut self, effect: Effect) {
        self.find(Finding::Rule(rules::for_effect(effect)));
    }

    /// `names` are the files, tables or branches that it concerns.
    pub fn note_on(&mut self, effect: Effect, names: &[impl AsRef<str>]) {
        self.find_with(Finding::Rule(rules::for_effect(effect)), self.blame(names));
    }

    pub fn find(&mut self, finding: Finding) {
        self.find_with(finding, Blame { place: self.place.clone(), at_stake: None });
    }

    pub(super) fn note_unless_mended(&mut self, effect: Effect, path: String, original: &str) {
        if !self.allowed {
            self.pending.push(Pending { path, effect, blame: self.blame(&[original]) });
        }
    }

    pub(super) fn mend(&mut self, is_mended: impl Fn(&str) -> bool) {
        self.spend(self.pending.len());
        self.pending.retain(|it| !is_mended(&it.path));
    }

    pub(super) fn note_unmended(&mut self) {
        for Pending { effect, blame, .. } in std::mem::take(&mut self.pending) {
            self.find_with(Finding::Rule(rules::for_effect(effect)), blame);
        }
    }

    fn find_with(&mut self, finding: Finding, blame: Blame) {
        match finding {
            Finding::Rule(_) if self.allowed => {}
            // No allow rule may hide it.
            Finding::UserRule(_) => self.outcome.finding = Some((finding, blame)),
            _ => drop(self.outcome.finding.get_or_insert((finding, blame))),
        }
    }

    fn blame(&self, names: &[impl AsRef<str>]) -> Blame {
        let mut shown: Vec<_> =
            names.iter().take(MAX_NAMED).map(|name| readable(name.as_ref())).collect();
        shown.extend(
            (names.len() > MAX_NAMED).then(|| format!("and {} more", names.len() - MAX_NAMED)),
        );
        Blame { place: self.place.clone(), at_stake: (!shown.is_empty()).then(|| shown.join(", ")) }
    }
}

/// On one line, and with a mark for what is not known.
pub fn readable(text: &str) -> String {
    let shown = |c: char| {
        if is_hole(c) {
            '…'
        } else if c.is_control() {
            ' '
        } else {
            c
        }
    };
    text.chars().take(MAX_CHARS).map(shown).collect()
}
