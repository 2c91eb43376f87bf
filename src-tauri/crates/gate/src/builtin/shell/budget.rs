//! Keeps the judge within its limits of depth, work and time.

use super::Shell;
use crate::limits::{MAX_DEPTH, MAX_TIME, MAX_WORK, STEP_WORK, Unreadable};

impl Shell<'_> {
    /// Counts work towards the limit. False once that is passed.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK || self.started.elapsed() > MAX_TIME {
            self.work = usize::MAX;
            self.give_up(Unreadable::TooComplex);
        }
        self.work <= MAX_WORK
    }

    /// Goes one level deeper, unless a limit forbids it. If true, [`Self::ascend`] must follow.
    pub fn descend(&mut self) -> bool {
        if self.depth >= MAX_DEPTH * 2 {
            self.give_up(Unreadable::TooDeep);
            self.work = usize::MAX;
        }
        let allowed = self.spend(STEP_WORK / 4);
        self.depth += usize::from(allowed);
        allowed
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn nested<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        if !self.descend() {
            return T::default();
        }
        let result = step(self);
        self.ascend();
        result
    }
}
