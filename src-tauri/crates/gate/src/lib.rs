//! The command gate: built-in rules, Jev and verdicts.

mod builtin;
mod facts;
mod gate;
mod git_survey;
mod jev;
mod limits;
mod outgoing;
mod permit;
mod stated;

pub use builtin::{
    commands_in,
    rules::{Rule, all as rules},
};
pub use facts::{FileContent, GitState, NoWorkspace, Ownership, WORKSPACE, WorkspaceFacts};
pub use gate::{Examined, Gate, Judgement};
pub use git_survey::GitSurvey;
pub use outgoing::{carries_secret, names_secret};
pub use permit::{Permit, ScriptChanged};
pub use stated::StatedSession;
