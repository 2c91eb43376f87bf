//! One command, from its start to the reason it ended.

use std::pin::pin;
use std::time::Duration;

use pidesk_record::sandbox::CommandEnd;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::container::Container;
use crate::control::RunControl;
use crate::disk::{self, Reserve, Usage};
use crate::error::{Result, SandboxError};
use crate::frames::{Event, Limits};
use crate::output::{Capture, CommandOutput};
use crate::settings::MB;
use crate::shell::{Request, Shell};
use crate::spec::SandboxSpec;

/// A shell reads its input a byte at a time.
const MAX_COMMAND_BYTES: usize = 250_000;
const MAX_OUTPUT_MB: u64 = 256;
/// How long output is still collected when the command has exited but something holds its pipe.
const DRAIN: Duration = Duration::from_millis(100);
/// How long the shell has to kill or detach before its container is removed instead.
const GRACE: Duration = Duration::from_secs(5);
const LIMITS_POLL: Duration = Duration::from_millis(250);
/// The exit code of a process that wrote past the file size limit: 128 + SIGXFSZ.
const FILE_TOO_LARGE: i32 = 153;

pub(crate) fn check(command: &str) -> Result<()> {
    let fault = if command.contains('\0') {
        "it holds a NUL character".to_owned()
    } else if command.len() > MAX_COMMAND_BYTES {
        format!("it is longer than {MAX_COMMAND_BYTES} bytes. Write it to a file and run that")
    } else {
        return Ok(());
    };
    Err(SandboxError::Invalid(format!("The command was not run: {fault}.")))
}

pub(crate) struct Finished {
    pub output: CommandOutput,
    /// Whether the container can take another command.
    pub reusable: bool,
}

/// `before` is what `Shell::open` has just returned.
pub(crate) async fn run(
    container: &mut Container,
    before: Limits,
    command: &str,
    spec: &SandboxSpec,
    control: &RunControl,
    halt: &CancellationToken,
) -> Finished {
    let started = Instant::now();
    container.shells.chosen().send(Request::Run { directory: &spec.working_dir, command }).await;
    let courier = container.courier.clone();
    let measure = || async {
        match &courier {
            Some(courier) => courier.measure().await.ok(),
            None => Usage::on_host(&spec.workspace).await,
        }
    };
    let mut exchange = Exchange::new(container.shells.chosen(), control);
    let interrupted = tokio::select! {
        biased;
        () = control.cancel.cancelled() => Some(CommandEnd::Stopped),
        () = halt.cancelled() => Some(CommandEnd::Stopped),
        () = control.deadline.passed(started) => {
            Some(CommandEnd::TimedOut { seconds: control.deadline.limit().as_secs_f64().ceil() as u64 })
        }
        end = disk::filled(measure, disk::MIN_PAUSE, spec.settings.workspace_limit_mb) => Some(end),
        end = exchange.until_exit() => end,
    };
    let settled = exchange.settle(interrupted.is_some()).await;

    let settings = &spec.settings;
    let Exchange { capture, exit, limits, closed, .. } = exchange;
    let disk_full = disk::is_nearly_full(&spec.workspace);
    if disk_full {
        container.reserve = None;
    } else if container.reserve.is_none() {
        container.reserve = Reserve::take(&spec.runtime_dir);
    }
    let end = match (interrupted, exit) {
        _ if limits.refused_forks > 0 => CommandEnd::TooManyProcesses { limit: settings.pids },
        (Some(end), _) => end,
        (None, Some(0)) => CommandEnd::Exited { code: 0 },
        _ if limits.oom_kills > before.oom_kills => {
            CommandEnd::OutOfMemory { limit_mb: container.memory_mb() }
        }
        (None, Some(FILE_TOO_LARGE)) => {
            CommandEnd::WorkspaceFull { limit_mb: settings.workspace_limit_mb }
        }
        (None, Some(_))
            if capture.mentions("No space left")
                && (disk_full
                    || courier.is_some() && measure().await.is_some_and(Usage::is_nearly_full)) =>
        {
            CommandEnd::DiskFull
        }
        (None, Some(code)) => CommandEnd::Exited { code },
        (None, None) if !closed => CommandEnd::ShellKilled,
        (None, None) if container.is_still_connected().await => CommandEnd::ContainerLost,
        (None, None) => CommandEnd::EngineLost,
    };
    let reusable = settled && (exit.is_some() || interrupted.is_some());
    Finished { output: capture.finish(end, started.elapsed()), reusable }
}

/// What the shell has said about the command so far.
struct Exchange<'a> {
    shell: &'a mut Shell,
    capture: Capture,
    limits: Limits,
    exit: Option<i32>,
    polling: bool,
    killed: bool,
    drained: bool,
    closed: bool,
}

impl<'a> Exchange<'a> {
    fn new(shell: &'a mut Shell, control: &RunControl) -> Self {
        Self {
            shell,
            capture: Capture::new(control),
            limits: Limits::default(),
            exit: None,
            polling: false,
            killed: false,
            drained: false,
            closed: false,
        }
    }

    /// Returns a reason if the command has to be killed.
    async fn until_exit(&mut self) -> Option<CommandEnd> {
        let mut next_poll = pin!(sleep(LIMITS_POLL));
        while self.exit.is_none() && !self.drained && !self.is_broken() {
            if self.capture.total_bytes > MAX_OUTPUT_MB * MB {
                return Some(CommandEnd::TooMuchOutput { limit_mb: MAX_OUTPUT_MB });
            }
            tokio::select! {
                () = self.receive() => {}
                () = &mut next_poll => {
                    next_poll.set(sleep(LIMITS_POLL));
                    if !std::mem::replace(&mut self.polling, true) {
                        self.shell.send(Request::Poll).await;
                    }
                }
            }
        }
        None
    }

    /// Collects the last output and readies the shell for another command, if that can be done.
    async fn settle(&mut self, kill: bool) -> bool {
        if kill {
            self.shell.send(Request::Kill).await;
        } else if !self.wait(DRAIN, |exchange| exchange.drained).await {
            self.shell.send(Request::Detach).await;
        }
        let settled =
            self.wait(GRACE, |exchange| exchange.drained && exchange.killed == kill).await;
        if settled {
            self.shell.finish();
        }
        settled
    }

    async fn wait(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> bool {
        let receiving = async {
            while !done(self) && !self.is_broken() {
                self.receive().await;
            }
        };
        timeout(limit, receiving).await.is_ok() && !self.is_broken()
    }

    /// A container that ran out of processes is replaced: that is surer than hunting them down.
    fn is_broken(&self) -> bool {
        self.closed || self.limits.refused_forks > 0
    }

    async fn receive(&mut self) {
        match self.shell.next().await {
            None => self.closed = true,
            Some(Event::Output(bytes)) if !self.drained => self.capture.push(&bytes),
            Some(Event::Exit(code)) => self.exit = Some(code),
            Some(Event::Killed) => self.killed = true,
            Some(Event::Limits(limits)) => {
                self.polling = false;
                self.count(limits);
            }
            Some(Event::Drained(limits)) => {
                self.drained = true;
                self.count(limits);
            }
            Some(_) => {}
        }
    }

    /// Readings come over two streams, so an older one can arrive last.
    fn count(&mut self, reading: Limits) {
        self.limits.refused_forks = self.limits.refused_forks.max(reading.refused_forks);
        self.limits.oom_kills = self.limits.oom_kills.max(reading.oom_kills);
    }
}
