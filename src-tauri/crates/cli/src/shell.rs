//! `shell`: the composer's `!` route.

use anyhow::Result;
use clap::{Args, builder::NonEmptyStringValueParser, value_parser};
use pidesk_engine::Desk;
use pidesk_protocol::api::{ReadOutput, ReadUnsaved, RunCommand};
use pidesk_record::{
    entry::{CallResult, CallStatus, Details},
    loss::CANNOT_CHECK,
    sandbox::NOT_SYNCED,
    session::SessionId,
};

use crate::{
    engine::EngineFlag,
    losses,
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
    #[command(flatten)]
    engine: EngineFlag,
}

impl Shell {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Self { id, command, private, command_timeout: seconds, engine } = self;
        engine.apply(desk, &id).await?;
        let result =
            work::attend(desk, &id, RunCommand { session: id.clone(), command, private, seconds })
                .await?;
        let exit = print(desk, &id, &result).await?;
        let unsaved = desk.query(ReadUnsaved { session: id.clone(), step: result.call }).await?;
        losses::remark_unrestored(&id, &losses::since(desk, &id, result.call - 1).await?);
        unsaved.iter().for_each(crate::changes::remark_unsaved);
        Ok(exit)
    }
}

/// The command's output goes to stdout, and all that PiDesk says of it to stderr.
pub async fn print(desk: &Desk, id: &SessionId, result: &CallResult) -> Result<Exit> {
    let Some(Details::Command { end, output_start, output_end, full_output }) = &result.details
    else {
        output::remark(&result.text);
        return Ok(exit_of(result));
    };
    output::log(result.text.get(..*output_start).unwrap_or_default());
    match full_output {
        Some(path) => output::text(
            &desk.query(ReadOutput { session: id.clone(), path: path.clone() }).await?,
        )?,
        None => output::text(result.command_output().unwrap_or_default())?,
    }
    if !end.is_success() {
        output::remark(end);
    }
    let remarks = result.text.get(*output_end..).unwrap_or_default().lines();
    remarks
        .filter(|line| line.starts_with(CANNOT_CHECK) || line.starts_with(NOT_SYNCED))
        .for_each(output::remark);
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
