//! `changes`, `discard`, `refresh` and `rewind`.

use std::io::{self, BufWriter};

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{self, CompareProject, ListChanges, PreviewRewind, ProjectState, ReadSession, Revised},
    changes::{Refreshed, Revision, RewindPreview, Rewound},
    review::{Detail, FileVersion, Outline, Scope},
    session::Unsaved,
};
use pidesk_record::{
    changes::{Capped, ChangeStatus, FileChange, NotCovered, RefusalCause},
    entry::Seq,
    session::SessionId,
};
use serde_json::{Value, json};

use crate::{
    losses,
    output::{self, Exit},
    recovery::remark_recovered,
    work,
};

#[derive(Args)]
pub struct Changes {
    id: SessionId,
    /// Print a JSON array of {"path", "status"}, with "hunks" for a modified text file
    #[arg(long)]
    json: bool,
    /// Print a patch for `git apply`
    #[arg(long, conflicts_with_all = ["json", "last_turn", "ignored"])]
    patch: bool,
    /// Only what the last turn changed
    #[arg(long)]
    last_turn: bool,
    /// Also list paths that the project ignores
    #[arg(long)]
    ignored: bool,
}

impl Changes {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (id, session) = (&self.id, || self.id.clone());
        remark_recovered(desk, id).await?;
        losses::remark_unrestored(id, &losses::since(desk, id, 0).await?);
        if self.patch {
            let left_out = desk.write_patch(id, BufWriter::new(io::stdout())).await?;
            left_out.iter().for_each(|file| output::remark(format!("Not in the patch: {file}")));
            let is_whole = left_out.iter().all(|file| {
                matches!(file.cause, RefusalCause::Apart(reason) if !reason.holds_up_the_rest())
            });
            return Ok(if is_whole { Exit::Done } else { Exit::Failed });
        }
        let scope = if self.last_turn { Scope::LastTurn } else { Scope::Session };
        let changes = desk
            .query(ListChanges { session: session(), scope, include_ignored: self.ignored })
            .await?;
        if self.json {
            output::line(with_hunks(desk, id, &changes).await?)?;
        } else {
            let (ordinary, apart): (Vec<_>, Vec<_>) = changes
                .files
                .iter()
                .map(|file| &file.change)
                .partition(|file| file.apart.is_none());
            ordinary.iter().try_for_each(|file| output::line(row(file)))?;
            if !apart.is_empty() {
                output::remark("Applied only if you name them:");
                apart.iter().try_for_each(|file| output::line(row(file)))?;
            }
            if !ordinary.is_empty()
                && !self.last_turn
                && desk.query(ReadSession { session: session() }).await?.info.project.is_some()
            {
                output::remark(format!(
                    "To apply just what is listed: pidesk-cli apply {} --checkpoint {}",
                    self.id, changes.comparison.until
                ));
            }
        }
        remark_if_moved_on(desk, id).await;
        Ok(Exit::Done)
    }
}

async fn with_hunks(desk: &Desk, id: &SessionId, changes: &Outline) -> Result<Value> {
    let mut listed: Vec<_> = changes.files.iter().map(|file| json!(file.change)).collect();
    let pairs = changes.files.iter().map(|file| &file.change).zip(&mut listed);
    let (files, places): (Vec<_>, Vec<_>) = pairs
        .filter(|(file, _)| file.status == ChangeStatus::Modified || file.moved_from.is_some())
        .map(|(file, place)| (file.into(), place))
        .unzip();
    if !files.is_empty() {
        let (session, comparison) = (id.clone(), changes.comparison);
        let diffs =
            desk.query(api::ReadDiffs { session, comparison, files, detail: Detail::Lines });
        for (diff, place) in diffs.await?.into_iter().zip(places) {
            let is_file = |version: Option<&FileVersion>| version.is_some_and(|it| !it.link);
            if diff.hidden.is_none()
                && is_file(diff.before.as_ref())
                && is_file(diff.after.as_ref())
            {
                place["hunks"] = json!(diff.hunks);
            }
        }
    }
    Ok(listed.into())
}

#[derive(Args)]
pub struct Discard {
    id: SessionId,
    /// Files or folders, as `changes` names them; `.` for every change
    #[arg(value_name = "PATH", required_unless_present = "hunks")]
    paths: Vec<String>,
    /// Of their files, only these hunks, by the ids that `changes --json` gives
    #[arg(long = "hunk", value_name = "HUNK_ID", num_args = 1..)]
    hunks: Vec<String>,
}

impl Discard {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let Self { id, paths, hunks } = self;
        remark_recovered(desk, &id).await?;
        let revise =
            api::Revise { session: id.clone(), revision: Revision::Discard { paths, hunks } };
        let Revised { files, undo } = work::attend(desk, &id, revise).await?;
        print_capped(&files, |file| format!("discarded  {}", on_one_line(&file.to_string())))?;
        remark_undo(&id, undo);
        Ok(Exit::Done)
    }
}

pub async fn remark_if_moved_on(desk: &Desk, id: &SessionId) {
    match desk.query(CompareProject { session: id.clone() }).await {
        Ok(ProjectState::Unchanged) => {}
        Ok(ProjectState::Elsewhere) => output::remark(format!(
            "Could not compare with the project, which is no longer where it was. To point to it: pidesk-cli relocate {id} FOLDER"
        )),
        Ok(ProjectState::MovedOn) => output::remark(format!(
            "The project has changed since it was copied in. To merge that: pidesk-cli refresh {id}"
        )),
        Err(error) => output::remark(format!("Could not compare with the project: {error}")),
    }
}

pub fn remark_unsaved(unsaved: &Unsaved) {
    match unsaved {
        Unsaved::Step { cause } => {
            output::remark(format!("A step's files could not be saved for rewind: {cause}"))
        }
        Unsaved::Unchecked(files) => {
            remark_not_covered("Cannot be checked for loss or restored", files)
        }
        Unsaved::Files(files) => remark_not_covered("Not saved for rewind", files),
    }
}

fn remark_undo(id: &SessionId, seq: Seq) {
    output::remark(format!("To undo this: pidesk-cli rewind {id} {seq}"));
}

fn row(file: &FileChange) -> String {
    let notes = [
        file.moved_from.as_ref().map(|source| format!("moved from {}", on_one_line(source))),
        file.apart.map(|reason| reason.label().to_owned()),
        file.not_covered.map(|reason| format!("not saved: {reason}")),
        file.runs_by_itself.then(|| "runs by itself".to_owned()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!("  ({note})")).collect();
    format!("{:8}  {}{notes}", file.status, on_one_line(&file.path))
}

/// A name with a line end in it must not pass for two rows.
pub fn on_one_line(path: &str) -> String {
    path.replace('\n', "\\n")
}

fn remark_not_covered(what: &str, list: &Capped<NotCovered>) {
    output::remark_each(list, |file| format!("{what}: {} ({})", file.path, file.reason));
}

#[derive(Args)]
pub struct Refresh {
    id: SessionId,
}

impl Refresh {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (id, session) = (&self.id, || self.id.clone());
        remark_recovered(desk, id).await?;
        let Refreshed { report, undo } =
            work::attend(desk, id, api::Refresh { session: session() }).await?;
        print_capped(&report.updated, row)?;
        report.merged.iter().try_for_each(|path| output::line(format!("merged    {path}")))?;
        report
            .conflicts
            .iter()
            .for_each(|conflict| output::remark(format!("Conflict in {conflict}")));
        report.skipped.iter().for_each(|refusal| output::remark(format!("Skipped {refusal}")));
        report.git.iter().for_each(output::remark);
        undo.into_iter().for_each(|seq| remark_undo(&self.id, seq));
        let clean = report.conflicts.is_empty() && report.skipped.is_empty();
        Ok(if clean { Exit::Done } else { Exit::Failed })
    }
}

fn print_capped<T>(files: &Capped<T>, row: impl Fn(&T) -> String) -> io::Result<()> {
    files.items.iter().try_for_each(|file| output::line(row(file)))?;
    if files.omitted() > 0 {
        output::line(format!("… and {} more", files.omitted()))
    } else {
        Ok(())
    }
}

#[derive(Args)]
pub struct Rewind {
    id: SessionId,
    /// Any entry of the step to go back to
    seq: Seq,
    /// Only show what would change
    #[arg(long)]
    preview: bool,
}

impl Rewind {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (id, session) = (&self.id, || self.id.clone());
        if self.preview {
            print_rewind(&desk.query(PreviewRewind { session: session(), seq: self.seq }).await?)?;
        } else {
            let Rewound { files, undo } =
                work::attend(desk, id, api::Rewind { session: session(), seq: self.seq }).await?;
            print_rewind(&files)?;
            remark_undo(&self.id, undo);
        }
        Ok(Exit::Done)
    }
}

fn print_rewind(rewind: &RewindPreview) -> io::Result<()> {
    print_capped(&rewind.changed, row)?;
    remark_not_covered("Left as it is", &rewind.not_covered);
    remark_not_covered("An undo cannot bring back", &rewind.irreversible);
    output::remark_each(&rewind.outside, |call| format!("A rewind cannot take back: {call}"));
    if let Some(cause) = &rewind.failed_checkpoint {
        output::remark(format!(
            "That step's checkpoint failed ({cause}); an earlier one stands in."
        ));
    }
    Ok(())
}
