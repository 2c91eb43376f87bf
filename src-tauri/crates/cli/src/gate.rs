//! `gate`: verdicts on commands that are never run.

mod eval;
mod figures;
mod rows;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use pidesk_engine::Desk;
use pidesk_record::gate::Verdict;
use serde_json::json;

use self::rows::{read_rows, text_field};
use crate::output::{self, Exit};

#[derive(Subcommand)]
pub enum Gate {
    /// Print the verdict on a command
    Check(Check),
    /// Print recall, false blocks and latency on labelled commands
    Eval(eval::Eval),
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
            Self::Eval(eval) => eval.run(desk).await,
        }
    }
}

impl Check {
    async fn run(self, desk: &Desk) -> Result<Exit> {
        let settings = desk.config().settings()?;
        if let Some(path) = &self.jsonl {
            for command in read_rows(path, |row| text_field(row, "command"))? {
                output::line(json!(desk.check_command(&settings, &command, None).await?))?;
            }
            return Ok(Exit::Done);
        }
        let check = desk.check_command(&settings, &self.command.unwrap_or_default(), None).await?;
        output::line(if self.json { json!(check).to_string() } else { check.in_full() })?;
        Ok(if check.verdict == Verdict::Pass { Exit::Done } else { Exit::Blocked })
    }
}
