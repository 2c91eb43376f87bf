//! The command gate: built-in rules, Jev and verdicts.

mod facts;
mod gate;
mod limits;
mod permit;

pub use facts::{FileContent, NoWorkspace, Ownership, WORKSPACE, WorkspaceFacts};
pub use gate::{Gate, Judgement};
pub use permit::{Permit, ScriptChanged};
