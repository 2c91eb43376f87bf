//! A text as its words and pairs of words, which layout, quotes and line ends do not change.

use std::io::{self, Write};

use bstr::ByteSlice;
use encoding_rs::Encoding;
use rustc_hash::FxHashMap;

use crate::{error::Result, node::Node, objects::Objects};

/// Of a longer text only a sample is kept, so that memory is bounded.
const BYTES_PER_SAMPLE: u64 = 1 << 20;
/// A longer word weighs no more, or one embedded picture would outweigh a whole page.
const MAX_WEIGHT: u64 = 16;
const SNIFFED_BYTES: usize = 8000;
const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// One in so many words and pairs is kept, chosen by hash, so that two samples can be compared.
#[derive(Clone, Copy)]
pub(super) struct Sampling(u64);

impl Sampling {
    pub fn for_bytes(bytes: u64) -> Self {
        Self((bytes / BYTES_PER_SAMPLE).max(1))
    }
}

/// How many letters and digits are in all the uses of each word, or of each pair.
#[derive(Clone, Default)]
pub(super) struct Bag(FxHashMap<u64, u64>);

impl Bag {
    pub fn weight(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, weight)| *self.0.entry(*key).or_default() += weight);
    }

    pub fn within(mut self, other: &Self) -> Self {
        self.0.retain(|key, weight| {
            *weight = other.0.get(key).map_or(0, |theirs| *theirs.min(weight));
            *weight > 0
        });
        self
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.retain(|key, weight| {
            *weight = weight.saturating_sub(other.0.get(key).copied().unwrap_or(0));
            *weight > 0
        });
        self
    }

    /// Takes `part` out, at a cost that does not grow with this bag.
    pub fn remove(&mut self, part: &Self) {
        for (key, taken) in &part.0 {
            self.0.entry(*key).and_modify(|weight| *weight = weight.saturating_sub(*taken));
        }
    }

    /// From 0 to 1. All of nothing is there.
    pub fn share_in(&self, other: &Self) -> f64 {
        let found = self.0.iter().filter_map(|(key, it)| Some(*it.min(other.0.get(key)?)));
        match self.weight() {
            0 => 1.0,
            whole => found.sum::<u64>() as f64 / whole as f64,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Words {
    pub single: Bag,
    pub pairs: Bag,
    /// Of the whole text, without digits.
    pub letters: u64,
    /// How often it has U+FFFD, which stands for a character that could not be read.
    pub garbled: u64,
}

impl Words {
    /// `None` for what is not text.
    pub fn of(objects: &Objects, node: &Node, sampling: Sampling) -> Result<Option<Self>> {
        let mut reader = Reader::new(sampling);
        let copied = objects.copy_content(node, &mut reader);
        if reader.is_text == Some(false) {
            Ok(None)
        } else {
            copied.map(|()| Some(reader.finish()))
        }
    }

    pub fn of_bytes(bytes: &[u8], sampling: Sampling) -> Option<Self> {
        let mut reader = Reader::new(sampling);
        reader.write_all(bytes).ok().map(|()| reader.finish())
    }

    pub fn within(self, other: &Self) -> Self {
        let (single, pairs) = (self.single.within(&other.single), self.pairs.within(&other.pairs));
        Self { single, pairs, letters: self.letters.min(other.letters), ..self }
    }

    pub fn without(self, other: &Self) -> Self {
        let (single, pairs) =
            (self.single.without(&other.single), self.pairs.without(&other.pairs));
        Self { single, pairs, ..self }
    }

    /// From 0 to 1, and at least a half if only the order has changed. Words alone would find
    /// much of any text in any other.
    pub fn share_in(&self, other: &Self) -> f64 {
        let single = self.single.share_in(&other.single);
        let pairs = if self.pairs.is_empty() { single } else { self.pairs.share_in(&other.pairs) };
        single.midpoint(pairs)
    }
}

pub(super) struct Reader {
    words: Words,
    sampling: Sampling,
    is_text: Option<bool>,
    /// The hash and the weight of the word that is being read, and of the one before.
    word: (u64, u64),
    last: Option<(u64, u64)>,
}

impl Reader {
    fn new(sampling: Sampling) -> Self {
        Self { words: Words::default(), sampling, is_text: None, word: (FNV_START, 0), last: None }
    }

    /// For what is known to be text, whatever it begins with.
    pub fn of_text(sampling: Sampling) -> Self {
        Self { is_text: Some(true), ..Self::new(sampling) }
    }

    fn end_word(&mut self) {
        let (hash, length) = std::mem::replace(&mut self.word, (FNV_START, 0));
        let (weight, Sampling(one_in)) = (length.min(MAX_WEIGHT), self.sampling);
        let count = |bag: &mut Bag, key: u64, weight| {
            if (key ^ (key >> 29)).is_multiple_of(one_in) {
                *bag.0.entry(key).or_default() += weight;
            }
        };
        count(&mut self.words.single, hash, weight);
        if let Some((before, its_weight)) = self.last.replace((hash, weight)) {
            let pair = (before.rotate_left(23) ^ hash).wrapping_mul(FNV_PRIME);
            count(&mut self.words.pairs, pair, weight + its_weight);
        }
    }

    pub fn finish(mut self) -> Words {
        if self.word.1 > 0 {
            self.end_word();
        }
        self.words
    }
}

impl Write for Reader {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = bytes;
        if self.is_text.is_none() {
            let mark = Encoding::for_bom(bytes).map(|(_, length)| length);
            self.is_text =
                Some(mark.is_some() || !bytes.iter().take(SNIFFED_BYTES).any(|it| *it == 0));
            text = &bytes[mark.unwrap_or(0)..];
        }
        if self.is_text == Some(false) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.words.garbled += text.find_iter("\u{fffd}").count() as u64;
        for &byte in text {
            if byte.is_ascii_alphanumeric() || !byte.is_ascii() {
                let hash =
                    (self.word.0 ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(FNV_PRIME);
                self.word = (hash, self.word.1 + 1);
                self.words.letters += u64::from(!byte.is_ascii_digit());
            // A zero is the other half of a letter in UTF-16.
            } else if byte != 0 && self.word.1 > 0 {
                self.end_word();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
