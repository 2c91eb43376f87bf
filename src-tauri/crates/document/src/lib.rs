//! PDF, Office files and mail as text, pictures and sheets.
//!
//! These files are untrusted and their libraries are large, so each reading is done by a process of
//! its own, under limits of time and memory: see [`take_over_if_asked`].

mod apart;
mod document;
mod error;
mod job;
mod mail;
mod office;
mod pdf;
mod sheets;
mod text;
mod word;

pub use self::{
    apart::take_over_if_asked,
    document::{Document, kind_of},
    error::{Error, Result},
    pdf::PagePicture,
    sheets::{Book, Tabs, uncomputed_note},
    text::{Passage, Span, Text},
};
