//! Copying files into the workspace, all of them or none. They are staged beside it, and once the
//! record says that they are all there, they move in, also after a crash.

use std::{fs, io, path::Path};

use cap_std::{ambient_authority, fs::Dir};
use pidesk_history::Source;
use pidesk_record::{
    entry::{Body, Seq},
    pending::Pending,
    session::SessionInfo,
};
use pidesk_store::Slot;
use serde::{Deserialize, Serialize};

use super::staging::{Arrival, Staged, Staging};
use crate::{
    Client, Error, Result,
    folders::remove_folder,
    marks::Leftover,
    parts::{Checkpointer, Files, Journal, Live, Parts, relative},
    tasks::blocking,
};

/// The folder in the staging folder that is laid out as the workspace is.
const FILES: &str = "files";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    #[default]
    Idle,
    Copying,
    Moving(Arrival),
}

impl Slot for Stage {
    const NAME: &str = "arrival";
}

/// The parts that take files in.
#[derive(Clone, Copy)]
pub(crate) struct Intake<'a> {
    pub journal: &'a Journal,
    pub files: &'a Files,
    pub live: &'a Live,
    pub checkpointer: &'a Checkpointer,
}

impl<'a> From<&'a Parts> for Intake<'a> {
    fn from(Parts { journal, files, live, checkpointer, .. }: &'a Parts) -> Self {
        Self { journal, files, live, checkpointer }
    }
}

pub(super) async fn bring_in<T: Send + 'static>(
    Intake { journal, files, live, checkpointer }: Intake<'_>,
    label: &str,
    copy: impl FnOnce(&Staging) -> Staged<T> + Send + 'static,
) -> Result<T> {
    let mark = files.config.marks.set(&Leftover::Work(journal.id().clone()))?;
    let showing = live.show(label);
    journal.commit(|commit| commit.set(&Stage::Copying))?;
    let staged = {
        let (journal, session, live) = (journal.clone(), files.clone(), live.clone());
        blocking(move || {
            // An ephemeral session may have no folders yet.
            session.layout.workspace()?;
            let scratch = session.layout.staging();
            let files = scratch.join(FILES);
            remove_folder(&scratch)?;
            fs::create_dir_all(&files).map_err(Error::io("copy the files"))?;
            let (progress, cancel) = (&|progress| live.show_copied(progress), &live.cancel());
            let (arrival, value) =
                copy(&Staging { session: &session, files, scratch, progress, cancel })?;
            journal.commit(|commit| commit.set(&Stage::Moving(arrival.clone())))?;
            Ok((arrival, value))
        })
    };
    let (arrival, value) = match staged.await {
        Ok(staged) => staged,
        Err(error) => {
            remove_staging(files).await?;
            journal.commit(|commit| commit.set(&Stage::Idle))?;
            return mark.lift().and(Err(error));
        }
    };
    let checkpoint = move_in(journal, files, arrival).await?;
    mark.lift()?;
    drop(showing);
    match checkpoint {
        Some(step) => checkpointer.take_now(step).await?,
        // A command line that only makes the session should not wait for it: the next one will.
        None if files.history.is_none() || files.config.client == Client::Cli => {}
        None => checkpointer.start_baseline()?,
    }
    Ok(value)
}

/// Comes before any checkpoint, which would take half of the files for the agent's work.
pub(crate) async fn recover(journal: &Journal, files: &Files) -> Result<()> {
    match journal.store().get()? {
        Stage::Idle => remove_staging(files).await,
        Stage::Copying => {
            remove_staging(files).await?;
            give_up(
                journal,
                "PiDesk stopped while it was copying files in, so none of them were added.".into(),
            )
        }
        Stage::Moving(arrival) => match move_in(journal, files, arrival).await {
            Err(error @ Error::Store(_)) => Err(error),
            // Any other failure is in the record by now.
            _ => Ok(()),
        },
    }
}

/// Returns the entry whose checkpoint is now pending, unless there is no baseline yet.
async fn move_in(journal: &Journal, files: &Files, arrival: Arrival) -> Result<Option<Seq>> {
    let (own_files, moved) = (files.clone(), arrival.clone());
    let has_baseline = match blocking(move || take_in(&own_files, moved)).await {
        Ok(has_baseline) => has_baseline,
        Err(error) => {
            give_up(
                journal,
                format!("The files that were copied could not all be added: {error}"),
            )?;
            return remove_staging(files).await.and(Err(error));
        }
    };
    let checkpoint = journal.commit(|commit| {
        let body = match arrival {
            Arrival::Project { origin, report, .. } => {
                let project = origin.project.to_string_lossy().into_owned();
                commit.update(|info: &mut SessionInfo| info.project = Some(project.clone()))?;
                Body::Import { project, report }
            }
            Arrival::Attached(paths) | Arrival::Included(paths) => Body::Attach { paths },
        };
        let checkpoint = Some(commit.append(body)?.seq).filter(|_| has_baseline);
        commit.update(|pending: &mut Pending| pending.checkpoint = checkpoint)?;
        commit.set(&Stage::Idle)?;
        Ok(checkpoint)
    })?;
    files.layout.touch();
    remove_staging(files).await?;
    Ok(checkpoint)
}

fn give_up(journal: &Journal, text: String) -> Result<()> {
    journal.commit(|commit| {
        commit.set(&Stage::Idle)?;
        commit.append(Body::Note { text, for_model: false }).map(drop)
    })
}

async fn remove_staging(files: &Files) -> Result<()> {
    let staging = files.layout.staging();
    if staging.exists() { blocking(move || remove_folder(&staging)).await } else { Ok(()) }
}

/// Makes the staged files the person's files in the workspace, and says whether there is a
/// baseline. It can be repeated.
fn take_in(files: &Files, arrival: Arrival) -> Result<bool> {
    let open = |folder: &Path| Dir::open_ambient_dir(folder, ambient_authority());
    let (staged, workspace) = (files.layout.staging().join(FILES), files.layout.workspace()?);
    open(&staged)
        .and_then(|staged| move_new(&staged, &open(&workspace)?))
        .map_err(Error::io("move the files into the workspace"))?;
    let Some(history) = &files.history else { return Ok(false) };
    let inside = |paths: Vec<String>| {
        paths.iter().filter_map(|path| relative(path)).map(Into::into).collect()
    };
    let (paths, source) = match arrival {
        Arrival::Project { origin, names, .. } => {
            history.set_origin(*origin)?;
            (names, Source::Project)
        }
        Arrival::Attached(paths) => (inside(paths), Source::Attached),
        Arrival::Included(paths) => (inside(paths), Source::Project),
    };
    let has_baseline = history.has_baseline()?;
    if has_baseline {
        history.add_to_baseline(&paths, source)?;
    }
    Ok(has_baseline)
}

/// Folders are merged, and whatever else `into` has already stays. No link leads out of `into`.
fn move_new(from: &Dir, into: &Dir) -> io::Result<()> {
    for entry in from.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name();
        if into.symlink_metadata(&name).is_err() {
            from.rename(&name, into, &name)?;
        } else if entry.file_type()?.is_dir() && into.is_dir(&name) {
            move_new(&entry.open_dir()?, &into.open_dir(&name)?)?;
        }
    }
    Ok(())
}
