//! `connectors`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{
        AddConnectors, AllowTool, BeginConnectorSignIn, CheckConnector, FinishConnectorSignIn,
        ListConnectors, RemoveConnector, SignOutConnector, SwitchConnector,
    },
    connectors::{ConnectorState, ConnectorStatus, Permission, RUNS_HERE},
    settings::TypedKey,
};
use pidesk_record::session::SessionId;
use serde_json::json;

use crate::{
    models::require_keyring,
    output::{self, Exit},
};

/// Above what the engine takes, so that a stream with no end is refused and not read.
const MAX_STDIN_BYTES: u64 = 2 << 20;
const LOG_LINES: usize = 8;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Connectors {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Say which are on in this session
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(Subcommand)]
enum Change {
    /// Add the servers of the usual mcpServers JSON, read from stdin, and try them
    Add {
        /// Change a connector that is there already, and keep what is allowed of it
        #[arg(long)]
        replace: bool,
    },
    /// Start a connector, and print its tools and its log
    Check { name: String },
    /// Let the agent call these tools without asking, as they were last listed
    Allow(Tools),
    /// Take that back
    Ask(Tools),
    /// Turn a connector on
    On(Switch),
    /// Turn a connector off
    Off(Switch),
    /// Sign in to a connector, in the browser
    Login { name: String },
    /// Forget a connector's sign-in
    Logout { name: String },
    /// Remove a connector with its saved values, its sign-in and its permissions
    Remove { name: String },
}

#[derive(Args)]
struct Tools {
    name: String,
    #[arg(required = true)]
    tools: Vec<String>,
}

#[derive(Args)]
struct Switch {
    name: String,
    /// In this session alone
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
}

impl Connectors {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let switch =
            |Switch { name, session }, on| desk.query(SwitchConnector { session, name, on });
        match self.change {
            None => list(desk, self.session, self.json).await?,
            Some(Change::Add { replace }) => return add(desk, replace).await,
            Some(Change::Check { name }) => return check(desk, name).await,
            Some(Change::Allow(tools)) => allow(desk, tools).await?,
            Some(Change::Ask(Tools { name, tools })) => {
                for tool in tools {
                    desk.query(AllowTool { name: name.clone(), tool, digest: None }).await?;
                }
            }
            Some(Change::On(which)) => switch(which, true).await?,
            Some(Change::Off(which)) => switch(which, false).await?,
            Some(Change::Login { name }) => return login(desk, name).await,
            Some(Change::Logout { name }) => desk.query(SignOutConnector { name }).await?,
            Some(Change::Remove { name }) => desk.query(RemoveConnector { name }).await?,
        }
        Ok(Exit::Done)
    }
}

async fn list(desk: &Desk, session: Option<SessionId>, as_json: bool) -> Result<()> {
    let connectors = desk.query(ListConnectors { session }).await?;
    if as_json {
        return Ok(output::line(json!(connectors))?);
    }
    if connectors.is_empty() {
        output::remark(
            "There is no connector. `pidesk-cli connectors add` reads the usual mcpServers JSON from stdin.",
        );
    }
    Ok(connectors.iter().try_for_each(print_state)?)
}

async fn add(desk: &Desk, replace: bool) -> Result<Exit> {
    if io::stdin().is_terminal() {
        output::remark(format!(
            "{RUNS_HERE}\nPaste the JSON, then press Ctrl+D (on Windows, Ctrl+Z and Enter)."
        ));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES).read_to_end(&mut bytes)?;
    let (json, encoding, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    if is_garbled {
        bail!("the JSON on stdin is not {} text", encoding.name());
    }
    let names = desk.query(AddConnectors { json: TypedKey(json.into()), replace }).await?;
    let mut added = desk.query(ListConnectors { session: None }).await?;
    added.retain(|it| names.contains(&it.name));
    output::remark(format!("Added {}.", names.join(", ")));
    if added.iter().any(|it| it.is_program) && !io::stdin().is_terminal() {
        output::remark(RUNS_HERE);
    }
    let mut exit = Exit::Done;
    for ConnectorStatus { name, .. } in added.into_iter().filter(|it| it.is_on) {
        if check(desk, name).await? != Exit::Done {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

async fn check(desk: &Desk, name: String) -> Result<Exit> {
    let status = desk.query(CheckConnector { name }).await?;
    print_state(&status)?;
    for tool in &status.tools {
        let permission = match tool.permission {
            Permission::Asks => "asks",
            Permission::Allowed => "allowed",
            Permission::Changed => "changed",
        };
        let hint = if tool.read_only { " (says that it only reads)" } else { "" };
        output::line(format!("  {permission:8} {}{hint}", tool.name))?;
        if tool.permission == Permission::Changed {
            tool.description
                .lines()
                .try_for_each(|line| output::line(format!("{:11}{line}", "")))?;
        }
    }
    print_log(&status)?;
    Ok(if status.state.is_faulty() { Exit::Failed } else { Exit::Done })
}

async fn allow(desk: &Desk, Tools { name, tools }: Tools) -> Result<()> {
    let listed = desk.query(ListConnectors { session: None }).await?;
    let status = match listed.into_iter().find(|it| it.name == name && !it.tools.is_empty()) {
        Some(status) => status,
        None => desk.query(CheckConnector { name: name.clone() }).await?,
    };
    let find = |wanted: &String| {
        status.tools.iter().find(|tool| tool.name == *wanted).with_context(|| {
            format!("{name} has listed no tool named {wanted}; `pidesk-cli connectors check {name}` prints their names")
        })
    };
    for tool in tools.iter().map(find).collect::<Result<Vec<_>>>()? {
        let digest = Some(tool.digest.clone());
        desk.query(AllowTool { name: name.clone(), tool: tool.name.clone(), digest }).await?;
        output::remark(format!("The agent can now call {} on {name} without asking.", tool.name));
    }
    Ok(())
}

async fn login(desk: &Desk, name: String) -> Result<Exit> {
    require_keyring(
        desk,
        "the sign-in; give the connector a token, in a header that names a variable",
    )
    .await?;
    let page = desk.query(BeginConnectorSignIn { name: name.clone() }).await?;
    output::remark(format!(
        "Sign in to {name} at this address, in a browser on this computer:\n{page}"
    ));
    // The address has been shown, so a browser that does not start is no obstacle.
    let _ = open::that_detached(&page);
    desk.query(FinishConnectorSignIn { name: name.clone() }).await?;
    check(desk, name).await
}

pub fn print_state(status: &ConnectorStatus) -> io::Result<()> {
    let ConnectorStatus { name, place, state, tools, unknown_allowed, .. } = status;
    let count = |wanted| tools.iter().filter(|tool| tool.permission == wanted).count();
    let mut line = format!("{name}: {state}{} · {place}", if status.is_on { "" } else { ", off" });
    if status.is_program {
        line += " on this computer";
    }
    if !tools.is_empty() {
        line += &format!(" · {} tools, {} allowed", tools.len(), count(Permission::Allowed));
    }
    if count(Permission::Changed) > 0 {
        line += &format!(", {} changed since they were allowed", count(Permission::Changed));
    }
    output::line(line)?;
    match state {
        ConnectorState::Failed(cause) => output::line(format!("  {cause}"))?,
        ConnectorState::NeedsSignIn => output::line(format!(
            "  Run `pidesk-cli connectors login {name}`, or give it a token."
        ))?,
        ConnectorState::NeverListed | ConnectorState::Ready | ConnectorState::Running => {}
    }
    if unknown_allowed.is_empty() {
        return Ok(());
    }
    output::line(format!("  Its allow names what it does not have: {}", unknown_allowed.join(", ")))
}

/// Only its end; the JSON has more.
pub fn print_log(status: &ConnectorStatus) -> io::Result<()> {
    let lines: Vec<_> = status.log.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LOG_LINES)..]
        .iter()
        .try_for_each(|line| output::line(format!("  log: {line}")))
}
