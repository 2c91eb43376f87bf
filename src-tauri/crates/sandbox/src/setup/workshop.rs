//! One set-up's containers and new layers. However it ends, only what it finished is left.

use std::collections::HashMap;
use std::path::Path;

use bollard::models::{ContainerCreateBody, HostConfig, Mount};
use parking_lot::Mutex;
use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_record::stack::Dependencies;
use tokio::sync::{OnceCell, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::job::{EXTRA_CA, Job};
use super::ledger::Ledger;
use crate::base_config::{attached_shell, limited_host_config};
use crate::build_log::Progress;
use crate::docker::{DATA_FOLDER_LABEL, Docker};
use crate::error::{Result, SandboxError};
use crate::patience::unless_abandoned;
use crate::relay::{Relay, open_route};
use crate::route::{Route, assignments};
use crate::settings::check_limits;
use crate::volumes::{self, LAYER_LABEL};
use pidesk_environment::HOME;
use pidesk_registries::Registries;

/// The session that a set-up is for.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub session: &'a str,
    /// Its owner gets the dependencies.
    pub workspace: &'a Path,
    pub environment: &'a Environment,
    /// What `environment` was built into.
    pub base: &'a SandboxImage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Network {
    On,
    Off,
}

pub(crate) struct Workshop<'a> {
    pub docker: &'a Docker,
    pub site: Site<'a>,
    pub data_folder: &'a Path,
    pub ledger: Ledger,
    pub log: Progress<'a>,
    registries: &'a Registries,
    route: OnceCell<(Route, Option<Relay>)>,
    keepers: TaskTracker,
    unfinished: Mutex<Vec<String>>,
}

impl<'a> Workshop<'a> {
    pub fn new(
        docker: &'a Docker,
        data_folder: &'a Path,
        registries: &'a Registries,
        site: Site<'a>,
        log: Progress<'a>,
    ) -> Self {
        let (ledger, keepers) = (Ledger::of(data_folder), TaskTracker::new());
        Self {
            docker,
            site,
            data_folder,
            ledger,
            log,
            registries,
            route: OnceCell::new(),
            keepers,
            unfinished: Mutex::default(),
        }
    }

    /// Runs `work` until `cancel`, and clears up after it.
    pub async fn complete<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        cancel: &CancellationToken,
    ) -> Result<T> {
        let worked = cancel.run_until_cancelled(work).await.unwrap_or(Err(SandboxError::Cancelled));
        self.keepers.close();
        let (docker, keepers, ledger) =
            (self.docker.clone(), self.keepers.clone(), Ledger::of(self.data_folder));
        let unfinished = std::mem::take(&mut *self.unfinished.lock());
        let clearing = tokio::spawn(async move {
            keepers.wait().await;
            for layer in unfinished {
                // One that stays is still held by the session, and goes with it.
                if volumes::remove_layer(&docker, &layer).await.is_ok() {
                    ledger.forget(&layer).ok();
                }
            }
        });
        unless_abandoned(clearing, cancel).await;
        worked
    }

    pub(super) async fn default_image(&self) -> Result<SandboxImage> {
        self.docker.default_image(self.log).await
    }

    /// Starts a layer with a volume for each ending. It is removed unless it is [kept](Self::keep).
    pub(super) async fn new_layer(&self, kind: &str, endings: &[&str]) -> Result<String> {
        let id = format!("pidesk-{kind}-{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        self.ledger.hold(&id, self.site.session)?;
        self.unfinished.lock().push(id.clone());
        let mut labels = HashMap::from([(LAYER_LABEL.to_owned(), id.clone())]);
        // Toolchains serve every data folder.
        if kind == "layer" {
            labels.extend(self.docker.labels(self.data_folder, "").remove_entry(DATA_FOLDER_LABEL));
        }
        for ending in endings {
            volumes::create(self.docker, &format!("{id}{ending}"), labels.clone()).await?;
        }
        Ok(id)
    }

    pub(super) async fn new_dependencies(&self) -> Result<Dependencies> {
        Ok(Dependencies {
            id: self.new_layer("layer", &["-files", "-home"]).await?,
            folders: Vec::new(),
        })
    }

    pub(super) fn keep(&self, layer: &str) {
        self.unfinished.lock().retain(|it| it != layer);
    }

    /// A container whose `/tmp` is its own volume, and so in no image that is made from it.
    pub(super) async fn start(
        &self,
        image: &SandboxImage,
        network: Network,
        mut mounts: Vec<Mount>,
        mut variables: Vec<String>,
    ) -> Result<Job<'a>> {
        check_limits(&self.docker.settings)?;
        let open = || open_route(self.docker, self.registries, self.log);
        let route = match network {
            Network::On => Some(&self.route.get_or_try_init(open).await?.0),
            Network::Off => None,
        };
        // Caches are kept by the registry's address, so its mirror counts without network too.
        variables.splice(..0, assignments(&self.docker.route.mirrors));
        variables.extend(route.iter().flat_map(|route| assignments(&route.proxies)));
        mounts.push(Mount { volume_options: None, ..volumes::mount(None, "/tmp", false) });
        let config = ContainerCreateBody {
            user: Some("0:0".to_owned()),
            labels: Some(self.docker.labels(self.data_folder, self.site.session)),
            host_config: Some(HostConfig {
                network_mode: route.map_or(Some("none".to_owned()), |route| route.network.clone()),
                cap_drop: Some(vec!["NET_RAW".to_owned(), "MKNOD".to_owned()]),
                mounts: Some(mounts),
                ..limited_host_config(self.docker)
            }),
            // It ends when its stdin closes, as that does however PiDesk ends.
            ..attached_shell(image, "exec cat")
        };
        // The creation is a task of its own: dropped halfway, it would leave a container behind.
        let (docker, (created, id), (in_use, unused)) =
            (self.docker.clone(), oneshot::channel(), oneshot::channel::<()>());
        let keeper = self.keepers.spawn(async move {
            let id = docker.api.create_container(None, config).await.map(|created| created.id);
            let to_remove = id.as_ref().ok().cloned();
            created.send(id).ok();
            unused.await.ok();
            docker.remove(&to_remove.ok_or(SandboxError::Cancelled)?).await
        });
        let id = id
            .await
            .map_err(|_| SandboxError::Cancelled)?
            .map_err(SandboxError::docker("start the set-up"))?;
        let attached = self
            .docker
            .attach_and_start(&id)
            .await
            .map_err(SandboxError::docker("start the set-up"))?;
        let job = Job::new(self.docker, id, variables, self.log, (attached, in_use, keeper));
        if let Some(route) = route.filter(|route| !route.certificates.is_empty()) {
            job.put([(EXTRA_CA.to_owned(), route.certificates.as_slice())]).await?;
        }
        Ok(job)
    }

    /// Gives the job the person's settings for their registries, which hold no login.
    pub(super) async fn configure(&self, job: &Job<'_>) -> Result<()> {
        let settings = self.registries.home_files();
        let files: Vec<_> = settings
            .iter()
            .map(|(path, content)| (format!("{HOME}/{path}"), content.as_slice()))
            .collect();
        job.put(files).await
    }
}
