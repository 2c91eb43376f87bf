//! `save` and `encoding`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::api::{ChooseEncoding, SaveAnswerFiles};
use pidesk_record::{entry::Seq, session::SessionId};

use crate::output::{self, Exit};

#[derive(Args)]
pub struct Save {
    id: SessionId,
    /// Where to make that folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Any entry of the turn; without it, the last turn
    #[arg(long, value_name = "SEQ")]
    turn: Option<Seq>,
}

#[derive(Args)]
pub struct Encoding {
    id: SessionId,
    /// In the workspace
    path: String,
    /// Such as windows-1252; without it, the choice is forgotten
    name: Option<String>,
}

impl Save {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let request = SaveAnswerFiles { session: self.id, seq: self.turn, parent: self.folder };
        output::line(desk.query(request).await?.display())?;
        Ok(Exit::Done)
    }
}

impl Encoding {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        desk.query(ChooseEncoding { session: self.id, path: self.path, encoding: self.name })
            .await?;
        Ok(Exit::Done)
    }
}
