//! Finds, pulls and builds images.

use std::collections::HashMap;
use std::path::Path;
use std::pin::pin;

use bollard::models::ImageInspect;
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions};
use futures_util::StreamExt;
use pidesk_record::sandbox::{Environment, SandboxImage};
use tokio_util::sync::CancellationToken;

use crate::docker::Docker;
use crate::error::{Result, SandboxError, cause_of, http_status};
use crate::recipe::{self, Build, Recipe, describe};
use crate::selection;

/// Stands in for `debian:bookworm-slim` where no registry answers. `scripts/setup` makes it.
const LOCAL_BASE: &str = "pidesk-base:bookworm";
const IMAGE_LABEL: &str = "pidesk.image";
/// Marks an image whose context held no ignored files and no `.git`.
const SELECTED_LABEL: &str = "pidesk.selected-context";
/// How much of a failed build's log its error repeats.
const LOG_TAIL_BYTES: usize = 1_500;

pub(crate) type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

impl Docker {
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
                let build = packages.build(&self.settings)?;
                if self.inspect_image(&recipe::default_tag()).await?.is_none() {
                    self.build_default(log).await?;
                }
                self.build(build, None, log).await
            }
        }
    }

    async fn build_default(&self, log: Progress<'_>) -> Result<String> {
        log("Building the sandbox image. This happens once and takes a minute or two.\n");
        let base = self.inspect_image(LOCAL_BASE).await?.map(|_| LOCAL_BASE);
        self.build(recipe::default_build()?, base, log).await
    }

    async fn build(&self, build: Build, base: Option<&str>, log: Progress<'_>) -> Result<String> {
        let Build { tag, dockerfile, context } = build;
        let options = BuildImageOptions {
            t: Some(tag.clone()),
            dockerfile,
            rm: true,
            forcerm: true,
            networkmode: self.settings.build_network.clone(),
            buildargs: base.map(|base| HashMap::from([("BASE".to_owned(), base.to_owned())])),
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

/// Passes a log on, and remembers its end to explain a failure.
pub(crate) struct BuildLog<'a> {
    progress: Progress<'a>,
    tail: String,
    layers: HashMap<String, String>,
}

impl<'a> BuildLog<'a> {
    pub fn new(progress: Progress<'a>) -> Self {
        Self { progress, tail: String::new(), layers: HashMap::new() }
    }

    pub fn write(&mut self, text: &str) {
        (self.progress)(text);
        self.tail += text;
        let excess = self.tail.len().saturating_sub(LOG_TAIL_BYTES);
        self.tail.drain(..self.tail.ceil_char_boundary(excess));
    }

    pub fn failure(&self, what: &str, cause: &str) -> SandboxError {
        let cause = format!("{cause}\n{}", self.tail).trim_end().to_owned();
        SandboxError::Build { what: what.to_owned(), cause }
    }

    /// The engine repeats a layer's status for every block; only changes are worth a line.
    fn pull_status(&mut self, layer: Option<String>, status: Option<String>) {
        let (layer, Some(status)) = (layer.unwrap_or_default(), status) else { return };
        if self.layers.insert(layer.clone(), status.clone()).as_ref() != Some(&status) {
            self.write(format!("{layer} {status}\n").trim_start());
        }
    }
}
