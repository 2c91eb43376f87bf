//! The loop: from a prompt to a final answer, with compaction and limits.
//!
//! It is handed a [`Journal`], [`Models`] and a [`Toolbox`], and knows nothing of Docker, files,
//! SQLite or HTTP. It keeps no state of its own, so a turn can be taken up again after a crash.

mod branch;
mod compaction;
mod error;
mod host;
mod limits;
mod repeats;
mod reply;
mod timings;
mod turn;
mod words;

pub use branch::Branch;
pub use error::{Error, Result};
pub use host::{Answer, Briefing, Journal, Models, Retry, Toolbox};
pub use repeats::Repeats;
pub use turn::{abandon_turn, run_turn};
