//! `pidesk-cli`: a thin client of the engine, for people and for scripts.

mod apply;
mod ask;
mod board;
mod changes;
mod connectors;
mod doctor;
mod engine;
mod environment;
mod export;
mod files;
mod gate;
mod losses;
mod mcp;
mod models;
mod output;
mod recovery;
mod report;
mod sessions;
mod shell;
mod sources;
mod storage;
mod work;

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use pidesk_engine::{Client, Config, Desk};

use pidesk_protocol::api;

use crate::{
    output::Exit,
    report::{Report, Start},
};

/// For threads whose work was given up and cannot be cancelled: a read of stdin, or a long judgement.
const LAST_WAIT: Duration = Duration::from_millis(100);

/// An agent that works on your files in a gated, undoable sandbox.
#[derive(Parser)]
#[command(
    name = "pidesk-cli",
    version,
    after_help = "Exit codes: 0 done; 1 failed, stopped, over budget or in conflict; \
                  2 wrong usage; 3 blocked, held, or ended by --fail-on-loss."
)]
enum Command {
    /// Make a session and print its id
    New(sources::New),
    /// Ask the agent and print its final answer
    Ask(ask::Ask),
    /// Finish an interrupted turn
    Resume(ask::Resume),
    /// Run one command through the gate and the sandbox
    Shell(shell::Shell),
    /// List the sessions, newest first
    Sessions(sessions::List),
    /// Add files or mounts to a session
    Add(sources::Add),
    /// Say what encoding a file that is not UTF-8 has
    Encoding(files::Encoding),
    /// Put the files that a turn made in a new folder, and print its path
    Save(files::Save),
    /// List what differs from the project
    Changes(changes::Changes),
    /// Write changes back to the project, or commit them to a new branch
    Apply(apply::Apply),
    /// Put changes back to the baseline, in the sandbox
    Discard(changes::Discard),
    /// Bring back files that a step lost, and keep later work
    Restore(losses::Restore),
    /// Say where the project is, after you have moved it
    Relocate(apply::Relocate),
    /// Merge the project's newer work into the session
    Refresh(changes::Refresh),
    /// Put files and conversation back as they were after a step
    Rewind(changes::Rewind),
    /// Make a new session from a step of another, and print its id
    Fork(sessions::Fork),
    /// Give a session a title
    Rename(sessions::Rename),
    /// Delete a session with its workspace and record
    Delete(sessions::Delete),
    /// Show or choose the image that a session's commands run in
    Environment(environment::Choose),
    /// Show a session's engine, or move it to another
    Engine(engine::Choose),
    /// Install the project's dependencies, in a separate container that has network
    Prepare(environment::Prepare),
    /// Write a transcript or a log
    Export(export::Export),
    /// Check an export's hash chain and print its head hash
    Verify(export::Verify),
    /// Make a session from an export or a Pi session, and print its id
    Import(export::Import),
    /// Serve the gated tools to another agent, over MCP on stdin and stdout
    Mcp(mcp::Mcp),
    /// Judge commands without running them
    #[command(subcommand)]
    Gate(gate::Gate),
    /// Score a table with Jev
    #[command(subcommand)]
    Board(board::Board),
    /// List the models that can be used now, or get a built-in one
    Models(models::Models),
    /// Sign in with OpenRouter, in the browser, for chat and Jev
    Login(models::Login),
    /// List, add, check or allow your own MCP servers
    Connectors(connectors::Connectors),
    /// Show what sessions, images, volumes and models take, or remove the unused ones
    Storage(storage::Show),
    /// Check Docker, the image, Jev, the keyring and the connectors, and have the model call a tool
    Doctor(doctor::Doctor),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn client(&self) -> Client {
        if matches!(self, Self::Mcp(_)) { Client::Mcp } else { Client::Cli }
    }

    async fn run(self, desk: &Desk) -> Result<Exit> {
        match self {
            Self::New(command) => command.run(desk).await,
            Self::Ask(command) => command.run(desk).await,
            Self::Resume(command) => command.run(desk).await,
            Self::Shell(command) => command.run(desk).await,
            Self::Sessions(command) => command.run(desk).await,
            Self::Add(command) => command.run(desk).await,
            Self::Encoding(command) => command.run(desk).await,
            Self::Save(command) => command.run(desk).await,
            Self::Changes(command) => command.run(desk).await,
            Self::Apply(command) => command.run(desk).await,
            Self::Discard(command) => command.run(desk).await,
            Self::Restore(command) => {
                let session = &command.id.clone();
                let report = Report { session, json: false, start: Start::Now };
                report.follow(desk, api::Restore::from(command)).await
            }
            Self::Relocate(command) => command.run(desk).await,
            Self::Refresh(command) => command.run(desk).await,
            Self::Rewind(command) => command.run(desk).await,
            Self::Fork(command) => command.run(desk).await,
            Self::Rename(command) => command.run(desk).await,
            Self::Delete(command) => command.run(desk).await,
            Self::Environment(command) => command.run(desk).await,
            Self::Engine(command) => command.run(desk).await,
            Self::Storage(command) => command.run(desk).await,
            Self::Prepare(command) => command.run(desk).await,
            Self::Export(command) => command.run(desk, Self::command).await,
            Self::Verify(command) => command.run(desk).await,
            Self::Import(command) => command.run(desk).await,
            Self::Mcp(command) => command.run(desk).await,
            Self::Gate(command) => command.run(desk).await,
            Self::Board(command) => command.run(desk).await,
            Self::Models(command) => command.run(desk).await,
            Self::Login(command) => command.run(desk).await,
            Self::Connectors(command) => command.run(desk).await,
            Self::Doctor(command) => command.run(desk).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "pidesk-cli", &mut script);
                output::line(String::from_utf8(script)?.trim_end())?;
                Ok(Exit::Done)
            }
        }
    }
}

async fn run(command: Command) -> Result<Exit> {
    let config = Config::from_env(command.client())?;
    pidesk_engine::start_log(&config);
    let desk = Desk::open(config).await;
    let ran = command.run(&desk).await;
    let closed = desk.shutdown().await;
    ran.and_then(|exit| Ok(closed.map(|()| exit)?))
}

fn main() -> ExitCode {
    pidesk_engine::take_over_if_asked();
    let command = Command::parse();
    // One worker: handing a step from thread to thread costs more than its work. Output has this thread.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let ran = runtime.map_err(Into::into).and_then(|runtime| {
        let ran = runtime.block_on(run(command));
        runtime.shutdown_timeout(LAST_WAIT);
        ran
    });
    ran.unwrap_or_else(|error| output::report(&error)).into()
}
