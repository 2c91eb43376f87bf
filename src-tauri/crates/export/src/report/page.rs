//! The blocks that a report is made of, and what draws them.

use std::io;

use pidesk_record::{
    entry::Seq,
    gate::{Probabilities, Thresholds},
    model::Image,
};

pub(super) enum Block<'a> {
    Section(&'a str),
    /// Starts the part that the blocks after it belong to.
    Heading(Heading<'a>),
    Fact(&'a str, &'a str),
    Remark(&'a str),
    /// Shown as it was typed.
    Said(&'a str),
    /// A model's Markdown.
    Prose(&'a str),
    Code(&'a str),
    Diff(&'a str),
    Picture(&'a Image),
    Readings(&'a Probabilities, &'a Thresholds),
}

pub(super) struct Heading<'a> {
    pub seq: Seq,
    pub time: &'a str,
    pub title: &'a str,
    pub voice: Voice,
    pub is_rewound: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Voice {
    Person,
    Model,
    Tool,
    Alert,
    Event,
}

pub(super) trait Page {
    fn put(&mut self, block: Block) -> io::Result<()>;

    fn fact(&mut self, label: &str, text: &str) -> io::Result<()> {
        if text.is_empty() { Ok(()) } else { self.put(Block::Fact(label, text)) }
    }
}
