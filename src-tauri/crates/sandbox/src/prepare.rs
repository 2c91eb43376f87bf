//! Prepare: installs a project's own dependencies into an image, so that its tests run offline.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::CommitContainerOptions;
use futures_util::StreamExt;
use pidesk_protocol::sandbox::{PreparePlan, SandboxImage};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::container::{attached_shell, bind, common_host_config};
use crate::docker::{DATA_FOLDER_LABEL, Docker, SESSION_LABEL, labels};
use crate::error::{Result, SandboxError};
use crate::frames::{Decoder, Event};
use crate::image::{BuildLog, Progress};
use crate::patience::unless_abandoned;
use crate::platform::bind_source;
use crate::recipe::{self, PYTHON_VENV, TRUST_EXTRA_CA};
use crate::settings::{MB, bytes, check_limits};

const SCRIPT: &str = include_str!("prepare.sh");
const CARGO_HOME: &str = "/opt/pidesk/cargo";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_LOCKFILE_MB: u64 = 64;
/// They decide what is installed along with the lockfiles, or in their place for an edited command.
const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "package.json", "Cargo.toml"];
/// Make the tools use what was installed instead of reaching for the network.
const OFFLINE: [&str; 3] = ["UV_OFFLINE=1", "UV_NO_SYNC=1", "CARGO_NET_OFFLINE=true"];

pub struct Prepare<'a> {
    pub session: &'a str,
    pub data_folder: &'a Path,
    /// The project's folder on the host. The command gets a copy of its [selection](crate::selection).
    pub project: &'a Path,
    pub plan: &'a PreparePlan,
    /// The environment's image, not an earlier result of Prepare.
    pub base: &'a SandboxImage,
}

impl Docker {
    /// The result of an earlier Prepare with the same lockfiles, command and base image.
    pub async fn find_prepared(&self, prepare: &Prepare<'_>) -> Result<Option<SandboxImage>> {
        self.image_named(prepare.tag()?, prepare.installed()).await
    }

    /// Runs the plan's command in a container that has network, unless its result is cached.
    pub async fn prepare(
        &self,
        prepare: &Prepare<'_>,
        log: Progress<'_>,
        cancel: &CancellationToken,
    ) -> Result<SandboxImage> {
        if prepare.plan.command.trim().is_empty() {
            return Err(SandboxError::Invalid(
                "There is nothing to prepare: no lockfile of pip, uv, npm, pnpm or Cargo was \
                 found, and no command was given."
                    .to_owned(),
            ));
        }
        let tag = prepare.tag()?;
        let cached = cancel.run_until_cancelled(self.find_prepared(prepare)).await;
        if let Some(image) = cached.ok_or(SandboxError::Cancelled)?? {
            log("These dependencies were already prepared.\n");
            return Ok(image);
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        let env = cancel.run_until_cancelled(self.prepared_env(prepare.base)).await;
        let env = env.ok_or(SandboxError::Cancelled)??;
        let version = self.describe_commit(prepare, cancel).await?;
        let config = self.prepare_config(prepare, &env, &token, version)?;
        let (token, name) = (&token, &tag);
        self.with_container(config, cancel, |id| async move {
            self.upload_selection(&id, prepare.project).await?;
            self.install(&id, token, name, env, log).await
        })
        .await?;
        let image = self.image_named(tag.clone(), prepare.installed()).await?;
        image.ok_or(SandboxError::ImageMissing(tag))
    }

    /// Creates a container for `work`, and removes it however that ends.
    async fn with_container<T, F: Future<Output = Result<T>>>(
        &self,
        config: ContainerCreateBody,
        cancel: &CancellationToken,
        work: impl FnOnce(String) -> F,
    ) -> Result<T> {
        let (docker, (created, id), (done, is_done)) =
            (self.clone(), oneshot::channel(), oneshot::channel::<()>());
        let keeper = tokio::spawn(async move {
            let id = docker.api.create_container(None, config).await.map(|created| created.id);
            let to_remove = id.as_ref().ok().cloned();
            created.send(id).ok();
            is_done.await.ok();
            docker.remove(&to_remove?).await.ok()
        });
        let worked = cancel.run_until_cancelled(async move {
            let _done = done;
            let id = id.await.map_err(|_| SandboxError::Cancelled)?;
            work(id.map_err(SandboxError::docker("start Prepare"))?).await
        });
        let worked = worked.await;
        unless_abandoned(keeper, cancel).await;
        worked.ok_or(SandboxError::Cancelled)?
    }

    /// For builds that take their version from git: `TAG-DISTANCE-gCOMMIT`, or a bare commit if no
    /// tag leads there. Git reads the repository in a container that has no network.
    async fn describe_commit(
        &self,
        prepare: &Prepare<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let repository = prepare.project.join(".git");
        if !repository.is_dir() {
            return Ok(repository.exists().then(String::new));
        }
        let script = "git --git-dir=/mnt/git describe --tags --long --always 2>/dev/null";
        let config = ContainerCreateBody {
            user: Some("0:0".to_owned()),
            labels: Some(labels(prepare.data_folder, prepare.session)),
            host_config: Some(HostConfig {
                network_mode: Some("none".to_owned()),
                mounts: Some(vec![bind(bind_source(&repository)?, "/mnt/git", true)]),
                ..common_host_config(self)
            }),
            ..attached_shell(prepare.base, script)
        };
        self.with_container(config, cancel, |id| async move {
            let attached = self.attach_and_start(&id).await;
            let mut attached = attached.map_err(SandboxError::docker("start Prepare"))?;
            let mut printed = String::new();
            while let Some(Ok(chunk)) = attached.output.next().await {
                printed += &chunk.to_string();
            }
            Ok(Some(printed.lines().last().unwrap_or_default().to_owned()))
        })
        .await
    }

    /// Points each tool outside the workspace, both while installing and afterwards.
    async fn prepared_env(&self, base: &SandboxImage) -> Result<Vec<String>> {
        let image = self.inspect_image(&base.digest).await?;
        let image = image.ok_or_else(|| SandboxError::ImageMissing(base.name.clone()))?;
        let base_env = image.config.and_then(|config| config.env).unwrap_or_default();
        let path = base_env.iter().find_map(|entry| entry.strip_prefix("PATH="));
        Ok(vec![
            format!("PATH={PYTHON_VENV}/bin:/node_modules/.bin:{}", path.unwrap_or(DEFAULT_PATH)),
            format!("VIRTUAL_ENV={PYTHON_VENV}"),
            format!("UV_PROJECT_ENVIRONMENT={PYTHON_VENV}"),
            format!("CARGO_HOME={CARGO_HOME}"),
        ])
    }

    fn prepare_config(
        &self,
        prepare: &Prepare<'_>,
        env: &[String],
        token: &str,
        version: Option<String>,
    ) -> Result<ContainerCreateBody> {
        let settings = &self.settings;
        check_limits(settings)?;
        let mut mounts = Vec::new();
        if let Some(file) = &settings.build_ca_file {
            file.metadata().map_err(SandboxError::file(file))?;
            mounts.push(bind(bind_source(file)?, "/opt/pidesk/extra-ca.pem", true));
        }
        // Exported by the script, because the container's own variables end up in the image.
        let script = format!(
            "export HOME=/tmp/home DEBIAN_FRONTEND=noninteractive UV_LINK_MODE=copy \
             UV_PYTHON_INSTALL_DIR=/opt/pidesk/python; mkdir -p $HOME\n{TRUST_EXTRA_CA}\n{SCRIPT}"
        );
        let mut config = attached_shell(prepare.base, &script);
        let command = prepare.plan.command.replace("\r\n", "\n");
        let arguments = ["prepare".to_owned(), command, token.to_owned()];
        config.cmd.get_or_insert_default().extend(arguments.into_iter().chain(version));
        Ok(ContainerCreateBody {
            user: Some("0:0".to_owned()),
            env: Some(env.to_vec()),
            labels: Some(labels(prepare.data_folder, prepare.session)),
            host_config: Some(HostConfig {
                network_mode: settings.build_network.clone(),
                cap_drop: Some(vec!["NET_RAW".to_owned(), "MKNOD".to_owned()]),
                memory: Some(bytes(settings.memory_mb)),
                pids_limit: Some(settings.pids.into()),
                mounts: Some(mounts),
                ..common_host_config(self)
            }),
            ..config
        })
    }

    /// The container is committed while it waits, since it removes itself once it ends.
    async fn install(
        &self,
        id: &str,
        token: &str,
        tag: &str,
        mut env: Vec<String>,
        log: Progress<'_>,
    ) -> Result<()> {
        let attached = self.attach_and_start(id).await;
        let mut attached = attached.map_err(SandboxError::docker("start Prepare"))?;
        let (mut log, mut decoder) = (BuildLog::new(log), Decoder::new(token));
        loop {
            match decoder.next() {
                Some(Event::Ready) => break,
                Some(Event::Output(bytes)) => log.write(&String::from_utf8_lossy(&bytes)),
                Some(_) => {}
                None => match attached.output.next().await {
                    Some(Ok(chunk)) => decoder.push(chunk.as_ref()),
                    _ => return Err(log.failure("Prepare", "its command ended with an error.")),
                },
            }
        }
        log.write("Saving the image.\n");
        let (repo, version) = tag.split_once(':').unzip();
        let options = CommitContainerOptions {
            container: Some(id.to_owned()),
            repo: repo.map(str::to_owned),
            tag: version.map(str::to_owned),
            // A paused container would not notice its owner's death.
            pause: false,
            ..Default::default()
        };
        env.extend(OFFLINE.map(str::to_owned));
        // Blanked, or a container that the person starts from the image would count as ours.
        let blank = [DATA_FOLDER_LABEL, SESSION_LABEL].map(|name| (name.to_owned(), String::new()));
        let config = ContainerConfig {
            env: Some(env),
            entrypoint: Some(vec!["sh".to_owned()]),
            labels: Some(HashMap::from(blank)),
            ..Default::default()
        };
        let committed = self.for_bulk().commit_container(options, config).await;
        committed.map(drop).map_err(SandboxError::docker("save the prepared image"))
    }
}

impl Prepare<'_> {
    fn tag(&self) -> Result<String> {
        let mut identity = format!("{}\0{SCRIPT}\0{}\0", self.base.digest, self.plan.command);
        for name in self.plan.lockfiles.iter().map(String::as_str).chain(MANIFESTS) {
            let path = self.project.join(name);
            if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
                let hash = hash_lockfile(&path).map_err(SandboxError::file(&path))?;
                identity += &format!("{name}\0{hash}\0");
            }
        }
        Ok(recipe::tag("pidesk-prepared", identity.as_bytes()))
    }

    fn installed(&self) -> String {
        let source = match self.plan.lockfiles.as_slice() {
            [] => String::new(),
            lockfiles => format!(" from {}", lockfiles.join(", ")),
        };
        let nested = match self.plan.command.contains("npm") {
            true => " If it has packages in subfolders, first run `link-node-modules` once.",
            false => "",
        };
        format!(
            "{} The project's dependencies{source} are installed outside /workspace, read-only \
             and on PATH: run its tests without installing anything.{nested}",
            self.base.installed
        )
    }
}

fn hash_lockfile(path: &Path) -> std::io::Result<String> {
    let mut content = Vec::new();
    std::fs::File::open(path)?.take(MAX_LOCKFILE_MB * MB + 1).read_to_end(&mut content)?;
    if content.len() as u64 > MAX_LOCKFILE_MB * MB {
        return Err(std::io::Error::other(format!("it is larger than {MAX_LOCKFILE_MB} MB")));
    }
    Ok(hex::encode(Sha256::digest(content)))
}
