//! `shell`: the composer's `!` route.

use anyhow::Result;
use clap::{Args, builder::NonEmptyStringValueParser, value_parser};
use pidesk_engine::{Desk, Session};
use pidesk_protocol::{
    entry::{CallResult, CallStatus, Details, Origin},
    session::SessionId,
};
use serde_json::json;

use crate::{
    output::{self, Exit},
    work,
};

#[derive(Args)]
pub struct Shell {
    id: SessionId,
    #[arg(allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    command: String,
    /// Keep the command and its output from the model, as `!!` does
    #[arg(long)]
    private: bool,
    /// Seconds that the command may take, up to the most that the settings allow
    #[arg(long, value_name = "S", value_parser = value_parser!(u64).range(1..))]
    command_timeout: Option<u64>,
}

impl Shell {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let session = desk.session(&self.id)?;
        let origin = if self.private { Origin::PersonPrivate } else { Origin::Person };
        let mut arguments = json!({ "command": self.command });
        if let Some(seconds) = self.command_timeout {
            arguments["timeout"] = seconds.into();
        }
        let call = session.call_tool("bash", arguments, origin, Default::default());
        let result = work::attend(desk, &session, call).await?;
        let exit = print(&session, &result)?;
        session.catch_up_on_checkpoints().await?;
        if let Some(checkpoint) = session.store().checkpoint_of(result.call)? {
            crate::changes::remark_unsaved(&checkpoint.body);
        }
        Ok(exit)
    }
}

/// The command's output goes to stdout, and all that PiDesk says of it to stderr.
pub fn print(session: &Session, result: &CallResult) -> Result<Exit> {
    let Some(Details::Command { end, output_start, full_output, .. }) = &result.details else {
        output::remark(&result.text);
        return Ok(exit_of(result));
    };
    output::log(result.text.get(..*output_start).unwrap_or_default());
    match full_output {
        Some(path) => {
            let saved = session.workspace()?.read_bytes(path, u64::MAX)?;
            output::text(&String::from_utf8_lossy(&saved))?
        }
        None => output::text(result.command_output().unwrap_or_default())?,
    }
    if !end.is_success() {
        output::remark(end);
    }
    Ok(exit_of(result))
}

pub fn exit_of(result: &CallResult) -> Exit {
    match result.status {
        CallStatus::Ok => Exit::Done,
        CallStatus::Blocked | CallStatus::Held => Exit::Blocked,
        CallStatus::Error | CallStatus::Stale | CallStatus::NotRun | CallStatus::Interrupted => {
            Exit::Failed
        }
    }
}
