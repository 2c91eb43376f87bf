//! The session's sandbox: started for a command, and held until it stops.

use std::{sync::Arc, time::Duration};

use pidesk_protocol::{
    entry::Body,
    sandbox::{SandboxSettings, SandboxState},
    session::SessionInfo,
    settings::Settings,
};
use pidesk_sandbox::{ReadOnlyFolder, Sandbox, SandboxSpec};
use pidesk_workspace::{HostMount, Workspace};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Runner,
    activity::{Reporter, Showing},
};
use crate::{
    Result,
    session::{Claim, Pending, Session},
};

/// How long a process that is ending waits for an engine that has already left a Stop unanswered.
const LAST_WAIT: Duration = Duration::from_secs(5);

/// What a container cannot change once it has started.
#[derive(PartialEq)]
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

pub(super) struct HeldSandbox {
    sandbox: Sandbox,
    made_for: Shape,
    /// The session stays ours while a container can write to it.
    claim: Option<Claim>,
    _watcher: AbortOnDropHandle<()>,
}

impl Session {
    pub async fn stop_sandbox(self: &Arc<Self>) -> Result<()> {
        Runner::take_idle(self).await?.stop_sandbox().await
    }

    pub(crate) async fn restart_sandbox(self: &Arc<Self>) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        runner.stop_sandbox().await?;
        runner.ready_sandbox(&self.settings()?, &self.workspace()?).await.map(drop)
    }
}

impl Runner {
    pub fn running_sandbox(&self) -> Option<Sandbox> {
        let held = self.state.sandbox.as_ref()?;
        (*held.sandbox.state().borrow() == SandboxState::Running).then(|| held.sandbox.clone())
    }

    /// The sandbox, running.
    pub async fn ready_sandbox(
        &mut self,
        settings: &Settings,
        workspace: &Workspace,
    ) -> Result<Sandbox> {
        let wanted = Shape::of(settings, workspace);
        if self.state.sandbox.as_ref().is_some_and(|held| held.made_for != wanted) {
            self.drop_sandbox().await;
        }
        let held = match self.state.sandbox.take() {
            Some(held) => held,
            None => self.new_sandbox(wanted)?,
        };
        let held = self.state.sandbox.insert(held);
        held.claim = Some(self.claim.clone());
        let sandbox = held.sandbox.clone();
        if *sandbox.state().borrow() != SandboxState::Running {
            self.start_sandbox(&sandbox, workspace).await?;
        }
        Ok(sandbox)
    }

    async fn start_sandbox(&mut self, sandbox: &Sandbox, workspace: &Workspace) -> Result<()> {
        let _showing = Showing::new(&self.session, "Starting the sandbox");
        let started = async {
            workspace.check_working_directory()?;
            self.mark_container(true)?;
            Ok(self.unless_stopped(sandbox.start()).await??)
        };
        if let Err(error) = started.await {
            self.drop_sandbox().await;
            self.mark_container(false)?;
            return Err(error);
        }
        let info = self.session.info()?;
        let Some(image) = sandbox
            .image()
            .filter(|image| info.prepared.is_none() && info.image.as_ref() != Some(image))
        else {
            return Ok(());
        };
        self.record(|commit| {
            commit.update(|info: &mut SessionInfo| info.image = Some(image.clone()))?;
            Ok([commit.append(Body::Environment { environment: info.environment, image })?])
        })
        .map(drop)
    }

    fn new_sandbox(&self, made_for: Shape) -> Result<HeldSandbox> {
        let session = &self.session;
        let info = session.info()?;
        let reporter = Reporter::new(session);
        let sandbox = Sandbox::new(SandboxSpec {
            session: session.id.to_string(),
            data_folder: session.services.config.home.clone(),
            workspace: session.layout.workspace()?,
            runtime_dir: session.layout.runtime(),
            folders: made_for.folders.clone(),
            working_dir: made_for.working_dir.clone(),
            image: info.chosen_image().cloned(),
            settings: made_for.settings.clone(),
            build_log: Some(Arc::new(move |text| reporter.log(text))),
        });
        let (mut states, session) = (sandbox.state(), Arc::downgrade(session));
        let watcher = tokio::spawn(async move {
            while states.changed().await.is_ok() {
                let (state, Some(session)) = (*states.borrow_and_update(), session.upgrade())
                else {
                    return;
                };
                session.change_live(|live| live.sandbox = state);
                if state == SandboxState::Stopped {
                    tokio::spawn(
                        async move { Runner::take(&session).await?.let_go_if_stopped().await },
                    );
                }
            }
        });
        Ok(HeldSandbox {
            sandbox,
            made_for,
            claim: None,
            _watcher: AbortOnDropHandle::new(watcher),
        })
    }

    async fn let_go_if_stopped(&mut self) -> Result<()> {
        let stopped = self
            .state
            .sandbox
            .as_mut()
            .filter(|held| *held.sandbox.state().borrow() == SandboxState::Stopped);
        match stopped.and_then(|held| held.claim.take()) {
            Some(_) => self.finish_with_container().await,
            None => Ok(()),
        }
    }

    pub async fn stop_sandbox(&mut self) -> Result<()> {
        let held = self.state.sandbox.as_ref();
        let is_stuck = held.is_some_and(|held| held.sandbox.stop_went_unanswered());
        let may_have_run = if is_stuck && self.session.live.borrow().closing {
            // The container then ends with this process, and the next one finds it still marked.
            tokio::time::timeout(LAST_WAIT, self.drop_sandbox()).await.unwrap_or(false)
        } else {
            self.drop_sandbox().await
        };
        if may_have_run { self.finish_with_container().await } else { self.wait_for_saving().await }
    }

    /// Says whether a container may have been running.
    pub(super) async fn drop_sandbox(&mut self) -> bool {
        let Some(HeldSandbox { sandbox, claim, _watcher: watcher, .. }) = self.state.sandbox.take()
        else {
            return false;
        };
        drop(watcher);
        // Fails only when the engine is gone, and then the closed connection ends the container.
        let _ = sandbox.stop().await;
        self.session.change_live(|live| live.sandbox = SandboxState::Stopped);
        claim.is_some()
    }

    /// Whether a container of this process may be running.
    pub(super) fn holds_container(&self) -> bool {
        self.state.sandbox.as_ref().is_some_and(|held| held.claim.is_some())
    }

    /// Once the container is gone: a process in its background may have written since the last step.
    pub(super) async fn finish_with_container(&mut self) -> Result<()> {
        self.wait_for_saving().await?;
        self.checkpoint_now(self.session.store.head()?.seq).await?;
        self.mark_container(false)
    }

    pub(super) fn mark_container(&self, exists: bool) -> Result<()> {
        self.session
            .commit(|commit| commit.update(|pending: &mut Pending| pending.container = exists))
    }
}
