//! The hardened container.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HostConfig, Mount};
use pidesk_confined::RelPath;
use pidesk_environment::{HOME, LENT_CACHES, variables};
use pidesk_gate::WORKSPACE;
use pidesk_record::sandbox::SandboxImage;
use pidesk_record::stack::Stack;
use pidesk_settings::FilesMode;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::base_config::{attached_shell, hardened_host_config};
use crate::bytecode::learn_libraries;
use crate::disk::Reserve;
use crate::docker::Docker;
use crate::download::copy_out;
use crate::error::{Result, SandboxError, cause_of, http_status};
use crate::files::furnish;
use crate::frames::Limits;
use crate::layers::layer_mounts;
use crate::mounts::Mounts;
use crate::platform::container_user;
use crate::route::assignments;
use crate::settings::check_limits;
use crate::shell::{self, Greeting, Shell};
use crate::shells::Shells;
use crate::spec::SandboxSpec;
use crate::synced::{Courier, Mounted, Traces};

const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// How Docker, Docker Desktop and Podman say that a folder is not on the engine's side.
const UNSHARED_MESSAGES: [&str; 5] = [
    "bind source path does not exist",
    "invalid mount config for type \"bind\"",
    "mounts denied",
    "not shared from the host",
    "statfs ",
];

pub(crate) struct Container {
    docker: Docker,
    id: String,
    pub shells: Shells,
    /// With synced files.
    pub courier: Option<Courier>,
    pub reserve: Option<Reserve>,
    mounts: Mounts,
    unhooked_pythons: Vec<String>,
    _guard: AbortOnDropHandle<()>,
}

impl Container {
    /// After `halt` it leaves nothing, and touches nothing of a container that came after it.
    pub async fn start(
        docker: Docker,
        spec: SandboxSpec,
        image: SandboxImage,
        halt: CancellationToken,
    ) -> Result<Self> {
        check_limits(&spec.settings)?;
        let (docker, spec, image, halt) = (&docker, &spec, &image, &halt);
        let first = match docker.machine {
            _ if !docker.syncs() => None,
            Some(_) => Some(Mounted::Copied),
            None => Some(Mounted::Bound),
        };
        let may_copy = spec.settings.files != FilesMode::Shared && first != Some(Mounted::Copied);
        match Box::pin(Self::start_as(first, docker, spec, image, halt)).await {
            // Only trying shows which of this computer's folders an engine can see.
            Err(SandboxError::NotShared { .. }) if may_copy => {
                Box::pin(Self::start_as(Some(Mounted::Copied), docker, spec, image, halt)).await
            }
            started => started,
        }
    }

    /// With `None`, the files are shared.
    async fn start_as(
        synced: Option<Mounted>,
        docker: &Docker,
        spec: &SandboxSpec,
        image: &SandboxImage,
        halt: &CancellationToken,
    ) -> Result<Self> {
        let courier = match synced {
            Some(mounted) => Some(Courier::start(docker, spec, mounted, halt).await?),
            None => None,
        };
        let started = async {
            let container = Self::start_once(docker, spec, image, courier.as_ref(), halt).await?;
            // Only a running container can say where an image keeps its Pythons.
            if !learn_libraries(spec, image, &container.unhooked_pythons) {
                return Ok(container);
            }
            docker.remove(&container.id).await?;
            Self::start_once(docker, spec, image, courier.as_ref(), halt).await
        };
        let started = started.await;
        match courier {
            Some(courier) if started.is_err() => drop(courier.finish().await),
            None if started.is_ok() => Traces::in_runtime(&spec.runtime_dir).forget_unfetched(),
            _ => {}
        }
        started
    }

    async fn start_once(
        docker: &Docker,
        spec: &SandboxSpec,
        image: &SandboxImage,
        courier: Option<&Courier>,
        halt: &CancellationToken,
    ) -> Result<Self> {
        let start =
            |mounts| Box::pin(Self::start_with(mounts, docker.clone(), spec, image, courier, halt));
        let mounts = Mounts::new(spec, courier, docker.abilities.has_this_kernel)?;
        let has_overlays = mounts.overlays.count > 0;
        match start(mounts).await {
            Err(SandboxError::NoOverlay(_) | SandboxError::NotShared { .. }) if has_overlays => {
                start(Mounts::new(spec, courier, false)?).await
            }
            started => started,
        }
    }

    async fn start_with(
        mounts: Mounts,
        docker: Docker,
        spec: &SandboxSpec,
        image: &SandboxImage,
        courier: Option<&Courier>,
        halt: &CancellationToken,
    ) -> Result<Self> {
        let unshared = |cause| SandboxError::NotShared { endpoint: docker.endpoint.clone(), cause };
        let refused = |error| match (http_status(&error), cause_of(error)) {
            (_, cause) if UNSHARED_MESSAGES.iter().any(|m| cause.to_lowercase().contains(m)) => {
                unshared(cause)
            }
            (Some(404), _) => SandboxError::ImageMissing(image.name.clone()),
            (_, cause) if cause.contains("volume") => SandboxError::NoOverlay(cause),
            (_, cause) => SandboxError::Docker { doing: "start the sandbox", cause },
        };
        let searched = halt.run_until_cancelled(mounts.binds.refuse_channels()).await;
        searched.ok_or(SandboxError::Cancelled)??;
        mounts.overlays.start_watching();
        let layers = layer_mounts(&docker, spec, image).await?;
        if let Some(courier) = courier {
            // The layers' mount points.
            courier.send().await?;
        }
        let (fitted, mut all) = furnish(&docker, spec, image, courier).await?;
        all.extend(mounts.config.iter().cloned().chain(layers));
        let config = sandbox_config(&docker, spec, &fitted, all)?;
        let created = docker.api.create_container(None, config).await.map_err(refused)?;
        let (id, mut shortfalls) = (created.id, docker.abilities.shortfalls(&spec.settings));
        shortfalls.extend(created.warnings);
        let ready = async {
            let attached = docker.attach_and_start(&id).await.map_err(refused)?;
            let mut shell = Shell::new(docker.api.clone(), attached);
            let unhooked_pythons = match shell.greet(mounts.overlays.count).await {
                Greeting::Ready { unhooked_pythons } => unhooked_pythons,
                Greeting::Unshared => return Err(unshared(format!("{WORKSPACE} is not writable"))),
                Greeting::Failed(cause) => {
                    return Err(SandboxError::NoShell { image: image.name.clone(), cause });
                }
            };
            // The engine may have been creating one still when its dead owner's were removed.
            let is_ours = |other: &str| other == id || courier.is_some_and(|it| it.id() == other);
            let is_stray = |session: &str, other: &str| session == spec.session && !is_ours(other);
            docker.remove_where(&spec.data_folder, is_stray).await.ok();
            Ok((shell, unhooked_pythons))
        };
        match halt.run_until_cancelled(ready).await.unwrap_or(Err(SandboxError::Cancelled)) {
            Ok((shell, unhooked_pythons)) => {
                let (reserve, guard) =
                    (Reserve::take(&spec.runtime_dir), guard(&docker, &id, &mounts));
                let shells = Shells::new(docker.api.clone(), id.clone(), shell, spec.settings.pids);
                if let Some(log) = &spec.build_log {
                    shortfalls.iter().for_each(|sentence| log(&format!("{sentence}\n")));
                }
                let courier = courier.cloned();
                Ok(Self {
                    docker,
                    id,
                    shells,
                    courier,
                    reserve,
                    mounts,
                    unhooked_pythons,
                    _guard: guard,
                })
            }
            Err(failure) => {
                docker.remove(&id).await.ok();
                Err(failure)
            }
        }
    }

    /// Begins a command's exchange. With `None` the container is unfit, or shows a mounted folder
    /// as it no longer is. An error means that no command may run.
    pub async fn open(&mut self, has_run: bool) -> Result<Option<Limits>> {
        self.mounts.binds.refuse_channels().await?;
        let sightings = if has_run {
            self.mounts.overlays.take_sightings().await
        } else {
            // Until a command has looked, an overlay remembers nothing.
            self.mounts.overlays.forget_files();
            Some(Vec::new())
        };
        let Some(sightings) = sightings else { return Ok(None) };
        if let Some(courier) = &self.courier
            && courier.send().await.is_err()
        {
            // A lasting cause is met again, and reported, as the next one starts.
            return Ok(None);
        }
        let Some(limits) = self.shells.open().await else { return Ok(None) };
        Ok((sightings.is_empty() || self.shells.chosen().sees(&sightings).await).then_some(limits))
    }

    /// The overlays that have changed since `open`.
    pub fn changed_mounts(&self) -> impl Future<Output = Vec<String>> {
        self.mounts.overlays.changed()
    }

    pub fn memory_mb(&self) -> u64 {
        self.docker.abilities.memory_within(self.docker.settings.memory_mb)
    }

    /// Once the shell's connection has ended: whether it alone has.
    pub async fn is_still_connected(&mut self) -> bool {
        let answers = async {
            match &self.courier {
                Some(courier) => courier.measure().await.is_ok(),
                None => self.docker.api.ping().await.is_ok(),
            }
        };
        tokio::time::timeout(PING_TIMEOUT, answers).await.unwrap_or(false)
    }

    /// See [`crate::Sandbox::copy_out`].
    pub async fn copy_out(&mut self, path: &RelPath, into: &Path) -> Result<bool> {
        copy_out(&self.docker, &self.id, path, into).await
    }

    /// With synced files, what it last wrote comes back.
    pub async fn remove(self) -> Result<()> {
        self.docker.remove(&self.id).await?;
        match self.courier {
            Some(courier) => courier.finish().await,
            None => Ok(()),
        }
    }
}

/// Ends the container if a socket or a pipe appears in a bound folder.
fn guard(docker: &Docker, id: &str, mounts: &Mounts) -> AbortOnDropHandle<()> {
    let (docker, id, binds) = (docker.clone(), id.to_owned(), mounts.binds.clone());
    AbortOnDropHandle::new(tokio::spawn(async move {
        if binds.count > 0 {
            binds.until_channel().await;
            // If this fails, the next command is refused all the same.
            docker.remove(&id).await.ok();
        }
    }))
}

fn sandbox_config(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    mounts: Vec<Mount>,
) -> Result<ContainerCreateBody> {
    let (uid, gid) = container_user(&docker.info, &spec.workspace)?;
    let has_home = mounts.iter().any(|mount| mount.target.as_deref() == Some(HOME));
    let memory_mb = docker.abilities.memory_within(spec.settings.memory_mb);
    // Files in these count as memory, so together they must leave room for processes.
    let scratch =
        |megabytes: u64, access: &str| format!("rw,exec,nosuid,nodev,size={megabytes}m,{access}");
    let mut tmpfs = HashMap::from([("/tmp".to_owned(), scratch(memory_mb / 2, "mode=1777"))]);
    tmpfs.extend((!has_home).then(|| (HOME.to_owned(), scratch(memory_mb / 4, "mode=1777"))));
    let host_config =
        HostConfig { mounts: Some(mounts), tmpfs: Some(tmpfs), ..hardened_host_config(docker) };
    let mut env = vec![
        format!("HOME={HOME}"),
        "USER=pidesk".to_owned(),
        // With the name in `passwd`, who commits in a repository that names nobody.
        "EMAIL=pidesk@sandbox.invalid".to_owned(),
        // Output is a pipe, and should be seen as it is printed and survive a timeout.
        "PYTHONUNBUFFERED=1".to_owned(),
        // Kept out of the command line, where a command's `pkill -f WORD` would match it.
        format!("PIDESK_SHELL={}", shell::SCRIPT),
    ];
    if spec.stack != Stack::default() {
        // A tool finds what it has cached by the address that it came from.
        env.extend(
            assignments(&spec.registries.mirror_variables()).chain(variables(&spec.stack, false)),
        );
    }
    if spec.is_ephemeral && spec.stack.current.dependencies.is_some() {
        env.retain(|it| !it.starts_with("CARGO_HOME="));
        env.extend(LENT_CACHES.map(str::to_owned));
    }
    Ok(ContainerCreateBody {
        hostname: Some("sandbox".to_owned()),
        user: Some(format!("{uid}:{gid}")),
        env: Some(env),
        labels: Some(docker.labels(&spec.data_folder, &spec.session)),
        host_config: Some(host_config),
        ..attached_shell(image, shell::START)
    })
}
