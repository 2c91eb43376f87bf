//! Prepare: installs a project's own dependencies into an image, so that its tests run offline.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::CommitContainerOptions;
use futures_util::StreamExt;
use pidesk_protocol::sandbox::{PreparePlan, SandboxImage};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::container::{attached_shell, bind, common_host_config};
use crate::docker::{DATA_FOLDER_LABEL, Docker, SESSION_LABEL, labels};
use crate::error::{Result, SandboxError};
use crate::frames::{Decoder, Event};
use crate::image::{BuildLog, Progress};
use crate::platform::bind_source;
use crate::recipe::{self, PYTHON_VENV, TRUST_EXTRA_CA};
use crate::settings::{MB, bytes, check_limits};

const SCRIPT: &str = include_str!("prepare.sh");
const CARGO_HOME: &str = "/opt/pidesk/cargo";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_LOCKFILE_MB: u64 = 64;
/// Saving gigabytes of small files outlasts the usual request timeout.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// They decide what is installed along with the lockfiles, or in their place for an edited command.
const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "package.json", "Cargo.toml"];
/// Make the tools use what was installed instead of reaching for the network.
const OFFLINE: [&str; 3] = ["UV_OFFLINE=1", "UV_NO_SYNC=1", "CARGO_NET_OFFLINE=true"];

const MAKE_VENV: &str = r#"python3 -m venv --system-site-packages "$VIRTUAL_ENV""#;
const GET_NPM: &str = "command -v npm || { apt-get update && \
                       apt-get install --yes --no-install-recommends nodejs npm; }";
const GET_CARGO: &str = "command -v cargo || { apt-get update && \
                         apt-get install --yes --no-install-recommends cargo-web gcc libc6-dev; }";

/// Proposes a command from the lockfiles at the project's root.
pub fn plan_prepare(project: &Path) -> PreparePlan {
    let has = |name: &str| project.join(name).symlink_metadata().is_ok_and(|file| file.is_file());
    let mut lockfiles = Vec::new();
    let mut found = |name: &str| {
        lockfiles.extend(has(name).then(|| name.to_owned()));
        has(name)
    };
    let mut lines = Vec::new();

    let pip_install;
    if found("uv.lock") {
        lines.extend([MAKE_VENV, "command -v uv || pip install uv", "uv sync --frozen --inexact"]);
    } else {
        let names = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
        let files: Vec<_> = names.into_iter().filter(|name| found(name)).collect();
        if !files.is_empty() {
            pip_install = format!("pip install -r {}", files.join(" -r "));
            lines.extend([MAKE_VENV, &pip_install]);
        }
    }
    if found("pnpm-lock.yaml") {
        let get_pnpm = "command -v pnpm || npm install --global pnpm@10";
        lines.extend([GET_NPM, get_pnpm, "pnpm install --frozen-lockfile --shamefully-hoist"]);
    } else if found("npm-shrinkwrap.json") || found("package-lock.json") {
        lines.extend([GET_NPM, "npm ci"]);
    }
    if found("Cargo.lock") {
        lines.extend([GET_CARGO, "cargo fetch --locked"]);
    }
    PreparePlan { lockfiles, command: lines.join("\n") }
}

pub struct Prepare<'a> {
    pub session: &'a str,
    pub data_folder: &'a Path,
    /// The project's folder on the host. It is only read.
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
        if let Some(image) = self.image_named(tag.clone(), prepare.installed()).await? {
            log("These dependencies were already prepared.\n");
            return Ok(image);
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        let env = self.prepared_env(prepare.base).await?;
        let created = self.api.create_container(None, self.prepare_config(prepare, &env, &token)?);
        let id = created.await.map_err(SandboxError::docker("start Prepare"))?.id;
        let installed = cancel.run_until_cancelled(self.install(&id, &token, &tag, env, log)).await;
        self.remove(&id).await.ok();
        installed.ok_or(SandboxError::Cancelled)??;
        let image = self.image_named(tag.clone(), prepare.installed()).await?;
        image.ok_or(SandboxError::ImageMissing(tag))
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
    ) -> Result<ContainerCreateBody> {
        let settings = &self.settings;
        check_limits(settings)?;
        let mut mounts = vec![bind(bind_source(prepare.project)?, "/mnt/project", true)];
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
        config.cmd.get_or_insert_default().extend([
            "prepare".to_owned(),
            command,
            token.to_owned(),
        ]);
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
        let api = self.api.clone().with_timeout(COMMIT_TIMEOUT);
        let committed = api.commit_container(options, config).await;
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
