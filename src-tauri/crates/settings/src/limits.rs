//! `[limits]`: on prompts, commands, turns and sessions.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub prompt_chars: usize,
    pub command_seconds: u64,
    /// The most that the model may ask for.
    pub command_max_seconds: u64,
    pub project_command_seconds: u64,
    pub project_command_max_seconds: u64,
    /// How much of a command's output the model is given.
    pub output_chars: usize,
    /// Model replies in one turn; 0 for no limit.
    pub max_steps: u32,
    /// Asks in one session; a failed ask does not count.
    pub session_asks: Option<u32>,
    pub session_cost_usd: Option<f64>,
    /// The most cards that are with Jev at once.
    pub board_concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            prompt_chars: 100_000,
            command_seconds: 30,
            command_max_seconds: 120,
            project_command_seconds: 120,
            project_command_max_seconds: 600,
            output_chars: 6_000,
            max_steps: 500,
            session_asks: None,
            session_cost_usd: None,
            board_concurrency: 8,
        }
    }
}
