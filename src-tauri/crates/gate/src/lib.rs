//! The command gate: built-in rules, Jev and verdicts.

mod builtin;
mod facts;
mod gate;
mod jev;
mod limits;
mod permit;

pub use builtin::{
    commands_in,
    rules::{Rule, all as rules},
};
pub use facts::{FileContent, NoWorkspace, Ownership, WORKSPACE, WorkspaceFacts};
pub use gate::{Examined, Gate, Judgement};
pub use permit::{Permit, ScriptChanged};
