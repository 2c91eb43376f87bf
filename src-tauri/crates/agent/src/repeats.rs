//! Noticing a model that goes round in circles: the same calls, with the same results.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
};

use pidesk_record::entry::{Call, CallResult, CallStatus, Details};

use crate::{timings::without_timings, words};

/// In calls. A B A B is a cycle of two.
const LONGEST_CYCLE: usize = 10;
const ROUNDS_TO_TELL: usize = 3;
/// A loop is stopped once it has both this many calls and this many rounds.
const CALLS_TO_STOP: usize = 20;
const ROUNDS_TO_STOP: usize = 5;

/// A call with its result, apart from what differs every time.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step(u64);

impl Step {
    fn of(call: &Call, CallResult { status, text, images, details, .. }: &CallResult) -> Self {
        let mut hasher = DefaultHasher::new();
        let mut arguments = call.arguments.clone();
        arguments.sort_all_objects();
        (&call.name, arguments.to_string(), discriminant(status)).hash(&mut hasher);
        // The gate's line has Jev's latency, and the name of a saved output has its entry's number.
        match (details, status) {
            (Some(Details::Command { end, output_start, output_end, .. }), _) => {
                let output = text.get(*output_start..*output_end).unwrap_or_default();
                (end.to_string(), without_timings(output, end.is_success())).hash(&mut hasher)
            }
            (_, CallStatus::Blocked | CallStatus::Held | CallStatus::NotRun) => {}
            _ => text.strip_suffix(words::REPEATING).unwrap_or(text).hash(&mut hasher),
        }
        images.iter().for_each(|image| image.data.hash(&mut hasher));
        Self(hasher.finish())
    }
}

/// The model's latest steps since the person last spoke, newest first.
#[derive(Clone, Default)]
pub struct Repeats(VecDeque<Step>);

impl Repeats {
    /// Follows a result that is yet to be saved, and ends it with a word to the model if it is part
    /// of a loop. The word is then saved with it, and said exactly once.
    pub fn remark_on(&mut self, call: &Call, result: &mut CallResult) {
        self.follow(call, result);
        if self.is_looping() {
            result.text += words::REPEATING;
        }
    }

    pub(crate) fn follow(&mut self, call: &Call, result: &CallResult) {
        self.push(Step::of(call, result));
    }

    fn push(&mut self, step: Step) {
        self.0.push_front(step);
        self.0.truncate(CALLS_TO_STOP.max(LONGEST_CYCLE * ROUNDS_TO_STOP));
    }

    /// Whether the newest step is one about which the model is told.
    pub(crate) fn is_looping(&self) -> bool {
        (1..=LONGEST_CYCLE).any(|cycle| self.calls_in_cycle(cycle) >= cycle * ROUNDS_TO_TELL)
    }

    /// The number of calls in the loop, once it is to be stopped.
    pub(crate) fn stuck_for(&self) -> Option<usize> {
        (1..=LONGEST_CYCLE).find_map(|cycle| {
            let calls = self.calls_in_cycle(cycle);
            (calls >= CALLS_TO_STOP.max(cycle * ROUNDS_TO_STOP)).then_some(calls)
        })
    }

    /// How many of the newest steps follow a pattern that is `cycle` steps long.
    fn calls_in_cycle(&self, cycle: usize) -> usize {
        let pairs = self.0.iter().zip(self.0.iter().skip(cycle));
        cycle + pairs.take_while(|(later, earlier)| later == earlier).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many of `steps` the model is first told, and after how many it is stopped.
    fn told_and_stopped(steps: impl Iterator<Item = u64>) -> (Option<usize>, Option<usize>) {
        let (mut repeats, mut told) = (Repeats::default(), None);
        for (count, step) in (1..=200).zip(steps.map(Step)) {
            repeats.push(step);
            told = told.or(repeats.is_looping().then_some(count));
            if repeats.stuck_for().is_some() {
                return (told, Some(count));
            }
        }
        (told, None)
    }

    #[test]
    fn a_longer_cycle_gets_more_calls() {
        let cycles = [1, 2, 3, 10].map(|length| told_and_stopped((0..length).cycle()));
        assert_eq!(cycles, [(3, 20), (6, 20), (9, 20), (30, 50)].map(|(a, b)| (Some(a), Some(b))));
    }

    #[test]
    fn the_same_check_between_new_steps_is_no_loop() {
        assert_eq!(told_and_stopped((1..).flat_map(|edit| [edit, 0, 0])), (None, None));
    }
}
