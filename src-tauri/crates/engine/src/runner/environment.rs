//! The image that a session's commands run in, and Prepare.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use pidesk_protocol::{
    api::{PrepareOffer, Scope},
    entry::Body,
    sandbox::{Environment, PreparePlan, SandboxImage},
    session::SessionInfo,
};
use pidesk_sandbox::{Docker, Prepare};

use super::{Runner, activity::Showing};
use crate::{
    Error, Result, blocking,
    projects::ProjectMemory,
    session::{Pending, Session},
};

impl Session {
    /// Builds or pulls the environment's image and switches to it. Files and conversation stay.
    pub async fn set_environment(self: &Arc<Self>, environment: Environment) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        let showing = Showing::new(self, "Getting the environment's image");
        let reporter = showing.reporter();
        let log = |text: &str| reporter.log(text);
        let docker = runner.connect(&log).await?;
        let made = docker.ensure_image(&environment, &log, &runner.cancel).await;
        let image = made.or_else(|error| {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default();
            runner.note(format!("The environment was not changed. {cause}"))?;
            Err(Error::from(error))
        })?;
        runner.stop_sandbox().await?;
        runner.record_environment(environment, image.clone())?;
        let Some(project) = self.info()?.project else { return Ok(()) };
        self.remember_for_project(&project, None)?;
        runner.adopt_prepared(&docker, &project, &image).await
    }

    /// What Prepare would run, and what the person should know first.
    pub async fn plan_prepare(self: &Arc<Self>) -> Result<PrepareOffer> {
        let project = self.project()?;
        let command = self.services.config.project_memory(&project)?.prepare_command;
        let plan = plan(&project, command).await?;
        let unapplied = self.changes(Scope::Session, false).await?.files;
        // Applied files matter most: Prepare copies the project's folder, where they now are.
        let changed: BTreeSet<_> = unapplied
            .into_iter()
            .map(|file| file.path)
            .chain(self.store.applied_paths()?)
            .collect();
        Ok(PrepareOffer { plan, changed: changed.into_iter().collect() })
    }

    /// Runs `command` in a container of its own that has network, and keeps what it installed.
    pub async fn prepare(self: &Arc<Self>, command: String) -> Result<()> {
        let project = self.project()?;
        let mut runner = Runner::take_idle(self).await?;
        let showing = Showing::new(self, "Installing the project's dependencies");
        let reporter = showing.reporter();
        let log = |text: &str| reporter.log(text);
        let docker = runner.connect(&log).await?;
        let base = runner.base_for_prepare(&docker, &log).await?;
        let plan = plan(&project, Some(command.clone())).await?;
        self.commit(|commit| {
            commit.update(|pending: &mut Pending| pending.prepare = Some(command.clone()))
        })?;
        let prepared =
            docker.prepare(&self.preparation(&project, &plan, &base), &log, &runner.cancel).await;
        let outcome = prepared.as_ref().cloned().map_err(ToString::to_string);
        runner.record_prepare(command.clone(), outcome)?;
        prepared?;
        runner.stop_sandbox().await?;
        self.remember_for_project(&project, Some(command))
    }

    fn preparation<'a>(
        &'a self,
        project: &'a str,
        plan: &'a PreparePlan,
        base: &'a SandboxImage,
    ) -> Prepare<'a> {
        Prepare {
            session: self.id.as_str(),
            data_folder: &self.services.config.home,
            project: Path::new(project),
            plan,
            base,
        }
    }

    fn remember_for_project(&self, project: &str, prepare_command: Option<String>) -> Result<()> {
        let SessionInfo { environment, image, .. } = self.info()?;
        let earlier = self.services.config.project_memory(project)?;
        let memory = ProjectMemory {
            image: image.filter(|_| environment != Environment::Default),
            environment,
            prepare_command: prepare_command.or(earlier.prepare_command),
        };
        self.services.config.save_project_memory(project, &memory)
    }
}

impl Runner {
    async fn connect(&self, log: &(dyn Fn(&str) + Send + Sync)) -> Result<Docker> {
        let settings = self.session.settings()?.sandbox;
        Ok(self.unless_stopped(Docker::connect_aloud(&settings, log)).await??)
    }

    async fn base_for_prepare(
        &mut self,
        docker: &Docker,
        log: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<SandboxImage> {
        let SessionInfo { environment, image, .. } = self.session.info()?;
        let chosen = image.filter(|_| environment != Environment::Default);
        if let Some(image) = &chosen
            && self.unless_stopped(docker.can_prepare_on(&environment, image)).await??
        {
            return Ok(image.clone());
        }
        let base = docker.ensure_image(&environment, log, &self.cancel).await?;
        if chosen.is_some_and(|image| image != base) {
            self.stop_sandbox().await?;
            self.record_environment(environment, base.clone())?;
        }
        Ok(base)
    }

    /// Takes up the images that were made for this project before. Nothing is built or fetched.
    pub(super) async fn adopt_project_environment(&mut self, project: &str) -> Result<()> {
        let session = self.session.clone();
        let memory = session.services.config.project_memory(project)?;
        if memory == Default::default() || session.info()?.environment != Environment::Default {
            return Ok(());
        }
        let showing = Showing::new(&session, "Looking for the project's environment");
        let reporter = showing.reporter();
        let Ok(docker) = self.connect(&|text| reporter.log(text)).await else {
            return self.note("Docker did not answer, so the project's environment was not taken up. Choose it again once Docker runs.");
        };
        let base = match memory.image {
            Some(image) => docker.has_image(&image).await?.then_some(image),
            None => docker.find_image(&Environment::Default).await?,
        };
        let Some(base) = base else {
            return self.note("The image that this project used is no longer in Docker. Choose its environment again.");
        };
        self.record_environment(memory.environment, base.clone())?;
        self.adopt_prepared(&docker, project, &base).await
    }

    /// For a project that was prepared before: takes up the result if it fits `base`, or says so.
    async fn adopt_prepared(
        &mut self,
        docker: &Docker,
        project: &str,
        base: &SandboxImage,
    ) -> Result<()> {
        let session = self.session.clone();
        let Some(command) = session.services.config.project_memory(project)?.prepare_command else {
            return Ok(());
        };
        let plan = plan(project, Some(command)).await?;
        match docker.find_prepared(&session.preparation(project, &plan, base)).await? {
            Some(image) => self.record_prepare(plan.command, Ok(image)),
            None => self.note("The project's lockfiles, its image or PiDesk have changed since it was prepared. Run Prepare again to install its dependencies."),
        }
    }

    fn record_environment(&mut self, environment: Environment, image: SandboxImage) -> Result<()> {
        self.record(|commit| {
            commit.update(|info: &mut SessionInfo| {
                info.environment = environment.clone();
                (info.image, info.prepared) = (Some(image.clone()), None);
            })?;
            Ok([commit.append(Body::Environment { environment, image })?])
        })
        .map(drop)
    }

    /// A failure leaves the session on the image that it had.
    pub(super) fn record_prepare(
        &mut self,
        command: String,
        outcome: std::result::Result<SandboxImage, String>,
    ) -> Result<()> {
        let (image, error) = (outcome.clone().ok(), outcome.err());
        self.record(|commit| {
            commit.update(|pending: &mut Pending| pending.prepare = None)?;
            commit.update(|info: &mut SessionInfo| {
                info.prepared = image.clone().or(info.prepared.take())
            })?;
            Ok([commit.append(Body::Prepare { command, image, error })?])
        })
        .map(drop)
    }
}

/// What the lockfiles suggest, with the person's own command if they gave one.
async fn plan(project: &str, command: Option<String>) -> Result<PreparePlan> {
    let project = project.to_owned();
    let suggested =
        blocking(move || Ok(pidesk_sandbox::plan_prepare(Path::new(&project))?)).await?;
    Ok(PreparePlan { command: command.unwrap_or(suggested.command), ..suggested })
}
