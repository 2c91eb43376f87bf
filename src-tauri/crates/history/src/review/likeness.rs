//! Which texts are much like which others, in time that grows with their size alone.

use std::{
    cmp::Reverse,
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use bstr::ByteSlice;

use crate::{node::Node, objects::Objects, text::texts};

/// A line that more texts have tells little about which is meant.
const TEXTS_PER_LINE: usize = 8;

/// How many bytes of a text are in each of its distinct lines.
pub(super) struct Lines(HashMap<u64, u64>);

impl Lines {
    pub fn shared_with(&self, other: &Self) -> u64 {
        let (fewer, more) =
            if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        fewer.0.iter().filter_map(|(line, bytes)| Some(*bytes.min(more.0.get(line)?))).sum()
    }
}

pub(super) struct Reader<'a> {
    objects: &'a Objects,
    hasher: RandomState,
}

impl<'a> Reader<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        Self { objects, hasher: RandomState::new() }
    }

    /// `None` for what is not text, or cannot be read.
    pub fn lines(&self, node: Option<&Node>) -> Option<Lines> {
        let [text] = texts(self.objects, [node]).ok()?.ok()?;
        let mut lines = HashMap::new();
        for line in text.lines_with_terminator() {
            *lines.entry(self.hasher.hash_one(line)).or_default() += line.len() as u64;
        }
        Some(Lines(lines))
    }
}

/// Texts, each under a number, to be found by their lines.
#[derive(Default)]
pub(super) struct Index {
    texts: HashMap<usize, Lines>,
    by_line: HashMap<u64, Vec<usize>>,
}

impl Index {
    pub fn add(&mut self, number: usize, text: Lines) {
        for line in text.0.keys() {
            let holders = self.by_line.entry(*line).or_default();
            holders.extend((holders.len() <= TEXTS_PER_LINE).then_some(number));
        }
        self.texts.insert(number, text);
    }

    pub fn get(&self, number: usize) -> Option<&Lines> {
        self.texts.get(&number)
    }

    /// The few that may be most like `text`, judged by rare lines before common ones.
    pub fn likeliest(&self, text: &Lines) -> impl Iterator<Item = usize> + use<> {
        let mut scores = HashMap::<usize, [u64; 2]>::new();
        for (line, bytes) in &text.0 {
            let holders = self.by_line.get(line).map_or(&[][..], Vec::as_slice);
            for holder in holders {
                scores.entry(*holder).or_default()[usize::from(holders.len() > TEXTS_PER_LINE)] +=
                    bytes;
            }
        }
        let mut scores = Vec::from_iter(scores);
        scores.sort_unstable_by_key(|&(number, score)| (Reverse(score), number));
        scores.into_iter().take(TEXTS_PER_LINE).map(|(number, _)| number)
    }
}
