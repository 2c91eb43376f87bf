//! `gate`: verdicts on commands that are never run.

use std::{fs, path::PathBuf};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use pidesk_engine::Desk;
use pidesk_protocol::gate::Verdict;
use serde_json::{Value, json};

use crate::output::{self, Exit};

#[derive(Subcommand)]
pub enum Gate {
    /// Print the verdict on a command
    Check(Check),
}

#[derive(Args)]
pub struct Check {
    #[arg(required_unless_present = "jsonl")]
    command: Option<String>,
    /// Print the verdict as a JSON object
    #[arg(long)]
    json: bool,
    /// Read {"command"} lines, and print one verdict object for each
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    jsonl: Option<PathBuf>,
}

impl Gate {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        match self {
            Self::Check(check) => check.run(desk).await,
        }
    }
}

impl Check {
    async fn run(self, desk: &Desk) -> Result<Exit> {
        let settings = desk.config().settings()?;
        if let Some(path) = &self.jsonl {
            let in_file = |problem: String| anyhow!("{}: {problem}", path.display());
            let text = fs::read_to_string(path).map_err(|error| in_file(error.to_string()))?;
            for command in commands(&text).map_err(in_file)? {
                output::line(json!(desk.check_command(&settings, &command).await))?;
            }
            return Ok(Exit::Done);
        }
        let check = desk.check_command(&settings, &self.command.unwrap_or_default()).await;
        output::line(if self.json { json!(check).to_string() } else { check.line() })?;
        Ok(if check.verdict == Verdict::Pass { Exit::Done } else { Exit::Blocked })
    }
}

fn commands(jsonl: &str) -> Result<Vec<String>, String> {
    let lines = (1..).zip(jsonl.trim_start_matches('\u{feff}').lines());
    lines
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(number, line)| {
            let row: Value =
                serde_json::from_str(line).map_err(|error| format!("line {number}: {error}"))?;
            let command = row["command"].as_str().map(str::to_owned);
            command.ok_or_else(|| format!("line {number} has no \"command\""))
        })
        .collect()
}
