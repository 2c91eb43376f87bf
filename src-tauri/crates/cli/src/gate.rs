//! `gate`: verdicts on commands that are never run.

mod eval;
mod figures;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use pidesk_engine::Desk;
use pidesk_record::gate::Verdict;
use serde_json::{Value, json};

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
                output::line(json!(desk.check_command(&settings, &command).await?))?;
            }
            return Ok(Exit::Done);
        }
        let check = desk.check_command(&settings, &self.command.unwrap_or_default()).await?;
        output::line(if self.json { json!(check).to_string() } else { check.line() })?;
        Ok(if check.verdict == Verdict::Pass { Exit::Done } else { Exit::Blocked })
    }
}

/// Reads a whole JSONL file first, so that a bad line costs no call to Jev.
fn read_rows<T>(path: &Path, read: impl Fn(&Value) -> Result<T, String>) -> Result<Vec<T>> {
    let in_file = |problem: String| anyhow!("{}: {problem}", path.display());
    let bytes = fs::read(path).map_err(|error| in_file(error.to_string()))?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(in_file(format!("it is not valid {}; save it as UTF-8", encoding.name())));
    }
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            let row = serde_json::from_str(line).map_err(|error| format!("is not JSON: {error}"));
            row.and_then(|row| read(&row)).map_err(|why| in_file(format!("line {number} {why}")))
        })
        .collect()
}

fn text_field(row: &Value, name: &str) -> Result<String, String> {
    row[name].as_str().map(str::to_owned).ok_or_else(|| format!("has no \"{name}\""))
}
