//! `apply` and `relocate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api,
    changes::{ApplyChoice, NewBranch, Recovered},
    losses::unrestored,
};
use pidesk_record::{
    changes::{ApplyReport, RefusalCause},
    entry::Seq,
    loss::in_words,
    review::CommitReport,
    session::SessionId,
};

use crate::{
    changes::{on_one_line, remark_if_moved_on},
    losses,
    output::{self, Exit},
    recovery::{remark_recovered, remark_troubles},
    work,
};

#[derive(Args)]
pub struct Apply {
    id: SessionId,
    /// Files or folders, as `changes` names them; all changes if none is given, and no hunk
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Of their files, only these hunks, by the ids that `changes --json` gives
    #[arg(long = "hunk", value_name = "HUNK_ID", num_args = 1..)]
    hunks: Vec<String>,
    /// Leave this file or folder out
    #[arg(long, value_name = "PATH")]
    except: Vec<String>,
    /// The checkpoint that you reviewed; a file that has changed since is refused
    #[arg(long, value_name = "SEQ")]
    checkpoint: Option<Seq>,
    /// Make one commit on this new branch, and leave your files, index and HEAD alone
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The commit's message, in place of a list of the files
    #[arg(long, short, value_name = "TEXT", requires = "branch", allow_hyphen_values = true)]
    message: Option<String>,
    /// Take back the last Apply
    #[arg(long, conflicts_with_all = ["paths", "hunks", "except", "checkpoint", "branch"])]
    undo: bool,
}

impl Apply {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (id, session) = (&self.id, self.id.clone());
        let recovered = remark_recovered(desk, id).await?;
        let Self { paths, hunks, except, checkpoint, .. } = self;
        let mut choice = ApplyChoice { paths, hunks, except, checkpoint, ..ApplyChoice::default() };
        if !self.undo {
            let lost = choice.among(unrestored(&losses::since(desk, id, 0).await?));
            if !lost.is_empty() {
                output::remark(format!(
                    "LOSS: the sandbox lost this content of yours, so your project loses it too: {}.\nTo take the Apply back: pidesk-cli apply {id} --undo",
                    in_words(&lost, ToString::to_string)
                ));
            }
        }
        if let Some(name) = self.branch {
            let branch = NewBranch { name, message: self.message };
            return print_commit(
                &work::attend(desk, id, api::ApplyToBranch { session, choice, branch }).await?,
            );
        }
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
                choice.is_repeat = repeated.is_some();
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

fn print_commit(report: &CommitReport) -> Result<Exit> {
    for file in &report.files {
        output::line(format!("{:8}  {}", file.status, on_one_line(&file.path)))?;
    }
    report.passed_over.iter().for_each(|file| output::remark(format!("Left out {file}")));
    report.refused.iter().for_each(|file| output::remark(format!("Refused {file}")));
    report.flagged.iter().for_each(|path| output::remark(format!("Can run by itself: {path}")));
    let Some(commit) = &report.commit else {
        output::remark("No branch was made. To take a part, name its files or use --except.");
        return Ok(Exit::Failed);
    };
    output::remark(format!("Committed {commit} to the new branch {}.", report.branch));
    Ok(Exit::Done)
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
