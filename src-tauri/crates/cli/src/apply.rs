//! `apply` and `relocate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api,
    changes::{ApplyChoice, Recovered},
};
use pidesk_record::{
    changes::{ApplyReport, RefusalCause},
    entry::Seq,
    session::SessionId,
};

use crate::{
    changes::{on_one_line, remark_if_moved_on},
    output::{self, Exit},
    recovery::{remark_recovered, remark_troubles},
    work,
};

#[derive(Args)]
pub struct Apply {
    id: SessionId,
    /// Files or folders, as `changes` names them; all changes if none is given
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Leave this file or folder out
    #[arg(long, value_name = "PATH")]
    except: Vec<String>,
    /// The checkpoint that you reviewed; a file that has changed since is refused
    #[arg(long, value_name = "SEQ")]
    checkpoint: Option<Seq>,
    /// Take back the last Apply
    #[arg(long, conflicts_with_all = ["paths", "except", "checkpoint"])]
    undo: bool,
}

impl Apply {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (id, session) = (&self.id, self.id.clone());
        let recovered = remark_recovered(desk, id).await?;
        let left_a_mess = recovered.as_ref().is_some_and(|it| needs_a_look(&it.report));
        // Repeating what a crash cut finishes that, and an undo must not go on to the Apply before.
        let repeated =
            recovered.filter(|it| it.was_undo == self.undo && !it.report.applied.is_empty());
        let left_a_mess =
            left_a_mess || repeated.as_ref().is_some_and(|it| !it.report.refused.is_empty());
        let mut report = match &repeated {
            Some(Recovered { was_undo: true, .. }) => ApplyReport::default(),
            _ if self.undo => {
                work::attend(desk, id, api::UndoApply { session, apply: None }).await?
            }
            _ => {
                let Self { paths, except, checkpoint, .. } = self;
                let choice =
                    ApplyChoice { paths, except, checkpoint, is_repeat: repeated.is_some() };
                work::attend(desk, id, api::Apply { session, choice }).await?
            }
        };
        if let Some(repeated) = repeated {
            report.applied.splice(..0, repeated.report.applied);
        }
        print(&report, self.undo, &self.id)?;
        Ok(if report.refused.is_empty() && !needs_a_look(&report) && !left_a_mess {
            Exit::Done
        } else {
            Exit::Failed
        })
    }
}

/// Whether the project is neither as it was nor as it was to be.
fn needs_a_look(report: &ApplyReport) -> bool {
    !report.displaced.is_empty()
        || report.refused.iter().any(|it| it.cause == RefusalCause::ChangedMeanwhile)
}

fn print(report: &ApplyReport, is_undo: bool, id: &SessionId) -> Result<()> {
    if report.had_nothing_to_do() {
        output::remark(if is_undo {
            "Nothing of the last Apply is in the project."
        } else {
            "There is nothing to apply."
        });
    }
    for file in &report.applied {
        output::line(format!("{:8}  {}", file.status, on_one_line(&file.path)))?;
    }
    if !report.commit_message.is_empty() {
        output::remark(format!("A commit message to copy:\n\n{}\n", report.commit_message.trim()));
    }
    report.passed_over.iter().for_each(|file| output::remark(format!("Left out {file}")));
    remark_troubles(report);
    if !is_undo && report.applied.is_empty() && !report.refused.is_empty() {
        output::remark(
            "Nothing was applied. To take a part, name its files, with both ends of a move, or use --except.",
        );
    }
    if report.refused.iter().any(|refusal| refusal.cause.refresh_helps()) {
        output::remark(format!("To merge your newer work: pidesk-cli refresh {id}"));
    }
    Ok(())
}

#[derive(Args)]
pub struct Relocate {
    id: SessionId,
    /// Where the project is now
    folder: PathBuf,
}

impl Relocate {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Self { id, folder } = self;
        work::attend(desk, &id, api::Relocate { session: id.clone(), folder }).await?;
        remark_if_moved_on(desk, &id).await;
        Ok(Exit::Done)
    }
}
