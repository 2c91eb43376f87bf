//! One session's sandbox: started on first need, stopped when idle.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use pidesk_confined::RelPath;
use pidesk_gate::Permit;
use pidesk_protocol::sandbox::SandboxState;
use pidesk_record::sandbox::{CommandEnd, Environment, SandboxImage};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::command::{self, Finished};
use crate::container::Container;
use crate::control::{Log, RunControl};
use crate::disk::{self, Usage};
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::frames::Limits;
use crate::output::CommandOutput;
use crate::patience::unless_abandoned;
use crate::sandboxes::Sandboxes;
use crate::spec::SandboxSpec;
use crate::synced::{Courier, DROPPED, Mounted, Traces};

/// Starting a shell takes the cores that the caller needs to pass a command's result on.
const REARM_DELAY: Duration = Duration::from_millis(2);
/// Long enough for a run of quick commands, which have the spare shells meanwhile.
const REARM_DELAY_IN_A_RUN: Duration = Duration::from_millis(50);

const UNFETCHED: &str = "This computer has the files as they were before the command, and none \
    in part. Its changes wait on the engine, and are fetched once that can be reached again.";

const STILL_COMING: &str =
    "Its changes are still on their way from the engine, and will count with a later step.";

/// Clones share one container, which ends when the last is dropped.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    spec: SandboxSpec,
    /// Held for the whole of a start, a command or a stop.
    slot: Arc<Mutex<Slot>>,
    state: watch::Sender<SandboxState>,
    image: parking_lot::Mutex<Option<SandboxImage>>,
    /// Cancelled, and replaced, by `stop`.
    halt: parking_lot::Mutex<CancellationToken>,
    stop_unanswered: AtomicBool,
}

struct Slot {
    running: Option<Running>,
    last_used: Instant,
    /// Whether a command has run in a container that has since been replaced, or in this one.
    has_run: bool,
    /// A background process filled the workspace since the last command, and its container was ended.
    overfilled: bool,
}

struct Running {
    container: Container,
    has_run: bool,
    _state: StoppedOnDrop,
}

/// Keeps the state true however a start or a command ends, a dropped future included.
struct StoppedOnDrop(watch::Sender<SandboxState>);

impl Drop for StoppedOnDrop {
    fn drop(&mut self) {
        self.0.send_replace(SandboxState::Stopped);
    }
}

impl Sandbox {
    /// Does no I/O.
    pub fn new(spec: SandboxSpec) -> Self {
        let slot =
            Slot { running: None, last_used: Instant::now(), has_run: false, overfilled: false };
        Self(Arc::new(Shared {
            image: spec.image.clone().into(),
            spec,
            slot: Arc::new(Mutex::new(slot)),
            state: watch::Sender::default(),
            halt: parking_lot::Mutex::default(),
            stop_unanswered: false.into(),
        }))
    }

    pub fn state(&self) -> watch::Receiver<SandboxState> {
        self.0.state.subscribe()
    }

    /// The image in use; for the default environment, known once the sandbox has started.
    pub fn image(&self) -> Option<SandboxImage> {
        self.0.image.lock().clone()
    }

    /// Whether the last command was stopped while the engine was being waited for.
    pub fn stop_went_unanswered(&self) -> bool {
        self.0.stop_unanswered.load(Relaxed)
    }

    pub async fn start(&self) -> Result<()> {
        let halt = self.halt();
        let slot = self.0.slot.clone().lock_owned().await;
        self.0.started(slot, halt).await.map(drop)
    }

    /// Says that a command is about to come, so that the container is checked in the meantime.
    pub async fn hail(&self) {
        if let Ok(Slot { running: Some(running), .. }) = self.0.slot.try_lock().as_deref_mut() {
            running.container.shells.hail().await;
        }
    }

    /// With synced files, makes the host's and the container's alike, as shared ones always are. That
    /// includes what a crash or a lost connection left in the volume, of which there may be
    /// something to say.
    pub async fn catch_up(&self) -> Result<Vec<String>> {
        let (halt, spec) = (self.halt(), &self.0.spec);
        let mut slot = self.0.slot.lock().await;
        if let Some(Running { container, .. }) = &slot.running {
            let Some(courier) = container.courier.clone() else { return Ok(Vec::new()) };
            if courier.send_and_fetch().await.is_ok() {
                return Ok(Vec::new());
            }
            slot.stop().await.ok();
        }
        if !Traces::in_runtime(&spec.runtime_dir).has_unfetched() {
            return Ok(Vec::new());
        }
        let docker =
            Sandboxes::new(spec.settings.clone(), &spec.data_folder).impatient().connect().await?;
        let courier = Courier::start(&docker, spec, Mounted::Bound, &halt).await?;
        let remarks = courier.take_remarks();
        courier.finish().await.map(|()| remarks)
    }

    /// Copies a path of `/workspace`, as the running container has it, to that path under `into`.
    /// False if it is too much, or a link to a file. A path that leads nowhere copies nothing.
    pub async fn copy_out(&self, path: &RelPath, into: &Path) -> Result<bool> {
        match &mut self.0.slot.lock().await.running {
            Some(running) => running.container.copy_out(path, into).await,
            None => Ok(false),
        }
    }

    async fn rearm(&self) {
        if let Ok(Slot { running: Some(running), .. }) = self.0.slot.try_lock().as_deref_mut() {
            running.container.shells.rearm().await;
        }
    }

    /// Runs a command, after any that is running. An error means that it did not start.
    pub async fn run(&self, permit: Permit, control: RunControl) -> Result<CommandOutput> {
        command::check(permit.command())?;
        let halt = self.halt();
        let opened = control.cancel.run_until_cancelled(self.open(&halt)).await;
        self.0.stop_unanswered.store(opened.is_none(), Relaxed);
        let (mut slot, mut running, before) = opened.ok_or(SandboxError::Cancelled)??;

        let restarted = slot.has_run && !running.has_run;
        (slot.has_run, running.has_run) = (true, true);
        let (container, spec) = (&mut running.container, &self.0.spec);
        let Finished { output, reusable } =
            command::run(container, before, permit.command(), spec, &control, &halt).await;
        let (mut unfetched, mut unsynced) = (None, Vec::new());
        if let Some(courier) = container.courier.clone() {
            let fetching = courier.clone();
            let fetched = unless_abandoned(
                tokio::spawn(async move { fetching.fetch().await }),
                &control.cancel,
            );
            let fetched = fetched.await;
            unsynced = courier.take_remarks();
            unsynced.extend(fetched.is_none().then(|| STILL_COMING.to_owned()));
            unfetched = fetched.and_then(Result::err);
        }
        // A large folder's first walk may not be over.
        let changed = halt.run_until_cancelled(container.changed_mounts());
        let changed_mounts =
            control.cancel.run_until_cancelled(changed).await.flatten().unwrap_or_default();
        slot.last_used = Instant::now();
        let overfilled = std::mem::take(&mut slot.overfilled);
        if reusable && unfetched.is_none() {
            slot.running = Some(running);
            let sandbox = Arc::downgrade(&self.0);
            let delay = if control.has_next { REARM_DELAY_IN_A_RUN } else { REARM_DELAY };
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                if let Some(shared) = sandbox.upgrade() {
                    Self(shared).rearm().await;
                }
            });
        } else {
            slot.running = Some(running);
            // If the engine is gone this fails, and the closed stdin ends the container instead.
            let removal = tokio::spawn(async move { slot.stop().await.ok() });
            let removed = unless_abandoned(removal, &control.cancel).await;
            self.0.stop_unanswered.store(removed.is_none(), Relaxed);
        }
        let mut end = output.end;
        if let Some(error) = unfetched {
            // A new connection may get what the old one did not.
            let fetched = control.cancel.run_until_cancelled(Box::pin(self.catch_up())).await;
            let remarks = fetched.and_then(Result::ok);
            if end.is_success()
                && remarks.as_ref().is_none_or(|all| all.iter().any(|it| it == DROPPED))
            {
                end = CommandEnd::NotFetched;
            }
            unsynced.extend(remarks.unwrap_or_else(|| vec![format!("{error} {UNFETCHED}")]));
        }
        Ok(CommandOutput { end, restarted, overfilled, changed_mounts, unsynced, ..output })
    }

    /// Ends any build or command and removes the container. The next command starts a new one.
    pub async fn stop(&self) -> Result<()> {
        std::mem::take(&mut *self.0.halt.lock()).cancel();
        self.0.slot.lock().await.stop().await
    }

    fn halt(&self) -> CancellationToken {
        self.0.halt.lock().clone()
    }

    /// Takes the container out of its slot, so that abandoning a command also ends it.
    async fn open(
        &self,
        halt: &CancellationToken,
    ) -> Result<(OwnedMutexGuard<Slot>, Running, Limits)> {
        let mut slot = self.0.slot.clone().lock_owned().await;
        // The container that was left running may be lost, swamped or out of date; a new one not.
        for _ in 0..2 {
            slot = self.0.started(slot, halt.clone()).await?;
            if let Some(running) = &mut slot.running
                && let Some(limits) = running.container.open(running.has_run).await?
                && let Some(running) = slot.running.take()
            {
                return Ok((slot, running, limits));
            }
            slot.stop().await.ok();
        }
        let cause = "its shell does not answer".to_owned();
        Err(SandboxError::Docker { doing: "start the sandbox", cause })
    }
}

impl Slot {
    async fn stop(&mut self) -> Result<()> {
        match self.running.take() {
            Some(running) => Box::pin(running.container.remove()).await,
            None => Ok(()),
        }
    }
}

impl Shared {
    /// The start is a task of its own: dropped halfway, it would leave a container behind.
    async fn started(
        self: &Arc<Self>,
        mut slot: OwnedMutexGuard<Slot>,
        halt: CancellationToken,
    ) -> Result<OwnedMutexGuard<Slot>> {
        if halt.is_cancelled() {
            return Err(SandboxError::Cancelled);
        }
        slot.last_used = Instant::now();
        if slot.running.is_some() {
            return Ok(slot);
        }
        let shared = self.clone();
        let start = tokio::spawn(async move {
            let running = shared.start(&halt).await?;
            let closed = running.container.shells.closed().clone();
            tokio::spawn(watch_container(
                Arc::downgrade(&shared.slot),
                closed,
                running.container.courier.clone(),
                shared.spec.clone(),
            ));
            slot.running = Some(running);
            slot.last_used = Instant::now();
            Ok(slot)
        });
        let failed = |error: tokio::task::JoinError| SandboxError::Docker {
            doing: "start the sandbox",
            cause: error.to_string(),
        };
        start.await.map_err(failed)?
    }

    async fn start(&self, halt: &CancellationToken) -> Result<Running> {
        let state = StoppedOnDrop(self.state.clone());
        self.state.send_replace(SandboxState::Starting);
        let log = self.spec.build_log.clone().unwrap_or_else(|| Arc::new(|_| {}));
        let find = async {
            let docker = Sandboxes::new(self.spec.settings.clone(), &self.spec.data_folder)
                .attended(log.clone(), halt.clone())
                .with_registries(self.spec.registries.clone())
                .connect()
                .await?;
            let image = match &self.spec.image {
                Some(image) => image.clone(),
                None => self.default_image(&docker, &log, halt).await?,
            };
            Ok::<_, SandboxError>((docker, image))
        };
        let (docker, image) =
            halt.run_until_cancelled(find).await.ok_or(SandboxError::Cancelled)??;
        let start = Container::start(docker, self.spec.clone(), image.clone(), halt.clone());
        let started = unless_abandoned(tokio::spawn(start), halt).await;
        let container = started.ok_or(SandboxError::Cancelled)??;
        *self.image.lock() = Some(image);
        self.state.send_replace(SandboxState::Running);
        Ok(Running { container, has_run: false, _state: state })
    }

    async fn default_image(
        &self,
        docker: &Docker,
        log: &Log,
        halt: &CancellationToken,
    ) -> Result<SandboxImage> {
        if let Some(image) = docker.find_image(&Environment::Default).await? {
            return Ok(image);
        }
        self.state.send_replace(SandboxState::Building);
        let image = docker.ensure_image(&Environment::Default, &**log, halt).await?;
        self.state.send_replace(SandboxState::Starting);
        Ok(image)
    }
}

/// Ends a container that is idle, lost or filling the disk. A running command holds the slot, so
/// it is never cut short.
async fn watch_container(
    slot: Weak<Mutex<Slot>>,
    closed: CancellationToken,
    courier: Option<Courier>,
    spec: SandboxSpec,
) {
    let idle = Duration::from_secs(spec.settings.idle_seconds.max(1));
    let mut pause = idle;
    loop {
        let limit_mb = spec.settings.workspace_limit_mb;
        let filling = async {
            match &courier {
                Some(courier) => drop(
                    disk::filled(|| fetch_if_idle(&slot, courier), disk::IDLE_PAUSE, limit_mb)
                        .await,
                ),
                None => disk::filled_while_idle(&spec.workspace, limit_mb).await,
            }
        };
        let since = Instant::now();
        let filled = closed.run_until_cancelled(timeout(pause, filling)).await == Some(Ok(()));
        let Some(slot) = slot.upgrade() else { return };
        let mut slot = slot.lock().await;
        if slot.running.as_ref().is_none_or(|running| *running.container.shells.closed() != closed)
        {
            return;
        }
        // Otherwise it may have been a command's doing, and that has been stopped.
        let overfilled = filled && slot.last_used < since;
        slot.overfilled |= overfilled;
        pause = idle.saturating_sub(slot.last_used.elapsed());
        if pause.is_zero() || closed.is_cancelled() || overfilled {
            slot.stop().await.ok();
            return;
        }
    }
}

/// What background processes write comes back unasked. A running command's files wait for its end.
async fn fetch_if_idle(slot: &Weak<Mutex<Slot>>, courier: &Courier) -> Option<Usage> {
    drop(slot.upgrade()?.try_lock().ok()?);
    courier.fetch().await.ok()
}
