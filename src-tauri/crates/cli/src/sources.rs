//! `new` and `add`: bringing files into a session.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{
        AddMount, AttachFiles, BeginSession, FinishSession, ImportProject, IncludeMatching,
        SetOptions,
    },
    workspace::{Included, ProjectCopied},
};
use pidesk_record::{
    session::{SessionId, SessionOptions},
    workspace::{ImportReport, Mount},
};

use crate::{
    engine::EngineFlag,
    output::{self, Exit},
    work,
};

const LEFT_OUT_SHOWN: usize = 10;
const WARNING: &str = "What the agent reads goes to the model provider.";

#[derive(Args)]
pub struct New {
    /// Copy this folder to /workspace
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Also copy the project's ignored files that match
    #[arg(long, value_name = "GLOB", requires = "project")]
    include: Vec<String>,
    #[command(flatten)]
    sources: Sources,
    /// Keep no checkpoints, and wipe the files once the session is idle
    #[arg(long, conflicts_with = "project")]
    ephemeral: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    engine: EngineFlag,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["include", "attach", "mount"]).multiple(true).required(true))]
pub struct Add {
    id: SessionId,
    /// Copy in the project's left-out files that match
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Args)]
struct Sources {
    /// Copy this file to /workspace
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Show a folder or s3://BUCKET/PREFIX read-only at /mnt/NAME
    #[arg(long, value_name = "NAME=SOURCE")]
    mount: Vec<Mount>,
}

#[derive(Args)]
struct Options {
    /// Where commands and relative paths start
    #[arg(long, value_name = "DIR")]
    working_directory: Option<String>,
    /// Do not load AGENTS.md or CLAUDE.md
    #[arg(long)]
    no_context_files: bool,
    /// Let the agent overwrite a file that changed since it read it
    #[arg(long)]
    no_stale_write_protection: bool,
    /// Add this to what the model is told of the mounts
    #[arg(long, value_name = "TEXT")]
    append_mount_prompt: Option<String>,
    /// Replace what the model is told of the mounts
    #[arg(long, value_name = "TEXT")]
    mount_prompt: Option<String>,
}

impl From<Options> for SessionOptions {
    fn from(options: Options) -> Self {
        Self {
            working_directory: options.working_directory,
            context_files: options.no_context_files.then_some(false),
            stale_write_protection: options.no_stale_write_protection.then_some(false),
            mount_prompt_append: options.append_mount_prompt,
            mount_prompt_replace: options.mount_prompt,
        }
    }
}

impl New {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        output::line(self.create(desk).await?)?;
        Ok(Exit::Done)
    }

    pub async fn create(self, desk: &Desk) -> Result<SessionId> {
        let id = desk.query(BeginSession { ephemeral: self.ephemeral }).await?;
        let fill = async {
            if let Some(request) = self.engine.request(&id) {
                desk.query(request).await?;
            }
            if let Some(project) = self.project {
                copy_project(desk, &id, project, self.include).await?;
            }
            self.sources.add_to(desk, &id).await?;
            desk.query(SetOptions { session: id.clone(), options: self.options.into() }).await
        };
        work::attend_all(desk, &id, fill).await?;
        desk.query(FinishSession { session: id.clone() }).await?;
        Ok(id)
    }
}

impl Add {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Self { id, include: globs, sources } = self;
        let add = async {
            if !globs.is_empty() {
                let Included { paths, remarks } =
                    desk.query(IncludeMatching { session: id.clone(), globs }).await?;
                output::remark(format!("Included: {}. {WARNING}", paths.join(", ")));
                remarks.iter().for_each(output::remark);
            }
            sources.add_to(desk, &id).await
        };
        work::attend_all(desk, &id, add).await?;
        Ok(Exit::Done)
    }
}

impl Sources {
    async fn add_to(self, desk: &Desk, id: &SessionId) -> pidesk_engine::Result<()> {
        if !self.attach.is_empty() {
            let attach = AttachFiles { session: id.clone(), files: self.attach };
            for path in desk.query(attach).await? {
                output::remark(format!("Attached as {path}"));
            }
        }
        for Mount { name, source } in self.mount {
            let add = AddMount { session: id.clone(), mount: format!("{name}={source}") };
            desk.query(add).await?.iter().for_each(output::remark);
        }
        Ok(())
    }
}

pub async fn copy_project(
    desk: &Desk,
    id: &SessionId,
    project: PathBuf,
    include: Vec<String>,
) -> pidesk_engine::Result<()> {
    let copy = ImportProject { session: id.clone(), project, include };
    let ProjectCopied { report, remark } = desk.query(copy).await?;
    describe(&report);
    remark.iter().for_each(output::remark);
    Ok(())
}

fn describe(report: &ImportReport) {
    let shown = &report.left_out[..report.left_out.len().min(LEFT_OUT_SHOWN)];
    for item in shown {
        output::remark(format!("Left out: {} ({})", item.path, item.reason));
    }
    if let more @ 1.. = report.left_out_total.saturating_sub(shown.len() as u64) {
        output::remark(format!("… and {more} more"));
    }
    if !shown.is_empty() {
        output::remark(format!("--include copies ignored files too. {WARNING}"));
    }
    if !report.copied_secrets.is_empty() {
        let names = report.copied_secrets.join(", ");
        output::remark(format!("Copied, and may hold secrets: {names}. {WARNING}"));
    }
}
