//! A container's shells. Readying one for a command takes longer than most commands do, so when
//! commands have come faster than that, spare ones are kept ready for the next such run.

use bollard::container::AttachContainerResults;
use bollard::exec::{CreateExecOptions, StartExecResults};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::frames::Limits;
use crate::shell::{START, Shell};

const MOST_SPARES: usize = 4;
/// A spare has six processes, which must stay a small share of the container's limit.
const PROCESSES_FOR_A_SPARE: u32 = 128;

pub(crate) struct Shells {
    engine: bollard::Docker,
    container: String,
    /// The container ends with this one. A spare is used only while this one is not ready, so that
    /// a command which kills every `bash` costs no more than the spares.
    main: Shell,
    spares: Vec<Shell>,
    /// The spare that has the present command, or is to have the next.
    chosen: Option<usize>,
    starting: Vec<AbortOnDropHandle<Option<Shell>>>,
    /// How many commands have found no shell ready.
    missed: usize,
    /// How many more spares may be started. One that is lost is not replaced.
    room: usize,
}

impl Shells {
    pub fn new(engine: bollard::Docker, container: String, main: Shell, processes: u32) -> Self {
        let room = MOST_SPARES.min((processes / PROCESSES_FOR_A_SPARE) as usize);
        let (spares, chosen, starting, missed) = Default::default();
        Self { engine, container, main, spares, chosen, starting, missed, room }
    }

    /// Cancelled when the connection to the container ends.
    pub fn closed(&self) -> &CancellationToken {
        &self.main.closed
    }

    pub fn chosen(&mut self) -> &mut Shell {
        self.chosen.and_then(|index| self.spares.get_mut(index)).unwrap_or(&mut self.main)
    }

    /// Chooses the next command's shell, and asks it whether the container is fit.
    pub async fn hail(&mut self) {
        self.starting.retain_mut(|start| match start.now_or_never() {
            Some(started) => {
                self.spares.extend(started.ok().flatten());
                false
            }
            None => true,
        });
        let is_needed = self.main.is_spent();
        self.chosen = self.spares.iter().position(|spare| is_needed && !spare.is_spent());
        self.missed += usize::from(is_needed && self.chosen.is_none() && self.starting.is_empty());
        self.chosen().hail().await;
    }

    /// See [`Shell::open`].
    pub async fn open(&mut self) -> Option<Limits> {
        loop {
            self.hail().await;
            match (self.chosen().open().await, self.chosen) {
                (None, Some(unfit)) => drop(self.spares.remove(unfit)),
                (limits, _) => return limits,
            }
        }
    }

    /// Readies every shell, and starts the spares that were missed.
    pub async fn rearm(&mut self) {
        if self.chosen().is_hailed() {
            // A command is about to come, and the choice of its shell must stand.
            return;
        }
        for shell in [&mut self.main].into_iter().chain(&mut self.spares) {
            shell.rearm().await;
        }
        for _ in 0..std::mem::take(&mut self.missed).min(self.room) {
            let start = start_spare(self.engine.clone(), self.container.clone());
            self.starting.push(AbortOnDropHandle::new(tokio::spawn(start)));
            self.room -= 1;
        }
    }
}

/// It has the container's user, limits and hardening. Without it, commands only wait a little longer.
async fn start_spare(engine: bollard::Docker, container: String) -> Option<Shell> {
    let options = CreateExecOptions {
        cmd: Some(vec!["sh", "-c", START]),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..Default::default()
    };
    let exec = engine.create_exec(&container, options).await.ok()?.id;
    let StartExecResults::Attached { output, input } = engine.start_exec(&exec, None).await.ok()?
    else {
        return None;
    };
    let mut spare = Shell::new(engine, AttachContainerResults { output, input });
    spare.arm().await;
    // Its first answer takes far longer than a command should wait.
    spare.open().await.map(|_| spare)
}
