//! `export`, `verify` and `import`.

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, error::ErrorKind};
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{self, BeginImport, ExportFormat, FinishSession},
    session::{SessionImported, Verified},
};
use pidesk_record::session::SessionId;

use crate::{
    output::{self, Exit},
    sources, work,
};

#[derive(Args)]
pub struct Export {
    id: SessionId,
    /// Without it, what the output's name ends in, or else jsonl
    #[arg(long)]
    format: Option<Format>,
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
    /// `program` gives the usage that is shown when the options conflict.
    pub async fn run(self, desk: &Desk, program: fn() -> clap::Command) -> Result<Exit> {
        let format = self
            .format()
            .unwrap_or_else(|problem| program().error(ErrorKind::ArgumentConflict, problem).exit());
        if let Some(destination) = self.output {
            desk.query(api::Export { session: self.id, format, destination }).await?;
            return Ok(Exit::Done);
        }
        if io::stdout().is_terminal() {
            ensure!(format != ExportFormat::Bundle, "a zip file needs -o FILE, or a pipe");
            let mut text = Vec::new();
            desk.export(&self.id, format, &mut text).await?;
            output::text(&String::from_utf8_lossy(&text))?;
        } else {
            let mut out = BufWriter::new(io::stdout().lock());
            desk.export(&self.id, format, &mut out).await?;
            out.flush()?;
        }
        Ok(Exit::Done)
    }

    fn format(&self) -> Result<ExportFormat, &'static str> {
        let named = || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        Ok(match self.format.or_else(named).unwrap_or(Format::Jsonl) {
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

#[derive(Args)]
pub struct Verify {
    /// A jsonl export or an audit bundle
    file: PathBuf,
    /// The head hash that you kept elsewhere; any other fails
    #[arg(long, value_name = "HASH", value_parser = sha256)]
    head: Option<String>,
}

fn sha256(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| text.to_owned()).ok_or("a head hash has 64 hexadecimal digits")
}

impl Verify {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Verified { session, head, checksums } =
            desk.query(api::Verify { file: self.file, head: self.head.clone() }).await?;
        output::remark(format!("Session {session}: {} entries in one unbroken chain.", head.seq));
        if let Some(hash) = checksums {
            output::remark(format!("The other files match SHA256SUMS, whose own hash is {hash}."));
        }
        output::remark(match self.head {
            Some(_) => "The head hash is the one given:",
            None => {
                "Anyone can make a new chain, so compare this head hash with one kept elsewhere:"
            }
        });
        output::line(head.hash)?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Import {
    /// A jsonl export, an audit bundle or a Pi session
    file: PathBuf,
    /// Also copy this folder to /workspace, to go on working in it
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

impl Import {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let SessionImported { session, remarks } =
            desk.query(BeginImport { file: self.file }).await?;
        if let Some(project) = self.project {
            let copy = sources::copy_project(desk, &session, project, Vec::new());
            work::attend_all(desk, &session, copy).await?;
        }
        desk.query(FinishSession { session: session.clone() }).await?;
        remarks.iter().for_each(output::remark);
        output::line(session)?;
        Ok(Exit::Done)
    }
}
