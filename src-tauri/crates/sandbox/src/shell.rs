//! The host's end of `shell.sh`, the long-lived shell that saves a `docker exec` per command.

use std::pin::Pin;
use std::time::Duration;

use bollard::container::{AttachContainerResults, LogOutput};
use futures_util::StreamExt;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::frames::{Decoder, Event, Limits};
use crate::patience::reply_within;
use crate::sighting::Sighting;

pub(crate) const SCRIPT: &str = concat!(include_str!("bytecode.sh"), include_str!("shell.sh"));
/// What `sh -c` is given, in a container whose environment has the script.
pub(crate) const START: &str = r#"eval "$PIDESK_SHELL""#;
/// Chunks are at most 32 KiB. When the queue is full the command waits, so memory stays bounded.
const QUEUED_CHUNKS: usize = 16;
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// What the engine has not taken by then is written while its replies are awaited.
const WRITE_WAIT: Duration = Duration::from_millis(100);
const MAX_DIAGNOSTIC_BYTES: usize = 2_000;

pub(crate) enum Request<'a> {
    Hello { overlays: usize },
    Arm,
    Poll,
    Compare(&'a [Sighting]),
    Run { directory: &'a str, command: &'a str },
    Detach,
    Kill,
    Finish,
}

pub(crate) enum Greeting {
    Ready { unhooked_pythons: Vec<String> },
    Unshared,
    Failed(String),
}

/// Dropping it closes the container's stdin, which ends the container.
pub(crate) struct Shell {
    engine: bollard::Docker,
    input: Input,
    chunks: mpsc::Receiver<LogOutput>,
    token: String,
    /// The pid of the current command's own shell.
    command_pid: Option<u32>,
    /// A command has ended, and the next one's shell has not been started.
    spent: bool,
    /// `open` will find its question asked already.
    hailed: bool,
    stdout: Decoder,
    stderr: Decoder,
    /// Cancelled when the connection ends, whether or not a command runs.
    pub closed: CancellationToken,
    _reader: AbortOnDropHandle<()>,
}

struct Input {
    stream: Pin<Box<dyn AsyncWrite + Send>>,
    unsent: Vec<u8>,
}

impl Input {
    /// Cancel safe, so a request is never cut short. A broken connection is reported by `next`.
    async fn write_unsent(&mut self) {
        while !self.unsent.is_empty() {
            match self.stream.write(&self.unsent).await {
                Ok(written @ 1..) => drop(self.unsent.drain(..written)),
                _ => self.unsent.clear(),
            }
        }
        self.stream.flush().await.ok();
    }
}

impl Shell {
    pub fn new(engine: bollard::Docker, attached: AttachContainerResults) -> Self {
        let AttachContainerResults { mut output, input } = attached;
        let (sender, chunks) = mpsc::channel(QUEUED_CHUNKS);
        let closed = CancellationToken::new();
        let close_on_exit = closed.clone().drop_guard();
        let reader = tokio::spawn(async move {
            let _close_on_exit = close_on_exit;
            while let Some(Ok(chunk)) = output.next().await
                && sender.send(chunk).await.is_ok()
            {}
        });
        Self {
            engine,
            input: Input { stream: input, unsent: Vec::new() },
            chunks,
            token: String::new(),
            command_pid: None,
            spent: false,
            hailed: false,
            stdout: Decoder::default(),
            stderr: Decoder::default(),
            closed,
            _reader: AbortOnDropHandle::new(reader),
        }
    }

    /// `overlays` is how many must be under `/mnt`.
    pub async fn greet(&mut self, overlays: usize) -> Greeting {
        self.renew_token();
        self.send(Request::Hello { overlays }).await;
        let (engine, mut printed) = (self.engine.clone(), Vec::new());
        let mut unhooked_pythons = Vec::new();
        while let Some(Some(event)) = reply_within(GREETING_TIMEOUT, &engine, self.next()).await
            && printed.len() < MAX_DIAGNOSTIC_BYTES
        {
            match event {
                Event::Python(library) => unhooked_pythons.push(library),
                Event::Ready => {
                    self.arm().await;
                    return Greeting::Ready { unhooked_pythons };
                }
                Event::Unshared => return Greeting::Unshared,
                Event::Output(bytes) | Event::Diagnostic(bytes) => printed.extend(bytes),
                _ => {}
            }
        }
        Greeting::Failed(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    /// Asks whether the container is fit, without waiting for the answer that `open` needs.
    pub async fn hail(&mut self) {
        if !std::mem::replace(&mut self.hailed, true) {
            self.rearm().await;
            self.send(Request::Poll).await;
        }
    }

    /// Begins a command's exchange. With `None` the container is unfit and nothing was sent to
    /// run, so trying again in a new one cannot run a command twice.
    pub async fn open(&mut self) -> Option<Limits> {
        self.hail().await;
        self.hailed = false;
        let engine = self.engine.clone();
        let reply = async {
            let mut limits = None;
            while limits.is_none() || self.command_pid.is_none() {
                match self.next().await? {
                    Event::Armed(pid) => self.command_pid = Some(pid),
                    Event::Limits(Limits { refused_forks: 1.., .. })
                    | Event::Exit(_)
                    | Event::Drained(_) => return None,
                    Event::Limits(reading) => limits = Some(reading),
                    _ => {}
                }
            }
            limits
        };
        reply_within(ANSWER_TIMEOUT, &engine, reply).await?
    }

    /// Whether the container sees these files as they are. It follows `open`.
    pub async fn sees(&mut self, sightings: &[Sighting]) -> bool {
        self.send(Request::Compare(sightings)).await;
        let engine = self.engine.clone();
        let reply = async {
            loop {
                match self.next().await {
                    Some(Event::Same) => return true,
                    Some(Event::Different | Event::Exit(_) | Event::Drained(_)) | None => {
                        return false;
                    }
                    Some(_) => {}
                }
            }
        };
        reply_within(ANSWER_TIMEOUT, &engine, reply).await.unwrap_or(false)
    }

    pub fn is_hailed(&self) -> bool {
        self.hailed
    }

    pub fn is_spent(&self) -> bool {
        self.spent
    }

    /// Ends a command's exchange.
    pub fn finish(&mut self) {
        self.spent = true;
    }

    /// Has the next command's shell started, unless it has been.
    pub async fn rearm(&mut self) {
        if std::mem::take(&mut self.spent) {
            self.send(Request::Finish).await;
            self.arm().await;
        }
    }

    pub async fn send(&mut self, request: Request<'_>) {
        let token = &self.token;
        let line = match request {
            Request::Hello { overlays } => format!("hello {token} {overlays}\n"),
            Request::Arm => format!("arm {token}\n"),
            Request::Poll => "poll\n".to_owned(),
            Request::Compare(files) => {
                let opens =
                    String::from_iter(files.iter().map(|it| if it.opens { 'y' } else { 'n' }));
                let inodes = String::from_iter(
                    files.iter().filter_map(|it| Some(format!("{},", it.inode?))),
                );
                let paths = Vec::from_iter(files.iter().map(|it| quote(&it.path)));
                format!("compare_files {opens}{inodes} {}\n", paths.join(" "))
            }
            Request::Run { directory, command } => {
                format!("run {} {}\n", quote(directory), quote(command))
            }
            Request::Detach => "detach\n".to_owned(),
            Request::Kill => format!("kill_command {}\n", self.command_pid.unwrap_or_default()),
            Request::Finish => "finish\n".to_owned(),
        };
        self.input.unsent.extend(line.as_bytes());
        timeout(WRITE_WAIT, self.input.write_unsent()).await.ok();
    }

    /// `None` once the connection has ended. Cancel safe.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.stdout.next() {
                return Some(event);
            }
            match self.stderr.next() {
                Some(Event::Output(bytes)) => return Some(Event::Diagnostic(bytes)),
                Some(event) => return Some(event),
                None => {}
            }
            let chunk = tokio::select! {
                chunk = self.chunks.recv() => chunk?,
                () = self.input.write_unsent(), if !self.input.unsent.is_empty() => continue,
            };
            match chunk {
                LogOutput::StdErr { message } => self.stderr.push(&message),
                other => self.stdout.push(other.as_ref()),
            }
        }
    }

    pub async fn arm(&mut self) {
        self.renew_token();
        self.command_pid = None;
        self.send(Request::Arm).await;
    }

    fn renew_token(&mut self) {
        self.token = uuid::Uuid::new_v4().simple().to_string();
        self.stdout = Decoder::new(&self.token);
        self.stderr = Decoder::new(&self.token);
    }
}

/// One shell word on one line, for a shell whose `$1` is a line break.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('\n', r#"'"$1"'"#))
}
