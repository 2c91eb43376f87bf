//! Each answer keeps its own files: what its turn made, and what it shows or links to.

mod keeping;
mod listing;
mod serving;
mod shelf;

pub(crate) use self::{
    keeping::{keep, of_turn, share},
    serving::{preview, save_all, save_as},
    shelf::Shelf,
};
