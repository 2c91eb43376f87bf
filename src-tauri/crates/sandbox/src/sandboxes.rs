//! The way to the engine, and the one place that connects to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pidesk_environment::Addition;
use pidesk_protocol::sandbox::{DockerStatus, RemoteEngine};
use pidesk_protocol::storage::Stored;
use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_record::stack::{Dependencies, Stack};
use pidesk_registries::Registries;
use pidesk_settings::SandboxSettings;
use tokio_util::sync::CancellationToken;

use crate::control::Log;
use crate::discovery::Search;
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::patience::telling_if_slow;
use crate::provenance::Used;
use crate::recipe::Recipe;
use crate::relay::open_route;
use crate::route::Route;
use crate::setup::{self, Added, Ledger, Plan, Prepared, Site, Workshop};
use crate::storage::{self, Needs};
use crate::synced::VOLUME_PREFIX;
use crate::volumes;

/// The images and containers of one data folder. Each call connects anew, as an engine can restart.
pub struct Sandboxes {
    settings: SandboxSettings,
    data_folder: PathBuf,
    registries: Registries,
    log: Log,
    is_patient: bool,
    cancel: CancellationToken,
}

impl Sandboxes {
    /// Does no I/O.
    pub fn new(settings: SandboxSettings, data_folder: &Path) -> Self {
        let (data_folder, cancel) = (data_folder.to_owned(), CancellationToken::new());
        Self {
            settings,
            data_folder,
            registries: Registries::default(),
            log: Arc::new(|_| {}),
            is_patient: true,
            cancel,
        }
    }

    /// `log` gets the progress of builds, and word of an engine that is slow to answer.
    pub fn attended(self, log: Log, cancel: CancellationToken) -> Self {
        Self { log, cancel, ..self }
    }

    /// For whatever is downloaded.
    pub fn with_registries(self, registries: Registries) -> Self {
        Self { registries, ..self }
    }

    /// With another engine than the settings', named as `docker_host` would name it.
    pub fn on(mut self, engine: String) -> Self {
        self.settings.docker_host = Some(engine);
        self
    }

    /// For a report on the engine, which "not answering" serves better than a long wait.
    pub fn impatient(self) -> Self {
        Self { is_patient: false, ..self }
    }

    pub(crate) async fn connect(&self) -> Result<Docker> {
        let search = Search::on_this_machine(&self.settings);
        if let Some(remote) = search.remote(&self.settings).filter(|it| !it.is_agreed) {
            return Err(SandboxError::NotAgreed(remote));
        }
        let found = async {
            match self.is_patient {
                true => telling_if_slow(search.wait_for(&self.settings), &*self.log).await,
                false => search.find(&self.settings).await,
            }
        };
        let docker =
            self.unless_cancelled(async { found.await.map_err(SandboxError::NoEngine) }).await?;
        Ok(Docker { route: Route::direct(&self.settings, &self.registries), ..docker })
    }

    pub async fn status(&self) -> DockerStatus {
        let found = Search::on_this_machine(&self.settings).find(&self.settings).await;
        found.map_or_else(|status| status, |docker| docker.status())
    }

    /// The engine, if it is on another computer. It is not contacted.
    pub fn remote(&self) -> Option<RemoteEngine> {
        Search::by_name_only(&self.settings).remote(&self.settings)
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
        let (mut docker, _relay);
        docker = self.connect().await?;
        if matches!(Recipe::of(environment, &self.settings), Recipe::Packages(_)) {
            let route;
            (route, _relay) =
                self.unless_cancelled(open_route(&docker, &self.registries, &*self.log)).await?;
            docker.route = route;
        }
        let image = docker.ensure_image(environment, &*self.log, &self.cancel).await;
        image.inspect(|it| self.used().note(&it.digest))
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

    /// Whether all of a stack that was made earlier is still there.
    pub async fn has_stack(&self, stack: &Stack) -> Result<bool> {
        let docker = self.connect().await?;
        let layers = stack
            .current
            .dependencies
            .iter()
            .flat_map(|it| [volumes::files_of(it), volumes::home_of(it)]);
        let names: Vec<_> =
            layers.chain(stack.toolchains.iter().map(|it| it.volume.clone())).collect();
        for name in names {
            if volumes::find(&docker, &name).await?.is_none() {
                return Ok(false);
            }
        }
        match &stack.current.image {
            Some(image) => docker.has_image(image).await,
            None => Ok(true),
        }
    }

    /// Sets a project up, unless nothing has changed since `earlier` was made.
    pub async fn prepare(
        &self,
        site: Site<'_>,
        plan: Plan<'_>,
        earlier: Option<Prepared>,
    ) -> Result<Prepared> {
        let docker = self.connect().await?;
        let shop = self.workshop(&docker, site);
        let prepared =
            shop.complete(Box::pin(setup::prepare(&shop, plan, earlier)), &self.cancel).await;
        prepared.inspect(|it| self.used().note_stack(&it.stack))
    }

    pub async fn add(&self, site: Site<'_>, addition: &Addition, stack: Stack) -> Result<Added> {
        let docker = self.connect().await?;
        let shop = self.workshop(&docker, site);
        let added = shop.complete(Box::pin(setup::add(&shop, addition, stack)), &self.cancel).await;
        added.inspect(|it| self.used().note_stack(&it.stack))
    }

    /// The same stack on the site's image, in place of the one that it was made on.
    pub async fn rebase(&self, site: Site<'_>, stack: Stack) -> Result<Stack> {
        let docker = self.connect().await?;
        let shop = self.workshop(&docker, site);
        let rebased = shop.complete(Box::pin(setup::rebase(&shop, stack)), &self.cancel).await;
        rebased.inspect(|it| self.used().note_stack(it))
    }

    /// A tar archive of one of the layer's folders.
    pub async fn copy_of_folder(
        &self,
        site: Site<'_>,
        layer: &Dependencies,
        folder: &String,
    ) -> Result<Vec<u8>> {
        let docker = self.connect().await?;
        let shop = self.workshop(&docker, site);
        shop.complete(Box::pin(setup::copy_of_folder(&shop, layer, folder)), &self.cancel).await
    }

    /// Drops what the session's commands wrote into its dependency folders and its home folder.
    pub async fn reset_layers(&self, session: &str) -> Result<()> {
        self.remove_own(session, |volume| !volume.starts_with(VOLUME_PREFIX)).await
    }

    /// Removes all that is the session's own: its containers, and its files with them.
    pub async fn remove_session(&self, session: &str) -> Result<()> {
        self.remove_own(session, |_| true).await
    }

    /// The session's containers, and then those of its volumes that are `unwanted`.
    async fn remove_own(&self, session: &str, unwanted: fn(&str) -> bool) -> Result<()> {
        let docker = self.connect().await?;
        docker.remove_containers(&self.data_folder, session).await?;
        volumes::remove_labelled(&docker, docker.labels(&self.data_folder, session), unwanted).await
    }

    /// Lets go of the holder's layers, and removes all that nobody holds any more.
    pub async fn release_layers(&self, holder: &str) -> Result<()> {
        let ledger = Ledger::of(&self.data_folder);
        if !ledger.holds_any(holder) {
            return Ok(());
        }
        ledger.release(holder)?;
        self.reset_layers(holder).await?;
        let docker = self.connect().await?;
        for layer in ledger.unheld() {
            volumes::remove_layer(&docker, &layer).await?;
            ledger.forget(&layer)?;
        }
        Ok(())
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

    /// PiDesk's images and toolchains on the engine, and this data folder's volumes.
    pub async fn stored(&self, needs: &Needs) -> Result<Vec<Stored>> {
        storage::list(&self.connect().await?, &self.data_folder, needs).await
    }

    pub async fn remove_stored(&self, unwanted: &[Stored]) -> Result<()> {
        storage::remove(&self.connect().await?, unwanted).await
    }

    fn used(&self) -> Used {
        Used::of(&self.data_folder)
    }

    fn workshop<'a>(&'a self, docker: &'a Docker, site: Site<'a>) -> Workshop<'a> {
        Workshop::new(docker, &self.data_folder, &self.registries, site, &*self.log)
    }

    fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let work = self.cancel.run_until_cancelled(Box::pin(work));
        async { work.await.ok_or(SandboxError::Cancelled)? }
    }
}
