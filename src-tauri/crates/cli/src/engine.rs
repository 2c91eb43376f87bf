//! `engine`, and the `--engine` of other commands.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{ListMountCopies, ReadEngine, SetEngine},
    sandbox::DockerStatus,
};
use pidesk_record::session::SessionId;

use crate::{
    output::{self, Exit},
    work,
};

#[derive(Args)]
pub struct Choose {
    id: SessionId,
    /// An address such as ssh://HOST, or a Docker context. This agrees that the files go there
    engine: Option<String>,
    /// Go back to the engine of the settings
    #[arg(long, conflicts_with = "engine")]
    reset: bool,
}

impl Choose {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Self { id, engine, reset } = self;
        if reset || engine.is_some() {
            work::attend(desk, &id, SetEngine { session: id.clone(), engine }).await?;
        }
        let status = desk.query(ReadEngine { session: id.clone() }).await?;
        output::line(&status)?;
        if matches!(status, DockerStatus::Ready { remote: Some(_), .. }) {
            for copy in desk.query(ListMountCopies { session: id }).await? {
                output::remark(format!("{copy} is copied there before a command."));
            }
        }
        Ok(if status.is_ready() { Exit::Done } else { Exit::Failed })
    }
}

#[derive(Args)]
pub struct EngineFlag {
    /// Run the session's commands at this address, such as ssh://HOST, or in this Docker context.
    /// This agrees that its files go there
    #[arg(long)]
    engine: Option<String>,
}

impl EngineFlag {
    pub fn request(self, session: &SessionId) -> Option<SetEngine> {
        self.engine.map(|engine| SetEngine { session: session.clone(), engine: Some(engine) })
    }

    pub async fn apply(self, desk: &Desk, session: &SessionId) -> Result<()> {
        match self.request(session) {
            Some(request) => work::attend(desk, session, request).await,
            None => Ok(()),
        }
    }
}
