//! `export`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum, error::ErrorKind};
use pidesk_engine::Desk;
use pidesk_protocol::{api::ExportFormat, session::SessionId};

use crate::output::Exit;

#[derive(Args)]
pub struct Export {
    id: SessionId,
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Every check of the gate, as csv or jsonl
    #[arg(long)]
    gate_log: bool,
    /// Every model and Jev call, as csv or jsonl
    #[arg(long, conflicts_with = "gate_log")]
    ledger: bool,
    /// Write to this file and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
    Md,
    Html,
    Pi,
    Csv,
    /// The audit bundle
    Zip,
}

impl Export {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let format = self.format().unwrap_or_else(|problem| {
            crate::Command::command().error(ErrorKind::ArgumentConflict, problem).exit()
        });
        let session = desk.session(&self.id)?;
        match self.output {
            Some(path) => session.export_to(format, path).await?,
            None => {
                let mut out = BufWriter::new(io::stdout().lock());
                session.export(format, &mut out)?;
                out.flush()?;
            }
        }
        Ok(Exit::Done)
    }

    fn format(&self) -> Result<ExportFormat, &'static str> {
        Ok(match self.format {
            Format::Jsonl if self.gate_log => ExportFormat::GateLogJsonl,
            Format::Csv if self.gate_log => ExportFormat::GateLogCsv,
            Format::Jsonl if self.ledger => ExportFormat::LedgerJsonl,
            Format::Csv if self.ledger => ExportFormat::LedgerCsv,
            _ if self.gate_log || self.ledger => return Err("a log's format is csv or jsonl"),
            Format::Csv => return Err("csv needs --gate-log or --ledger"),
            Format::Jsonl => ExportFormat::Jsonl,
            Format::Md => ExportFormat::Markdown,
            Format::Html => ExportFormat::Html,
            Format::Pi => ExportFormat::Pi,
            Format::Zip => ExportFormat::Bundle,
        })
    }
}
