//! A connection to the engine, with the images and containers that PiDesk has in it.

use std::collections::HashMap;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use bollard::container::AttachContainerResults;
use bollard::models::{ContainerConfig, ImageInspect, SystemInfo};
use bollard::query_parameters::{
    AttachContainerOptions, BuildImageOptions, CommitContainerOptions, CreateImageOptions,
    RemoveContainerOptions,
};
use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pidesk_protocol::sandbox::{DockerStatus, EndpointSource, RemoteEngine};
use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_settings::SandboxSettings;
use tokio_util::sync::CancellationToken;

use crate::abilities::Abilities;
use crate::build_log::{BuildLog, Progress};
use crate::error::{Result, SandboxError, cause_of, http_status};
use crate::patience::PATIENCE;
use crate::provenance::own_id;
use crate::reach::Transport;
use crate::recipe::{self, Build, Recipe, describe};
use crate::route::Route;
use crate::selection;

pub(crate) const DATA_FOLDER_LABEL: &str = "pidesk.data-folder";
pub(crate) const SESSION_LABEL: &str = "pidesk.session";
/// Stands in for `debian:bookworm-slim` where no registry answers. `scripts/setup` makes it.
const LOCAL_BASE: &str = "pidesk-base:bookworm";
const IMAGE_LABEL: &str = "pidesk.image";
/// Marks an image whose context held no ignored files and no `.git`.
const SELECTED_LABEL: &str = "pidesk.selected-context";
/// Moving gigabytes of small files outlasts the usual request timeout.
const BULK_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug)]
pub(crate) struct Docker {
    pub(crate) api: bollard::Docker,
    pub(crate) transport: Transport,
    pub(crate) info: SystemInfo,
    pub(crate) abilities: Abilities,
    /// The other computer that it is on.
    pub(crate) machine: Option<String>,
    pub(crate) endpoint: String,
    pub(crate) chosen_by: EndpointSource,
    pub(crate) settings: SandboxSettings,
    pub(crate) route: Route,
}

/// All that is read of a listed container. Podman has states that Docker's API does not.
#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    id: String,
    labels: Option<HashMap<String, String>>,
}

/// Naming an engine in the settings or for a session is agreement. Inheriting it is not.
pub(crate) fn remote(
    endpoint: &str,
    machine: Option<&str>,
    chosen_by: &EndpointSource,
    settings: &SandboxSettings,
) -> Option<RemoteEngine> {
    let is_agreed = *chosen_by == EndpointSource::Setting
        || settings.agreed_engines.iter().any(|it| it == endpoint);
    Some(RemoteEngine { endpoint: endpoint.to_owned(), machine: machine?.to_owned(), is_agreed })
}

impl Docker {
    pub(crate) fn for_bulk(&self) -> bollard::Docker {
        self.api.clone().with_timeout(BULK_TIMEOUT)
    }

    pub fn status(&self) -> DockerStatus {
        DockerStatus::Ready {
            endpoint: self.endpoint.clone(),
            chosen_by: self.chosen_by.clone(),
            version: self.info.server_version.clone().unwrap_or_default(),
            is_podman: self.abilities.is_podman,
            syncs: self.syncs(),
            remote: remote(
                &self.endpoint,
                self.machine.as_deref(),
                &self.chosen_by,
                &self.settings,
            )
            .map(Box::new),
            shortfalls: self.abilities.shortfalls(&self.settings).into(),
        }
    }

    pub fn syncs(&self) -> bool {
        self.abilities.syncs(self.settings.files, self.machine.is_some())
    }

    /// What `docker_host` would have to say to lead here. A context has its certificates.
    pub fn name(&self) -> String {
        match (&self.chosen_by, &self.settings.docker_host) {
            (EndpointSource::Setting, Some(name)) | (EndpointSource::Context { name }, _) => {
                name.clone()
            }
            _ => self.endpoint.clone(),
        }
    }

    pub fn labels(&self, data_folder: &Path, session: &str) -> HashMap<String, String> {
        HashMap::from([
            (DATA_FOLDER_LABEL.to_owned(), self.data_folder_label(data_folder)),
            (SESSION_LABEL.to_owned(), session.to_owned()),
        ])
    }

    /// An engine elsewhere may serve several computers whose data folders have the same path.
    pub fn data_folder_label(&self, data_folder: &Path) -> String {
        let real = dunce::canonicalize(data_folder);
        let path = real.as_deref().unwrap_or(data_folder).to_string_lossy();
        match self.machine {
            Some(_) => format!("{}:{path}", own_id(data_folder)),
            None => path.into_owned(),
        }
    }

    /// Returns once nothing of the session can write to its workspace any more.
    pub async fn remove_containers(&self, data_folder: &Path, session: &str) -> Result<usize> {
        self.remove_where(data_folder, |other, _| other == session).await
    }

    /// Removes this data folder's containers, except those of sessions that a process still owns.
    pub async fn reconcile(
        &self,
        data_folder: &Path,
        is_owned: impl Fn(&str) -> bool,
    ) -> Result<usize> {
        self.remove_where(data_folder, |session, _| !is_owned(session)).await
    }

    /// `unwanted` gets the session and the id of each of this data folder's containers.
    pub(crate) async fn remove_where(
        &self,
        data_folder: &Path,
        unwanted: impl Fn(&str, &str) -> bool,
    ) -> Result<usize> {
        let label = format!("{DATA_FOLDER_LABEL}={}", self.data_folder_label(data_folder));
        let filters = serde_json::json!({ "label": [label] }).to_string();
        let path = format!(
            "/containers/json?all=true&filters={}",
            utf8_percent_encode(&filters, NON_ALPHANUMERIC)
        );
        let listed: Vec<Listed> =
            self.transport.get(&path).await.map_err(SandboxError::docker("list containers"))?;
        let mut removed = 0;
        for Listed { id, labels } in listed {
            let session = labels.and_then(|mut labels| labels.remove(SESSION_LABEL));
            if let Some(session) = session
                && unwanted(&session, &id)
            {
                self.remove(&id).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    pub(crate) async fn remove(&self, id: &str) -> Result<()> {
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let Err(error) = self.api.remove_container(id, Some(options)).await else { return Ok(()) };
        match http_status(&error) {
            Some(404) => Ok(()),
            // The engine is already removing it.
            Some(409) => {
                let condition = "removed".to_owned();
                let options = bollard::query_parameters::WaitContainerOptions { condition };
                let gone = self.api.wait_container(id, Some(options)).count();
                let gone = tokio::time::timeout(PATIENCE, gone).await;
                gone.map(drop).map_err(|_| SandboxError::docker("remove a container")(error))
            }
            _ => Err(SandboxError::docker("remove a container")(error)),
        }
    }

    /// Attaching before the start ties the container's stdin, and so its life, to this process.
    pub(crate) async fn attach_and_start(
        &self,
        id: &str,
    ) -> Result<AttachContainerResults, bollard::errors::Error> {
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let attached = self.api.attach_container(id, Some(options)).await?;
        self.api.start_container(id, None).await?;
        Ok(attached)
    }

    /// Makes an image of a container that was made `from` another.
    pub(crate) async fn commit(
        &self,
        id: &str,
        tag: String,
        from: &SandboxImage,
    ) -> Result<SandboxImage> {
        let (repo, version) = tag.split_once(':').unzip();
        let options = CommitContainerOptions {
            container: Some(id.to_owned()),
            repo: repo.map(str::to_owned),
            tag: version.map(str::to_owned),
            // A paused container would not notice its owner's death.
            pause: false,
            ..Default::default()
        };
        // Blanked, or a container that the person starts from the image would count as ours.
        let labels = HashMap::from(
            [DATA_FOLDER_LABEL, SESSION_LABEL].map(|name| (name.to_owned(), String::new())),
        );
        let config = ContainerConfig {
            entrypoint: Some(vec!["sh".to_owned()]),
            labels: Some(labels),
            ..Default::default()
        };
        let committed = self.for_bulk().commit_container(options, config).await;
        committed.map_err(SandboxError::docker("save the image"))?;
        let image = self.image_named(tag.clone(), from.installed.clone()).await?;
        image.ok_or(SandboxError::ImageMissing(tag))
    }

    /// The environment's image if it is already there.
    pub async fn find_image(&self, environment: &Environment) -> Result<Option<SandboxImage>> {
        let name = match Recipe::of(environment, &self.settings) {
            Recipe::Default => recipe::default_tag(),
            Recipe::Named(name) => check_name(name)?.to_owned(),
            Recipe::Packages(packages) => packages.tag()?,
            Recipe::Dockerfile(path) => pack(path).await?.tag,
        };
        self.image_named(name, describe(environment, &self.settings)).await
    }

    /// The environment's image, built or pulled if it is not there.
    pub async fn ensure_image(
        &self,
        environment: &Environment,
        log: Progress<'_>,
        cancel: &CancellationToken,
    ) -> Result<SandboxImage> {
        let ensure = async {
            if let Some(image) = self.find_image(environment).await? {
                return Ok(image);
            }
            let name = self.make(environment, log).await?;
            let image = self.image_named(name.clone(), describe(environment, &self.settings));
            image.await?.ok_or(SandboxError::ImageMissing(name))
        };
        // The engine abandons a build or a pull when its connection closes.
        cancel.run_until_cancelled(ensure).await.ok_or(SandboxError::Cancelled)?
    }

    /// Whether an image that was made earlier is still there.
    pub async fn has_image(&self, image: &SandboxImage) -> Result<bool> {
        Ok(self.inspect_image(&image.digest).await?.is_some())
    }

    /// Whether an image that was made earlier is still there, and may be run with network. One from
    /// a Dockerfile may hold ignored files unless it says otherwise.
    pub async fn can_prepare_on(
        &self,
        environment: &Environment,
        image: &SandboxImage,
    ) -> Result<bool> {
        let Some(found) = self.inspect_image(&image.digest).await? else { return Ok(false) };
        let labels = found.config.and_then(|config| config.labels).unwrap_or_default();
        Ok(!matches!(environment, Environment::Dockerfile { .. })
            || labels.contains_key(SELECTED_LABEL))
    }

    pub(crate) async fn image_named(
        &self,
        name: String,
        installed: String,
    ) -> Result<Option<SandboxImage>> {
        let digest = self.inspect_image(&name).await?.and_then(|image| image.id);
        Ok(digest.map(|digest| SandboxImage { name, digest, installed }))
    }

    pub(crate) async fn inspect_image(&self, name: &str) -> Result<Option<ImageInspect>> {
        match self.api.inspect_image(name).await {
            Err(error) if http_status(&error) == Some(404) => Ok(None),
            answer => answer.map(Some).map_err(SandboxError::docker("look up the image")),
        }
    }

    async fn make(&self, environment: &Environment, log: Progress<'_>) -> Result<String> {
        match Recipe::of(environment, &self.settings) {
            Recipe::Default => self.build_default(log).await,
            Recipe::Named(name) => self.pull(name, log).await,
            Recipe::Dockerfile(path) => self.build(pack(path).await?, None, log).await,
            Recipe::Packages(packages) => {
                let build = packages.build(&self.route.certificates)?;
                self.default_image(log).await?;
                self.build(build, None, log).await
            }
        }
    }

    /// PiDesk's own, whatever the settings put in its place.
    pub(crate) async fn default_image(&self, log: Progress<'_>) -> Result<SandboxImage> {
        let find = || self.image_named(recipe::default_tag(), recipe::DEFAULT_INSTALLED.to_owned());
        if let Some(image) = find().await? {
            return Ok(image);
        }
        let tag = self.build_default(log).await?;
        find().await?.ok_or(SandboxError::ImageMissing(tag))
    }

    async fn build_default(&self, log: Progress<'_>) -> Result<String> {
        log("Building the sandbox image. This happens once and takes a minute or two.\n");
        let base = self.inspect_image(LOCAL_BASE).await?.map(|_| LOCAL_BASE);
        self.build(recipe::default_build()?, base, log).await
    }

    async fn build(&self, build: Build, base: Option<&str>, log: Progress<'_>) -> Result<String> {
        let Build { tag, dockerfile, context } = build;
        let mirrors =
            self.route.mirrors.iter().filter(|(name, _)| recipe::MIRRORS.contains(&name.as_str()));
        // Docker knows these by itself, and keeps them out of the image.
        let proxies =
            self.route.proxies.iter().filter(|(name, _)| name.to_lowercase().ends_with("_proxy"));
        let base = base.map(|base| ("BASE".to_owned(), base.to_owned()));
        let options = BuildImageOptions {
            t: Some(tag.clone()),
            dockerfile,
            rm: true,
            forcerm: true,
            networkmode: self.route.network.clone(),
            buildargs: Some(mirrors.chain(proxies).cloned().chain(base).collect()),
            labels: Some(HashMap::from([
                (IMAGE_LABEL.to_owned(), tag.clone()),
                (SELECTED_LABEL.to_owned(), "true".to_owned()),
            ])),
            ..Default::default()
        };
        let context = Some(bollard::body_full(context.into()));
        let mut steps = pin!(self.api.build_image(options, None, context));
        let mut log = BuildLog::new(log);
        while let Some(step) = steps.next().await {
            let step = step.map_err(|error| log.failure("Building the image", &cause_of(error)))?;
            match step.stream {
                Some(text) => log.write(&text),
                None => log.pull_status(step.id, step.status),
            }
        }
        Ok(tag)
    }

    async fn pull(&self, name: &str, log: Progress<'_>) -> Result<String> {
        // Given no tag, the engine would pull every one.
        let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let options = CreateImageOptions {
            from_image: Some(name.to_owned()),
            tag: (!has_tag).then(|| "latest".to_owned()),
            ..Default::default()
        };
        let mut steps = pin!(self.api.create_image(Some(options), None, None));
        let mut log = BuildLog::new(log);
        while let Some(step) = steps.next().await {
            let step = step.map_err(|error| SandboxError::Build {
                log: String::new(),
                what: format!("Pulling {name}"),
                cause: format!(
                    "{}. If the image needs a login, run `docker pull {name}` first.",
                    cause_of(error)
                ),
            })?;
            log.pull_status(step.id, step.status);
        }
        Ok(name.to_owned())
    }
}

async fn pack(dockerfile: &Path) -> Result<Build> {
    let path = dockerfile.to_owned();
    let packed = tokio::task::spawn_blocking(move || selection::dockerfile_build(&path)).await;
    packed.map_err(|error| SandboxError::file(dockerfile)(error.into()))?
}

/// A name becomes part of a request's path.
fn check_name(name: &str) -> Result<&str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
    let is_part = |part: &str| part.starts_with(|c: char| c.is_ascii_alphanumeric());
    if name.chars().all(allowed) && name.split('/').all(is_part) {
        return Ok(name);
    }
    Err(SandboxError::Invalid(format!("{name:?} is not an image name, such as python:3.13-slim.")))
}
