//! The person's own MCP servers, as `doctor` and the settings show them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What anyone who adds a program is told.
pub const RUNS_HERE: &str = "A connector's program runs on this computer with your rights, outside the sandbox: \
    it can read your files and reach the network. Add only one that you trust.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorStatus {
    pub name: String,
    /// Its command, or the origin of its address.
    pub place: String,
    pub is_program: bool,
    /// In the session that was asked about, or else in a new one.
    pub is_on: bool,
    pub state: ConnectorState,
    /// As it last listed them.
    pub tools: Vec<ConnectorTool>,
    /// Names in its `allow` that it does not list.
    pub unknown_allowed: Vec<String>,
    /// The end of what it printed, and of what went wrong.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConnectorState {
    NeverListed,
    /// Its tools are known, and it starts when one is called.
    Ready,
    Running,
    NeedsSignIn,
    Failed(String),
}

impl ConnectorState {
    pub fn is_faulty(&self) -> bool {
        matches!(self, Self::NeedsSignIn | Self::Failed(_))
    }
}

impl fmt::Display for ConnectorState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NeverListed => "not tried",
            Self::Ready => "ready",
            Self::Running => "running",
            Self::NeedsSignIn => "signed out",
            Self::Failed(_) => "failed",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorTool {
    pub name: String,
    pub description: String,
    /// The server's claim.
    pub read_only: bool,
    /// Of this version of it.
    pub digest: String,
    pub permission: Permission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Asks,
    Allowed,
    /// It is in `allow`, but is no longer the tool that was allowed.
    Changed,
}
