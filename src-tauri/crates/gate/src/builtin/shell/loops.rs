//! Loops. One turn stands for all, unless it moves a file: then the next turn may undo it.

use super::Shell;
use crate::builtin::syntax::{Statement, Word};
use crate::builtin::text::{has_wildcard, is_known, unknown};
use crate::builtin::{globs, loss};

impl Shell<'_> {
    pub(super) fn for_loop(
        &mut self,
        variable: &str,
        words: Option<&[Word]>,
        body: &Statement,
        stdin: &str,
    ) -> String {
        let mut values = match words {
            Some(words) => self.expand_all(words, stdin),
            None => self.scope.arguments.to_vec(),
        };
        values.extend(values.is_empty().then(unknown));
        let turn = |shell: &mut Self, value: &str| {
            shell.set(variable, value);
            shell.statement(body, stdin)
        };
        values.iter().map(|value| self.for_each_match(value, turn)).collect()
    }

    /// Follows `turn` for an item, which may be a pattern. In a session its real matches show which
    /// new names coincide.
    pub fn for_each_match(
        &mut self,
        item: &str,
        turn: impl Fn(&mut Self, &str) -> String,
    ) -> String {
        let (cwd, landed) = (
            self.cwd().to_owned(),
            (has_wildcard(item) || !is_known(item)).then(|| self.trail.landed.clone()),
        );
        self.spend(self.trail.landed.len());
        self.again_if_it_moves(
            |shell| turn(shell, item),
            |shell| {
                let Some(landed) = landed else { return };
                let matches = globs::expand(shell.facts, &cwd, item, loss::is_made_again);
                if matches.is_empty() {
                    return drop(turn(shell, item));
                }
                shell.trail.landed = landed;
                matches.iter().for_each(|path| drop(turn(shell, path)));
            },
        )
    }

    pub(super) fn while_loop(&mut self, body: &Statement, stdin: &str) -> String {
        self.again_if_it_moves(
            |shell| shell.statement(body, stdin),
            |shell| drop(shell.statement(body, stdin)),
        )
    }

    /// A counter that goes up no longer has the value that it was given.
    pub(super) fn forget_counters(&mut self, arithmetic: &str) {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let assigns = arithmetic.contains("++")
            || arithmetic.contains("--")
            || arithmetic.replace("==", "").contains('=');
        let names =
            arithmetic.split(|c| !is_name(c)).filter(|name| name.starts_with(char::is_alphabetic));
        names.filter(|_| assigns).for_each(|name| self.set(name, &unknown()));
    }

    fn again_if_it_moves(
        &mut self,
        first: impl FnOnce(&mut Self) -> String,
        again: impl FnOnce(&mut Self),
    ) -> String {
        let moves = self.moved.len();
        let output = first(self);
        if self.moved.len() > moves && !self.is_repeating {
            self.is_repeating = true;
            again(self);
            self.is_repeating = false;
        }
        output
    }
}
