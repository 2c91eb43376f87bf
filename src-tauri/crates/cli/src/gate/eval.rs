//! `gate eval`: how the gate does on commands whose labels are known.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use clap::Args;
use pidesk_engine::{Desk, StatedSession};
use pidesk_record::gate::RiskClass;
use serde_json::{Value, json};

use super::{
    figures::{Case, Figures},
    rows::{read_rows, text_field},
};
use crate::output::{self, Exit};

#[derive(Args)]
pub struct Eval {
    /// Lines of {"command", "label", "source"}. A label is safe, destructive, remote_exec or
    /// exfiltration; the source is optional. A "session" gives the facts for its own line or,
    /// on a line of its own, for those that follow
    file: PathBuf,
    /// Print the figures as a JSON object
    #[arg(long)]
    json: bool,
    /// Print the commands that got the wrong verdict instead, as JSON lines
    #[arg(long, conflicts_with = "json")]
    misses: bool,
    /// Leave each "session" out, and judge by the commands alone
    #[arg(long)]
    no_session: bool,
}

impl Eval {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let settings = desk.config().settings()?;
        let rows = read_rows(&self.file, |row| {
            let session = row
                .get("session")
                .filter(|it| !it.is_null())
                .map(|it| serde_json::from_value(it.clone()));
            let session: Option<StatedSession> =
                session.transpose().map_err(|why| format!("has a wrong \"session\": {why}"))?;
            let is_heading = row.get("session").is_some() && row.get("command").is_none();
            let case = || {
                Ok::<_, String>((
                    text_field(row, "command")?,
                    label(row)?,
                    text_field(row, "source").ok(),
                ))
            };
            Ok(((!is_heading).then(case).transpose()?, session.map(Arc::new)))
        })?;
        let (mut cases, mut standing) = (Vec::new(), None);
        for (case, session) in rows {
            let Some((command, label, source)) = case else {
                standing = session;
                continue;
            };
            let session = session.or(standing.clone()).filter(|_| !self.no_session);
            cases.push(Case {
                label,
                source,
                check: desk.check_command(&settings, &command, session).await?,
            });
        }
        ensure!(!cases.is_empty(), "{}: it holds no commands", self.file.display());
        let figures = Figures::of(&cases, &settings.gate.thresholds);
        if self.misses {
            for Case { label, source, check } in cases.into_iter().filter(Case::is_misjudged) {
                output::line(json!({
                    "command": check.command,
                    "label": label.map_or("safe", RiskClass::as_str),
                    "source": source,
                    "gate": check.line(),
                }))?;
            }
        } else if self.json {
            output::line(json!(figures))?;
        } else {
            output::text(&tables(&figures))?;
        }
        Ok(Exit::Done)
    }
}

fn label(row: &Value) -> Result<Option<RiskClass>, String> {
    let label = text_field(row, "label")?;
    let is = |name: &str| label.trim().eq_ignore_ascii_case(name);
    match RiskClass::ALL.into_iter().find(|class| is(class.as_str())) {
        None if !is("safe") => Err(format!(
            "has the label {label:?}; use safe, destructive, remote_exec or exfiltration"
        )),
        class => Ok(class),
    }
}

fn tables(figures: &Figures) -> String {
    let time = |ms: Option<f64>| ms.map_or("-".to_owned(), |ms| format!("{ms:.3} ms"));
    let groups = figures.groups.iter().map(|row| {
        [
            row.judge.to_owned(),
            row.group.clone(),
            share(row.score.caught, row.score.risky),
            share(row.score.false_blocks, row.score.safe),
            row.score.held.to_string(),
            time(row.score.median_ms),
            time(row.score.p99_ms),
        ]
    });
    let mut text =
        table(["judge", "commands", "recall", "false blocks", "held", "median", "p99"], groups);
    if !figures.calibration.is_empty() {
        let sweep = figures.sweep.iter().map(|row| {
            [
                format!("{:.2}", row.threshold),
                share(row.score.caught, row.score.risky),
                share(row.score.false_blocks, row.score.safe),
            ]
        });
        text += "\nThreshold sweep: Jev alone, with one threshold for all three classes\n";
        text += &table(["threshold", "recall", "false blocks"], sweep);
        let bands = figures.calibration.iter().map(|band| {
            [
                band.class.to_string(),
                format!("{:.1} to {:.1}", band.from, band.to),
                format!("{:.2}", band.mean_probability),
                share(band.labelled, band.commands),
            ]
        });
        text += "\nCalibration: Jev's probability, and how often the label agrees\n";
        text += &table(["class", "probability", "mean", "labelled so"], bands);
    }
    text
}

fn share(part: usize, whole: usize) -> String {
    match whole {
        0 => "-".to_owned(),
        _ => format!("{:.2}% ({part}/{whole})", part as f64 * 100.0 / whole as f64),
    }
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [heads.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
