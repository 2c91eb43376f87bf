//! The way to the engine, and the one place that connects to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pidesk_protocol::sandbox::DockerStatus;
use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_settings::SandboxSettings;
use tokio_util::sync::CancellationToken;

use crate::control::Log;
use crate::discovery::Search;
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::patience::telling_if_slow;
use crate::prepare::{self, Prepare};

/// The images and containers of one data folder. Each call connects anew, as an engine can restart.
pub struct Sandboxes {
    settings: SandboxSettings,
    data_folder: PathBuf,
    log: Log,
    is_patient: bool,
    cancel: CancellationToken,
}

impl Sandboxes {
    /// Does no I/O.
    pub fn new(settings: SandboxSettings, data_folder: &Path) -> Self {
        let (data_folder, cancel) = (data_folder.to_owned(), CancellationToken::new());
        Self { settings, data_folder, log: Arc::new(|_| {}), is_patient: true, cancel }
    }

    /// `log` gets the progress of builds, and word of an engine that is slow to answer.
    pub fn attended(self, log: Log, cancel: CancellationToken) -> Self {
        Self { log, cancel, ..self }
    }

    /// For a report on the engine, which "not answering" serves better than a long wait.
    pub fn impatient(self) -> Self {
        Self { is_patient: false, ..self }
    }

    pub(crate) async fn connect(&self) -> Result<Docker> {
        let search = Search::on_this_machine(&self.settings);
        let found = async {
            match self.is_patient {
                true => telling_if_slow(search.wait_for(&self.settings), &*self.log).await,
                false => search.find(&self.settings).await,
            }
        };
        self.unless_cancelled(async { found.await.map_err(SandboxError::NoEngine) }).await
    }

    pub async fn status(&self) -> DockerStatus {
        Search::on_this_machine(&self.settings).status().await
    }

    /// Starts an engine whose status says `can_start`, and waits until it answers.
    pub async fn start_engine(&self) -> Result<DockerStatus> {
        Search::on_this_machine(&self.settings).start_engine().await
    }

    /// Builds and fetches nothing.
    pub async fn find_image(&self, environment: &Environment) -> Result<Option<SandboxImage>> {
        self.connect().await?.find_image(environment).await
    }

    pub async fn ensure_image(&self, environment: &Environment) -> Result<SandboxImage> {
        self.connect().await?.ensure_image(environment, &*self.log, &self.cancel).await
    }

    pub async fn has_image(&self, image: &SandboxImage) -> Result<bool> {
        self.connect().await?.has_image(image).await
    }

    pub async fn can_prepare_on(
        &self,
        environment: &Environment,
        image: &SandboxImage,
    ) -> Result<bool> {
        self.unless_cancelled(self.connect().await?.can_prepare_on(environment, image)).await
    }

    pub async fn find_prepared(&self, prepare: &Prepare<'_>) -> Result<Option<SandboxImage>> {
        prepare::find_prepared(&self.connect().await?, prepare).await
    }

    pub async fn prepare(&self, prepare: &Prepare<'_>) -> Result<SandboxImage> {
        prepare::prepare(&self.connect().await?, prepare, &*self.log, &self.cancel).await
    }

    /// Returns how many there were, once nothing of the session can write to its workspace any more.
    /// With no engine there is no container.
    pub async fn remove_containers(&self, session: &str) -> Result<usize> {
        let Ok(docker) = self.connect().await else { return Ok(0) };
        docker.remove_containers(&self.data_folder, session).await
    }

    /// Removes the containers of every session that no process owns.
    pub async fn reconcile(&self, is_owned: impl Fn(&str) -> bool) -> Result<usize> {
        self.connect().await?.reconcile(&self.data_folder, is_owned).await
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.ok_or(SandboxError::Cancelled)?
    }
}
