//! `sessions`, `fork`, `rename` and `delete`.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::api::{DeleteSession, ForkSession, ListSessions, RenameSession};
use pidesk_record::{entry::Seq, session::SessionId};
use serde_json::json;

use crate::output::{self, Exit};

#[derive(Args)]
pub struct List {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Only those whose title, prompts or answers hold this text
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl List {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let sessions = desk.query(ListSessions { search: self.search }).await?;
        if self.json {
            output::line(json!(sessions))?;
            return Ok(Exit::Done);
        }
        for session in sessions {
            let status = format!("{:?}", session.status).to_lowercase();
            let minute = session.updated.get(..16).unwrap_or_default().replace('T', " ");
            let about = session.error.or(session.title).or(session.project).unwrap_or_default();
            output::line(format!("{}  {status:11}  {minute:16}  {about}", session.id).trim_end())?;
        }
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Fork {
    id: SessionId,
    /// Any entry of the step to start from
    seq: Seq,
}

impl Fork {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        output::line(desk.query(ForkSession { session: self.id, seq: self.seq }).await?)?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Rename {
    id: SessionId,
    title: String,
}

impl Rename {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        desk.query(RenameSession { session: self.id, title: self.title }).await?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Delete {
    id: SessionId,
}

impl Delete {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        desk.query(DeleteSession { session: self.id }).await?;
        Ok(Exit::Done)
    }
}
