//! Copying files into the workspace, all of them or none. They are staged beside it, and once the
//! record says that they are all there, they move in, also after a crash.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use pidesk_history::{Origin, Source};
use pidesk_protocol::{
    entry::{Body, Seq},
    session::SessionInfo,
    workspace::ImportReport,
};
use pidesk_store::Slot;
use pidesk_workspace::{Cancel, OnProgress};
use serde::{Deserialize, Serialize};

use super::{Runner, activity::Showing};
use crate::{
    Client, Error, Result, blocking,
    files::remove_folder,
    session::{Pending, Session},
    tools::relative,
    unfinished::Leftover,
};

/// The folder in the staging folder that is laid out as the workspace is.
const FILES: &str = "files";

/// What has been staged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Arrival {
    /// `names` are those at the top of the project.
    Project {
        origin: Box<Origin>,
        names: Vec<String>,
        report: Box<ImportReport>,
    },
    /// Paths in `/workspace`.
    Attached(Vec<String>),
    Included(Vec<String>),
}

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

/// With whatever else the caller wants to know of the copy.
pub(super) type Staged<T> = Result<(Arrival, T)>;

/// What a copy works with.
pub(super) struct Staging<'a> {
    pub session: &'a Session,
    /// What is put here goes to the same path in the workspace, unless something is there.
    pub files: PathBuf,
    /// For anything else that the copy needs meanwhile.
    pub scratch: PathBuf,
    pub progress: &'a OnProgress<'a>,
    pub cancel: &'a Cancel,
}

impl Runner {
    pub(super) async fn bring_in<T: Send + 'static>(
        &mut self,
        label: &str,
        copy: impl FnOnce(&Staging) -> Staged<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.session.clone();
        let mark = session.services.config.mark(&Leftover::Work(session.id.clone()))?;
        let showing = Showing::new(&session, label);
        session.commit(|commit| commit.set(&Stage::Copying))?;
        let (reporter, cancel) = (showing.reporter(), self.cancel.clone());
        let staged = blocking(move || {
            // An ephemeral session may have no folders yet.
            session.layout.workspace()?;
            let scratch = session.layout.staging();
            let files = scratch.join(FILES);
            remove_folder(&scratch)?;
            fs::create_dir_all(&files).map_err(Error::io("copy the files"))?;
            let progress = &move |progress| reporter.progress(progress);
            let (arrival, value) =
                copy(&Staging { session: &session, files, scratch, progress, cancel: &cancel })?;
            session.commit(|commit| commit.set(&Stage::Moving(arrival.clone())))?;
            Ok((arrival, value))
        });
        let (arrival, value) = match staged.await {
            Ok(staged) => staged,
            Err(error) => {
                self.remove_staging().await?;
                self.session.commit(|commit| commit.set(&Stage::Idle))?;
                return mark.lift().and(Err(error));
            }
        };
        let checkpoint = self.move_in(arrival).await?;
        mark.lift()?;
        drop(showing);
        match checkpoint {
            Some(step) => self.checkpoint_now(step).await?,
            // A command line that only makes the session should not wait for it: the next one will.
            None if self.session.history.is_none()
                || self.session.services.config.client == Client::Cli => {}
            None => self.start_baseline(),
        }
        Ok(value)
    }

    /// Comes before any checkpoint, which would take half of the files for the agent's work.
    pub(super) async fn recover_arrival(&mut self) -> Result<()> {
        match self.session.store.get()? {
            Stage::Idle => self.remove_staging().await,
            Stage::Copying => {
                self.remove_staging().await?;
                self.give_up(
                    "PiDesk stopped while it was copying files in, so none of them were added."
                        .into(),
                )
            }
            Stage::Moving(arrival) => match self.move_in(arrival).await {
                Err(error @ Error::Store(_)) => Err(error),
                // Any other failure is in the record by now.
                _ => Ok(()),
            },
        }
    }

    /// Returns the entry whose checkpoint is now pending, unless there is no baseline yet.
    async fn move_in(&mut self, arrival: Arrival) -> Result<Option<Seq>> {
        let (session, moved) = (self.session.clone(), arrival.clone());
        let has_baseline = match blocking(move || session.take_in(moved)).await {
            Ok(has_baseline) => has_baseline,
            Err(error) => {
                self.give_up(format!(
                    "The files that were copied could not all be added: {error}"
                ))?;
                return self.remove_staging().await.and(Err(error));
            }
        };
        let [seq] = self.record(|commit| {
            let body = match arrival {
                Arrival::Project { origin, report, .. } => {
                    let project = origin.project.to_string_lossy().into_owned();
                    commit.update(|info: &mut SessionInfo| info.project = Some(project.clone()))?;
                    Body::Import { project, report }
                }
                Arrival::Attached(paths) | Arrival::Included(paths) => Body::Attach { paths },
            };
            let entry = commit.append(body)?;
            commit.update(|pending: &mut Pending| {
                pending.checkpoint = has_baseline.then_some(entry.seq)
            })?;
            commit.set(&Stage::Idle)?;
            Ok([entry])
        })?;
        self.session.layout.touch();
        self.remove_staging().await?;
        Ok(has_baseline.then_some(seq))
    }

    fn give_up(&mut self, text: String) -> Result<()> {
        self.record(|commit| {
            commit.set(&Stage::Idle)?;
            Ok([commit.append(Body::Note { text, for_model: false })?])
        })
        .map(drop)
    }

    async fn remove_staging(&self) -> Result<()> {
        let staging = self.session.layout.staging();
        if staging.exists() { blocking(move || remove_folder(&staging)).await } else { Ok(()) }
    }
}

impl Session {
    /// Makes the staged files the person's files in the workspace, and says whether there is a
    /// baseline. It can be repeated.
    fn take_in(&self, arrival: Arrival) -> Result<bool> {
        let open = |folder: &Path| Dir::open_ambient_dir(folder, ambient_authority());
        let (staged, workspace) = (self.layout.staging().join(FILES), self.layout.workspace()?);
        open(&staged)
            .and_then(|staged| move_new(&staged, &open(&workspace)?))
            .map_err(Error::io("move the files into the workspace"))?;
        let Some(history) = &self.history else { return Ok(false) };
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
