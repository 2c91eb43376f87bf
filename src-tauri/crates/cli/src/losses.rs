//! `restore`, and what the other commands say of lost content.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api,
    losses::{Loss, are_set_aside, unrestored},
};
use pidesk_record::{entry::Seq, loss::in_words, session::SessionId};

use crate::output;

#[derive(Args)]
pub struct Restore {
    pub id: SessionId,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Only what this step lost
    #[arg(long, value_name = "SEQ")]
    step: Option<Seq>,
}

impl From<Restore> for api::Restore {
    fn from(Restore { id, paths, step }: Restore) -> Self {
        Self { session: id, step, paths }
    }
}

/// Those of the steps after the entry `after`.
pub async fn since(desk: &Desk, id: &SessionId, after: Seq) -> Result<Vec<Loss>> {
    Ok(desk.query(api::ListLosses { session: id.clone(), after }).await?)
}

pub fn remark_unrestored(id: &SessionId, losses: &[Loss]) {
    let files = unrestored(losses);
    let names = in_words(&files, ToString::to_string);
    match files.total {
        0 => {}
        _ if are_set_aside(&files) => output::remark(format!(
            "Work of yours is only in the sandbox's git, and must be back in the files before you apply: {names}."
        )),
        _ => output::remark(format!(
            "LOSS: content of yours is gone from the sandbox: {names}.\nTo bring it back: pidesk-cli restore {id}"
        )),
    }
}
