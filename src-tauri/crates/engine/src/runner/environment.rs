//! The session's sandbox, and the image that it runs.

use std::{path::Path, sync::Arc};

use pidesk_protocol::{
    api::{PrepareOffer, Scope},
    entry::Body,
    sandbox::{Environment, PreparePlan, SandboxSettings, SandboxState},
    session::SessionInfo,
    settings::Settings,
};
use pidesk_sandbox::{Docker, Prepare, ReadOnlyBind, Sandbox, SandboxSpec};
use pidesk_workspace::Workspace;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Runner,
    activity::{Reporter, Showing},
};
use crate::{
    Error, Result,
    session::{Claim, Session},
};

pub(super) struct HeldSandbox {
    sandbox: Sandbox,
    made_for: (SandboxSettings, String),
    /// The session stays ours while a container can write to it.
    claim: Option<Claim>,
    _watcher: AbortOnDropHandle<()>,
}

impl Session {
    /// Builds or pulls the environment's image and switches to it. Files and conversation stay.
    pub async fn set_environment(self: &Arc<Self>, environment: Environment) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        let showing = Showing::new(self, "Getting the environment's image");
        let reporter = showing.reporter();
        let docker = Docker::connect(&self.settings()?.sandbox).await?;
        let image =
            docker.ensure_image(&environment, &|text| reporter.log(text), &runner.cancel).await?;
        runner.stop_sandbox().await?;
        runner.record(|commit| {
            commit.update(|info: &mut SessionInfo| {
                info.environment = environment.clone();
                (info.image, info.prepared) = (Some(image.clone()), None);
            })?;
            Ok([commit.append(Body::Environment { environment, image })?])
        })?;
        self.remember_for_project(None)
    }

    /// What Prepare would run, and what the person should know first.
    pub async fn plan_prepare(self: &Arc<Self>) -> Result<PrepareOffer> {
        let project = self.project()?;
        let mut plan = pidesk_sandbox::plan_prepare(Path::new(&project));
        if let Some(command) = self.services.config.project_memory(&project)?.prepare_command {
            plan.command = command;
        }
        let changed = self.changes(Scope::Session, false).await?.files;
        Ok(PrepareOffer { plan, changed: changed.into_iter().map(|file| file.path).collect() })
    }

    /// Runs `command` in a container of its own that has network, and keeps what it installed.
    pub async fn prepare(self: &Arc<Self>, command: String) -> Result<()> {
        let project = self.project()?;
        let mut runner = Runner::take_idle(self).await?;
        let showing = Showing::new(self, "Installing the project's dependencies");
        let reporter = showing.reporter();
        let log = |text: &str| reporter.log(text);
        let docker = Docker::connect(&self.settings()?.sandbox).await?;
        let base = docker.ensure_image(&self.info()?.environment, &log, &runner.cancel).await?;
        let plan = PreparePlan {
            command: command.clone(),
            ..pidesk_sandbox::plan_prepare(Path::new(&project))
        };
        let prepared =
            docker.prepare(&self.preparation(&project, &plan, &base), &log, &runner.cancel).await;
        let image = match prepared {
            Ok(image) => image,
            Err(error) => {
                runner.append(Body::Prepare {
                    command,
                    image: None,
                    error: Some(error.to_string()),
                })?;
                return Err(error.into());
            }
        };
        runner.stop_sandbox().await?;
        runner.record(|commit| {
            commit.update(|info: &mut SessionInfo| info.prepared = Some(image.clone()))?;
            Ok([commit.append(Body::Prepare {
                command: command.clone(),
                image: Some(image),
                error: None,
            })?])
        })?;
        self.remember_for_project(Some(command))
    }

    pub async fn stop_sandbox(self: &Arc<Self>) -> Result<()> {
        Runner::take_idle(self).await?.stop_sandbox().await
    }

    pub(crate) async fn restart_sandbox(self: &Arc<Self>) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        runner.stop_sandbox().await?;
        runner.ready_sandbox(&self.settings()?, &self.workspace()?).await.map(drop)
    }

    fn project(&self) -> Result<String> {
        self.info()?.project.ok_or_else(|| Error::refused("this session has no project"))
    }

    fn preparation<'a>(
        &'a self,
        project: &'a str,
        plan: &'a PreparePlan,
        base: &'a pidesk_protocol::sandbox::SandboxImage,
    ) -> Prepare<'a> {
        Prepare {
            session: self.id.as_str(),
            data_folder: &self.services.config.home,
            project: Path::new(project),
            plan,
            base,
        }
    }

    fn remember_for_project(&self, prepare_command: Option<String>) -> Result<()> {
        let SessionInfo { project: Some(project), environment, .. } = self.info()? else {
            return Ok(());
        };
        let mut memory = self.services.config.project_memory(&project)?;
        memory.environment = environment;
        memory.prepare_command = prepare_command.or(memory.prepare_command);
        self.services.config.save_project_memory(&project, &memory)
    }
}

impl Runner {
    /// Takes up the images that were made for this project before. Nothing is built or fetched.
    pub(super) async fn adopt_project_environment(&mut self, project: &str) -> Result<()> {
        let session = self.session.clone();
        let memory = session.services.config.project_memory(project)?;
        if memory == Default::default() || session.info()?.environment != Environment::Default {
            return Ok(());
        }
        let Ok(docker) = Docker::connect(&session.settings()?.sandbox).await else { return Ok(()) };
        let Some(base) = docker.find_image(&memory.environment).await? else { return Ok(()) };
        self.record(|commit| {
            commit.update(|info: &mut SessionInfo| {
                (info.environment, info.image) = (memory.environment.clone(), Some(base.clone()))
            })?;
            Ok([commit.append(Body::Environment {
                environment: memory.environment,
                image: base.clone(),
            })?])
        })?;
        let Some(command) = memory.prepare_command else { return Ok(()) };
        let plan = PreparePlan { command, ..pidesk_sandbox::plan_prepare(Path::new(project)) };
        let Some(image) = docker.find_prepared(&session.preparation(project, &plan, &base)).await?
        else {
            return self.note("The project's lockfiles have changed since it was last prepared. Run Prepare again to install its dependencies.");
        };
        self.record(|commit| {
            commit.update(|info: &mut SessionInfo| info.prepared = Some(image.clone()))?;
            Ok([commit.append(Body::Prepare {
                command: plan.command,
                image: Some(image),
                error: None,
            })?])
        })
        .map(drop)
    }

    /// The sandbox, running.
    pub async fn ready_sandbox(
        &mut self,
        settings: &Settings,
        workspace: &Workspace,
    ) -> Result<Sandbox> {
        let wanted = (settings.sandbox.clone(), workspace.working_directory().to_owned());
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
            Ok(self.unless_stopped(sandbox.start()).await??)
        };
        if let Err(error) = started.await {
            self.drop_sandbox().await;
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

    fn new_sandbox(&self, made_for: (SandboxSettings, String)) -> Result<HeldSandbox> {
        let session = &self.session;
        let info = session.info()?;
        let reporter = Reporter::new(session);
        let bind = |mount: &pidesk_workspace::HostMount| ReadOnlyBind {
            host: mount.folder().to_owned(),
            name: mount.name().to_owned(),
        };
        let sandbox = Sandbox::new(SandboxSpec {
            session: session.id.to_string(),
            data_folder: session.services.config.home.clone(),
            workspace: session.layout.workspace()?,
            runtime_dir: session.layout.runtime(),
            binds: session.host_mounts()?.iter().map(bind).collect(),
            working_dir: made_for.1.clone(),
            image: info.chosen_image().cloned(),
            settings: made_for.0.clone(),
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
            Some(_) => self.save_background_writes().await,
            None => Ok(()),
        }
    }

    pub async fn stop_sandbox(&mut self) -> Result<()> {
        if self.drop_sandbox().await {
            self.save_background_writes().await
        } else {
            self.wait_for_saving().await
        }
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

    /// A process left in the background may have written since the last step.
    async fn save_background_writes(&mut self) -> Result<()> {
        self.wait_for_saving().await?;
        self.checkpoint_now(self.session.store.head()?.seq).await
    }
}
