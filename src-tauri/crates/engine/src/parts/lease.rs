//! The session's sandbox: started for a command, and held until it stops.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pidesk_protocol::sandbox::SandboxState;
use pidesk_record::{entry::Body, session::SessionInfo};
use pidesk_sandbox::{ReadOnlyFolder, Sandbox, SandboxSpec};
use pidesk_settings::{SandboxSettings, Settings};
use pidesk_workspace::{HostMount, Workspace};
use tokio_util::task::AbortOnDropHandle;

use super::{
    checkpointer::Checkpointer,
    files::Files,
    journal::{Claim, Journal},
    live::Live,
};
use crate::{Error, Result};

/// How long a process that is ending waits for an engine that has already left a Stop unanswered.
const LAST_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Lease {
    journal: Journal,
    files: Files,
    live: Live,
    checkpointer: Checkpointer,
    held: Mutex<Option<Held>>,
    /// Has [`Self::let_go_if_stopped`] called, under the session's lock.
    on_stopped: Arc<dyn Fn() + Send + Sync>,
}

struct Held {
    sandbox: Sandbox,
    made_for: Shape,
    /// The session stays ours while a container can write to it.
    claim: Option<Claim>,
    watcher: AbortOnDropHandle<()>,
}

/// What a container cannot change once it has started.
#[derive(Default, PartialEq)]
struct Shape {
    settings: SandboxSettings,
    working_dir: String,
    folders: Vec<ReadOnlyFolder>,
}

impl Shape {
    fn of(settings: &Settings, workspace: &Workspace) -> Self {
        let folder = |mount: &HostMount| ReadOnlyFolder {
            host: mount.folder().to_owned(),
            name: mount.name().to_owned(),
            is_private: mount.is_private(),
        };
        Self {
            settings: settings.sandbox.clone(),
            working_dir: workspace.working_directory().to_owned(),
            // A folder that was moved or unplugged must not keep every command from running.
            folders: workspace.mounts().filter(|it| it.folder().is_dir()).map(folder).collect(),
        }
    }
}

impl Lease {
    pub fn new(
        journal: Journal,
        files: Files,
        live: Live,
        checkpointer: Checkpointer,
        on_stopped: Arc<dyn Fn() + Send + Sync>,
    ) -> Self {
        Self { journal, files, live, checkpointer, held: Mutex::default(), on_stopped }
    }

    pub fn is_at_rest(&self) -> bool {
        self.held.lock().is_none()
    }

    /// Whether a container of this process may be running.
    pub fn holds_container(&self) -> bool {
        self.held.lock().as_ref().is_some_and(|held| held.claim.is_some())
    }

    /// The one that [`Self::ready`] last gave, until it is stopped here.
    pub fn sandbox(&self) -> Option<Sandbox> {
        self.held.lock().as_ref().map(|held| held.sandbox.clone())
    }

    pub fn running(&self) -> Option<Sandbox> {
        self.sandbox().filter(|sandbox| is_in(sandbox, SandboxState::Running))
    }

    /// The sandbox, running.
    pub async fn ready(&self, settings: &Settings, workspace: &Workspace) -> Result<Sandbox> {
        let wanted = Shape::of(settings, workspace);
        if self.held.lock().as_ref().is_some_and(|held| held.made_for != wanted) {
            self.discard().await;
        }
        let sandbox = match &mut *self.held.lock() {
            Some(held) => held.claimed(self.journal.claim()?),
            none => none.insert(self.new_sandbox(wanted)?).claimed(self.journal.claim()?),
        };
        if !is_in(&sandbox, SandboxState::Running) {
            Box::pin(self.start(&sandbox, workspace)).await?;
        }
        Ok(sandbox)
    }

    /// With synced files, brings the host's up to date with the container's, and the other way round.
    pub async fn catch_up(&self) -> Result<()> {
        let sandbox = match self.sandbox() {
            Some(sandbox) => sandbox,
            None if self.files.traces().has_unfetched() => {
                let settings = self.files.settings()?.sandbox;
                Sandbox::new(self.spec(&Shape { settings, ..Shape::default() })?)
            }
            None => return Ok(()),
        };
        for text in Box::pin(sandbox.catch_up()).await? {
            self.journal.append(Body::Note { text, for_model: true })?;
        }
        Ok(())
    }

    pub async fn stop(&self) -> Result<()> {
        let is_stuck =
            self.held.lock().as_ref().is_some_and(|it| it.sandbox.stop_went_unanswered());
        let may_have_run = if is_stuck && self.live.now().closing {
            // The container then ends with this process, and the next one finds it still marked.
            tokio::time::timeout(LAST_WAIT, self.discard()).await.unwrap_or(false)
        } else {
            self.discard().await
        };
        if may_have_run {
            self.finish_with_container().await
        } else {
            self.checkpointer.wait().await
        }
    }

    /// Ends the container and takes no checkpoint. Says whether one may have been running.
    pub async fn discard(&self) -> bool {
        let Some(Held { sandbox, claim, watcher, .. }) = self.held.lock().take() else {
            return false;
        };
        drop(watcher);
        // Fails only when the engine is gone, and then the closed connection ends the container.
        let _ = sandbox.stop().await;
        self.live.show_sandbox(SandboxState::Stopped);
        claim.is_some()
    }

    pub async fn let_go_if_stopped(&self) -> Result<()> {
        let claim = match &mut *self.held.lock() {
            Some(held) if is_in(&held.sandbox, SandboxState::Stopped) => held.claim.take(),
            _ => None,
        };
        if claim.is_some() { self.finish_with_container().await } else { Ok(()) }
    }

    /// Once the container is gone: a process in its background may have written since the last step.
    pub async fn finish_with_container(&self) -> Result<()> {
        if !self.live.now().closing {
            // What an engine that is out of reach still has is fetched when it is next needed.
            let _ = self.live.unless_stopped(self.catch_up()).await;
        }
        self.checkpointer.wait().await?;
        self.checkpointer.take_now(self.journal.store().head()?.seq).await?;
        self.mark_container(false)
    }

    async fn start(&self, sandbox: &Sandbox, workspace: &Workspace) -> Result<()> {
        let (_showing, session) = (self.live.show("Starting the sandbox"), self.journal.id());
        let started = async {
            workspace.check_working_directory()?;
            self.mark_container(true)?;
            Ok::<_, Error>(self.live.unless_stopped(sandbox.start()).await??)
        };
        if let Err(error) = started.await {
            tracing::warn!(%session, cause = error.for_log(), "the sandbox did not start");
            self.discard().await;
            self.mark_container(false)?;
            return Err(error);
        }
        tracing::info!(%session, "the sandbox started");
        let info = self.journal.info()?;
        let is_news =
            |image: &_| info.chosen_image().is_none() && info.image.as_ref() != Some(image);
        let Some(image) = sandbox.image().filter(is_news) else { return Ok(()) };
        self.journal.commit(|commit| {
            commit.update(|info: &mut SessionInfo| info.image = Some(image.clone()))?;
            let (environment, stack) = (info.environment, info.stack.map(Box::new));
            commit.append(Body::Environment { environment, image, stack }).map(drop)
        })
    }

    fn spec(&self, made_for: &Shape) -> Result<SandboxSpec> {
        let info = self.journal.info()?;
        Ok(SandboxSpec {
            session: self.journal.id().to_string(),
            data_folder: self.files.config.home.clone(),
            workspace: self.files.layout.workspace()?,
            runtime_dir: self.files.layout.runtime(),
            waiting_room: self.files.layout.waiting_room()?,
            folders: made_for.folders.clone(),
            copy_limit_bytes: self.files.settings()?.workspace.import_limit_bytes(),
            working_dir: made_for.working_dir.clone(),
            image: info.chosen_image().cloned(),
            is_ephemeral: info.ephemeral,
            // A file of settings that cannot be read stops a download, but no command.
            registries: self.files.config.registries(info.project.as_deref()).unwrap_or_default(),
            stack: info.stack.unwrap_or_default(),
            settings: made_for.settings.clone(),
            build_log: Some(self.live.log()),
        })
    }

    fn new_sandbox(&self, made_for: Shape) -> Result<Held> {
        let sandbox = Sandbox::new(self.spec(&made_for)?);
        let (mut states, live, on_stopped) =
            (sandbox.state(), self.live.clone(), self.on_stopped.clone());
        let watcher = tokio::spawn(async move {
            while states.changed().await.is_ok() {
                let state = *states.borrow_and_update();
                live.show_sandbox(state);
                if state == SandboxState::Stopped {
                    on_stopped();
                }
            }
        });
        Ok(Held { sandbox, made_for, claim: None, watcher: AbortOnDropHandle::new(watcher) })
    }

    fn mark_container(&self, exists: bool) -> Result<()> {
        self.journal.change_pending(|pending| pending.container = exists)
    }
}

impl Held {
    fn claimed(&mut self, claim: Claim) -> Sandbox {
        self.claim = Some(claim);
        self.sandbox.clone()
    }
}

fn is_in(sandbox: &Sandbox, state: SandboxState) -> bool {
    *sandbox.state().borrow() == state
}
