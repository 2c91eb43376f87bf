//! Tables of cards that Jev scores: importing, storing, scoring, querying and exporting them.

mod amounts;
mod column;
mod error;
pub mod export;
pub mod import;
mod query;
pub mod questions;
pub mod run;
mod scale;
pub mod stored;

pub use error::BoardError;
pub use query::{numbered, select, survey};

pub type Result<T> = std::result::Result<T, BoardError>;
