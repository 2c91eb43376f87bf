//! The courier's container, and the turns that are taken at talking to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bollard::models::{ContainerCreateBody, HostConfig, Mount};
use pidesk_record::sandbox::SandboxImage;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::cargo::{self, Mounted};
use super::exchange::{Ask, Exchange};
use super::traces::Traces;
use super::wire::Wire;
use crate::base_config::{attached_shell, hardened_host_config};
use crate::disk::Usage;
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::platform::container_user;
use crate::settings::bytes;
use crate::spec::SandboxSpec;
use crate::volumes;

const SCRIPT: &str = include_str!("courier.py");
/// Enough for the names of a few million files.
const MEMORY_MB: u64 = 1024;

/// Its container ends when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Courier(Arc<Shared>);

struct Shared {
    docker: Docker,
    id: String,
    /// By the host's folder.
    volumes: Vec<(PathBuf, String)>,
    traces: Traces,
    /// Why it failed, once it has.
    exchange: Arc<Mutex<Result<Exchange, String>>>,
    _ended: tokio_util::sync::DropGuard,
}

impl Courier {
    /// Returns once the volumes are like the host's folders.
    pub async fn start(
        docker: &Docker,
        spec: &SandboxSpec,
        mounted: Mounted,
        halt: &CancellationToken,
    ) -> Result<Self> {
        // It needs Python, which the session's own image may lack.
        let log = spec.build_log.clone().unwrap_or_else(|| Arc::new(|_| {}));
        let image = &halt
            .run_until_cancelled(docker.default_image(&*log))
            .await
            .ok_or(SandboxError::Cancelled)??;
        // One whose connection was lost may still be writing to the volumes.
        docker.remove_containers(&spec.data_folder, &spec.session).await?;
        let user = container_user(&docker.info, &spec.workspace)?;
        let cargo = cargo::load(docker, spec, image, mounted, user).await?;
        let volumes: Vec<_> = cargo.iter().map(|it| (it.host.clone(), it.volume.clone())).collect();
        let doing = "start copying the files";
        let config = config(docker, spec, image, &volumes, user);
        let id = docker
            .api
            .create_container(None, config)
            .await
            .map_err(SandboxError::docker(doing))?
            .id;
        let ended = CancellationToken::new();
        let (given_up, guard) = (ended.clone(), ended.drop_guard());
        let opening = async {
            let attached =
                docker.attach_and_start(&id).await.map_err(SandboxError::docker(doing))?;
            let (wire, spec) = (Wire::new(attached, given_up), spec.clone());
            let destination = docker.machine.clone().unwrap_or_else(|| "the engine".to_owned());
            let opened = tokio::task::spawn_blocking(move || {
                Exchange::open(wire, cargo, &spec, destination)
            });
            opened
                .await
                .map_err(|_| SandboxError::Cancelled)?
                .map_err(|it| SandboxError::Sync(it.to_string()))
        };
        match halt.run_until_cancelled(opening).await.unwrap_or(Err(SandboxError::Cancelled)) {
            Ok(exchange) => Ok(Self(Arc::new(Shared {
                docker: docker.clone(),
                id,
                volumes,
                traces: Traces::in_runtime(&spec.runtime_dir),
                exchange: Arc::new(Mutex::new(Ok(exchange))),
                _ended: guard,
            }))),
            Err(failure) => {
                drop(guard);
                docker.remove(&id).await.ok();
                Err(failure)
            }
        }
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// How the sandbox gets one of the host's folders, if it is carried.
    pub fn mount(&self, host: &Path, target: &str, read_only: bool) -> Option<Mount> {
        let (_, volume) = self.0.volumes.iter().find(|(folder, _)| folder == host)?;
        Some(volumes::mount(Some(volume), target, read_only))
    }

    /// Sends the host's changes. With none, it does not wait for the engine.
    pub async fn send(&self) -> Result<()> {
        self.ask(Ask::SendIfNeeded).await.map(drop)
    }

    pub async fn send_and_fetch(&self) -> Result<()> {
        self.ask(Ask::SendAndFetch).await.map(drop)
    }

    pub async fn fetch(&self) -> Result<Usage> {
        self.ask(Ask::Fetch).await
    }

    pub async fn measure(&self) -> Result<Usage> {
        self.ask(Ask::Measure).await
    }

    /// Sentences on what did not come back, each given once.
    pub fn take_remarks(&self) -> Vec<String> {
        match self.0.exchange.try_lock().as_deref_mut() {
            Ok(Ok(exchange)) => exchange.remarks.take(),
            _ => Vec::new(),
        }
    }

    /// For when nothing else can write to the volumes any more.
    pub async fn finish(self) -> Result<()> {
        let fetched = self.ask(Ask::FetchAll).await;
        match &*self.0.exchange.lock().await {
            Ok(exchange) if exchange.is_behind() => self.0.traces.put_off_unfetched(),
            Ok(_) => self.0.traces.forget_unfetched(),
            Err(_) => {}
        }
        fetched.and(self.0.docker.remove(&self.0.id).await)
    }

    /// One that has begun goes on to its end, also if this is dropped.
    async fn ask(&self, ask: Ask) -> Result<Usage> {
        let mut turn = self.0.exchange.clone().lock_owned().await;
        let asking = tokio::task::spawn_blocking(move || {
            let answer = turn.as_mut().map_err(|cause| cause.clone())?.ask(ask);
            answer
                .map_err(|error| error.to_string())
                .inspect_err(|cause| *turn = Err(cause.clone()))
        });
        asking.await.map_err(|_| SandboxError::Cancelled)?.map_err(SandboxError::Sync)
    }
}

fn config(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    volumes: &[(PathBuf, String)],
    (uid, gid): (u32, u32),
) -> ContainerCreateBody {
    let mounts =
        volumes.iter().enumerate().map(|(number, (_, it))| cargo::mount_for_courier(number, it));
    let hardened = hardened_host_config(docker);
    // A temporary session's files count as the memory of whoever wrote them.
    let memory = hardened
        .memory
        .map(|sandboxes| sandboxes.max(bytes(docker.abilities.memory_within(MEMORY_MB))));
    let memory_swap = hardened.memory_swap.and(memory);
    let mut shell = attached_shell(image, r#"exec python3 -IS -c "$0" "$1""#);
    shell.cmd.get_or_insert_default().extend([SCRIPT.to_owned(), volumes.len().to_string()]);
    ContainerCreateBody {
        user: Some(format!("{uid}:{gid}")),
        working_dir: Some("/".to_owned()),
        labels: Some(docker.labels(&spec.data_folder, &spec.session)),
        host_config: Some(HostConfig {
            mounts: Some(mounts.collect()),
            memory,
            memory_swap,
            ..hardened
        }),
        ..shell
    }
}
