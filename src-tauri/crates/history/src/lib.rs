//! Checkpoints, changes, Apply, refresh and rewind. [`History`] is the entry point.
//!
//! The workspace is untrusted and may be changing at any time: it is read without following links,
//! and whatever is shown or applied comes from a checkpoint, never from the live tree.

mod apply;
mod baseline;
mod baseline_paths;
mod blame;
mod budget;
mod byproducts;
mod caches;
mod changes;
mod checkpoint;
mod clashes;
mod columns;
mod database;
mod diff;
mod disk;
mod documents;
mod error;
mod generated;
mod heirs;
mod history;
mod hunks;
mod lease;
mod line_diff;
mod loss;
mod manifest;
mod merge;
mod names;
mod node;
mod objects;
mod patch;
mod project;
mod refresh;
mod restore;
mod review;
mod revise;
mod scan;
mod state;
mod survey;
mod text;
mod times;
mod words;
mod workspace;

pub use checkpoint::Source;
pub use error::HistoryError;
pub use history::History;
pub use manifest::Writer;
pub use objects::{Shelf, release};
pub use state::Origin;
