//! `sessions`, `fork`, `rename` and `delete`.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{entry::Seq, session::SessionId};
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
    pub fn run(self, desk: &Desk) -> Result<Exit> {
        let sessions = desk.list(self.search.as_deref());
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
        output::line(desk.fork(&desk.session(&self.id)?, self.seq).await?.id())?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Rename {
    id: SessionId,
    title: String,
}

impl Rename {
    pub fn run(self, desk: &Desk) -> Result<Exit> {
        desk.session(&self.id)?.rename(&self.title)?;
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Delete {
    id: SessionId,
}

impl Delete {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        desk.delete(&self.id).await?;
        Ok(Exit::Done)
    }
}
