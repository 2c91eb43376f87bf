//! Prepare: installs a project's own dependencies into an image, so that its tests run offline.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CommitContainerOptions, ListImagesOptions};
use futures_util::StreamExt;
use pidesk_protocol::sandbox::PreparePlan;
use pidesk_record::sandbox::SandboxImage;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::binds::bind;
use crate::build_log::{BuildLog, Progress};
use crate::container::{attached_shell, common_host_config};
use crate::docker::{DATA_FOLDER_LABEL, Docker, SESSION_LABEL, labels};
use crate::error::{Result, SandboxError};
use crate::frames::{Decoder, Event};
use crate::patience::unless_abandoned;
use crate::platform::bind_source;
use crate::prepare_inputs::Inputs;
use crate::recipe::{self, PYTHON_VENV, TRUST_EXTRA_CA};
use crate::settings::{bytes, check_limits};
use crate::upload::upload_selection;

const SCRIPT: &str = include_str!("prepare.sh");
const CARGO_HOME: &str = "/opt/pidesk/cargo";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const REPOSITORY: &str = "pidesk-prepared";
/// Holds [`Prepare::purpose`].
const PURPOSE_LABEL: &str = "pidesk.prepared-for";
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

/// The result of this project's last Prepare with the same dependencies, command and base image.
pub(crate) async fn find_prepared(
    docker: &Docker,
    prepare: &Prepare<'_>,
) -> Result<Option<SandboxImage>> {
    let filters = HashMap::from([
        ("reference".to_owned(), vec![REPOSITORY.to_owned()]),
        ("label".to_owned(), vec![format!("{PURPOSE_LABEL}={}", prepare.purpose().await?)]),
    ]);
    let options = ListImagesOptions { filters: Some(filters), ..Default::default() };
    let found = docker.api.list_images(Some(options)).await;
    let found = found.map_err(SandboxError::docker("look for the prepared image"))?;
    let newest = found.into_iter().max_by_key(|image| image.created);
    match newest.and_then(|image| image.repo_tags.into_iter().next()) {
        Some(tag) => docker.image_named(tag, prepare.installed()).await,
        None => Ok(None),
    }
}

/// Runs the plan's command in a container that has network, unless its result is cached.
pub(crate) async fn prepare(
    docker: &Docker,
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
    let version = describe_commit(docker, prepare, cancel).await?;
    let identified = cancel.run_until_cancelled(async {
        // A command can read any file, so it is spared only if none has changed.
        let (purpose, files) = (prepare.purpose().await?, prepare.read(Inputs::everything).await?);
        let identity = [&purpose, &files, version.as_deref().unwrap_or_default()].join("\0");
        let tag = recipe::tag(REPOSITORY, identity.as_bytes());
        let cached = docker.image_named(tag.clone(), prepare.installed()).await?;
        Ok::<_, SandboxError>((tag, purpose, cached))
    });
    let (tag, purpose, cached) = identified.await.ok_or(SandboxError::Cancelled)??;
    if let Some(image) = cached {
        log("These dependencies were already prepared.\n");
        return Ok(image);
    }
    let token = uuid::Uuid::new_v4().simple().to_string();
    let env = cancel.run_until_cancelled(prepared_env(docker, prepare.base)).await;
    let env = env.ok_or(SandboxError::Cancelled)??;
    let config = prepare_config(docker, prepare, &env, &token, version)?;
    let (token, name) = (&token, &tag);
    with_container(docker, config, cancel, |id| async move {
        upload_selection(docker, &id, prepare.project).await?;
        install(docker, &id, token, name, purpose, env, log).await
    })
    .await?;
    let image = docker.image_named(tag.clone(), prepare.installed()).await?;
    image.ok_or(SandboxError::ImageMissing(tag))
}

/// Creates a container for `work`, and removes it however that ends.
async fn with_container<T, F: Future<Output = Result<T>>>(
    docker: &Docker,
    config: ContainerCreateBody,
    cancel: &CancellationToken,
    work: impl FnOnce(String) -> F,
) -> Result<T> {
    let (docker, (created, id), (done, is_done)) =
        (docker.clone(), oneshot::channel(), oneshot::channel::<()>());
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
    docker: &Docker,
    prepare: &Prepare<'_>,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    let dot_git = prepare.project.join(".git");
    let Some((repository, own)) = git_folders(&dot_git) else {
        return Ok(dot_git.exists().then(String::new));
    };
    let script = "git --work-tree=/ describe --tags --long --always 2>/dev/null";
    let config = ContainerCreateBody {
        user: Some("0:0".to_owned()),
        env: Some(vec![format!("GIT_DIR=/mnt/git/{own}")]),
        labels: Some(labels(prepare.data_folder, prepare.session)),
        host_config: Some(HostConfig {
            network_mode: Some("none".to_owned()),
            mounts: Some(vec![bind(bind_source(&repository)?, "/mnt/git", true)]),
            ..common_host_config(docker)
        }),
        ..attached_shell(prepare.base, script)
    };
    with_container(docker, config, cancel, |id| async move {
        let attached = docker.attach_and_start(&id).await;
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
async fn prepared_env(docker: &Docker, base: &SandboxImage) -> Result<Vec<String>> {
    let image = docker.inspect_image(&base.digest).await?;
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
    docker: &Docker,
    prepare: &Prepare<'_>,
    env: &[String],
    token: &str,
    version: Option<String>,
) -> Result<ContainerCreateBody> {
    let settings = &docker.settings;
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
            ..common_host_config(docker)
        }),
        ..config
    })
}

/// The container is committed while it waits, since it removes itself once it ends.
async fn install(
    docker: &Docker,
    id: &str,
    token: &str,
    tag: &str,
    purpose: String,
    mut env: Vec<String>,
    log: Progress<'_>,
) -> Result<()> {
    let attached = docker.attach_and_start(id).await;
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
    let mut labels = HashMap::from(blank);
    labels.insert(PURPOSE_LABEL.to_owned(), purpose);
    let config = ContainerConfig {
        env: Some(env),
        entrypoint: Some(vec!["sh".to_owned()]),
        labels: Some(labels),
        ..Default::default()
    };
    let committed = docker.for_bulk().commit_container(options, config).await;
    committed.map(drop).map_err(SandboxError::docker("save the prepared image"))
}

impl Prepare<'_> {
    /// A hash of the project and of what it installs. A command can copy any file into the image,
    /// so no two projects share one.
    async fn purpose(&self) -> Result<String> {
        let plan = self.plan.clone();
        let read = self.read(move |inputs| Ok((inputs.project()?, inputs.dependencies(&plan)?)));
        let (project, dependencies) = read.await?;
        let identity = [&self.base.digest, SCRIPT, &self.plan.command, &project, &dependencies];
        Ok(hex::encode(Sha256::digest(identity.join("\0"))))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inputs) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.project.to_owned();
        let read = tokio::task::spawn_blocking(move || work(&Inputs::of(&project)?)).await;
        read.map_err(|error| SandboxError::file(self.project)(error.into()))?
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

/// The folder that all of a repository's worktrees share, and the way from there to this one's own.
fn git_folders(dot_git: &Path) -> Option<(PathBuf, String)> {
    let options = gix::open::Options::isolated().with_enforced_trust(gix::sec::Trust::Full);
    let repository = gix::open_opts(dot_git, options.open_path_as_is(true)).ok()?;
    let shared = dunce::canonicalize(repository.common_dir()).ok()?;
    let own = dunce::canonicalize(repository.git_dir()).ok()?;
    let way = own.strip_prefix(&shared).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/");
    Some((shared, way))
}
