//! A server's program, which ends with PiDesk however that ends, and takes its own children along.

use std::{io, path::Path, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncWrite, DuplexStream, copy, duplex, sink},
    process::{ChildStdin, Command},
    time::timeout,
};
use tokio_util::{
    io::InspectReader,
    sync::{CancellationToken, DropGuard},
};

use crate::{Fault, launch::Program, log::Log};

const RELAY_BYTES: usize = 64 * 1024;
const MOST_STRAY_LINES: usize = 20_000;

/// The program is ended when this is dropped.
pub(crate) struct Process {
    ended: CancellationToken,
    _stop: DropGuard,
}

impl Process {
    /// Returns it with its stdout and stdin.
    pub fn start(
        Program { command, args, variables }: &Program,
        folder: &Path,
        log: &Log,
    ) -> Result<(Self, DuplexStream, ChildStdin), Fault> {
        let path = which::which_in(command, variables.get("PATH"), folder).map_err(|_| {
            Fault::of(format!("its program {command} was not found. Install it, or give its whole path as the command and the rest as args"))
        })?;
        let not_started =
            |error| Fault::of(format!("its program {command} could not be started: {error}"));
        let mut program = Command::new(path);
        program.args(args).env_clear().envs(variables).current_dir(folder);
        program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, tether) = tether::spawn(program).map_err(not_started)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(not_started(io::ErrorKind::BrokenPipe.into()));
        };
        let (stop, ended, (relay, messages)) =
            (CancellationToken::new(), CancellationToken::new(), duplex(RELAY_BYTES));
        let process = Self { ended: ended.clone(), _stop: stop.clone().drop_guard() };
        let log = log.clone();
        tokio::spawn(async move {
            let (stdout, stderr) = (
                logging_strays(stdout, log.clone(), stop.clone()),
                InspectReader::new(stderr, |bytes| log.push(bytes)),
            );
            let watch = async {
                let status = stop.run_until_cancelled(child.wait()).await;
                // A child of the program could otherwise hold its pipes open.
                drop(tether);
                status
            };
            if let (Some(Ok(status)), (), ()) =
                tokio::join!(watch, pump(stdout, relay), pump(stderr, sink()))
                && !status.success()
            {
                log.line(&format!("[It ended with {status}.]"));
            }
            ended.cancel();
        });
        Ok((process, messages, stdin))
    }

    /// Gives it that long to end by itself, and its last words to reach the log.
    pub async fn linger(&self, time: Duration) {
        let _ = timeout(time, self.ended.cancelled()).await;
    }
}

/// Reads to the end even after `to` has gone, so that all of it passes the log.
async fn pump(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
    if copy(&mut from, &mut to).await.is_err() {
        let _ = copy(&mut from, &mut sink()).await;
    }
}

/// The protocol passes over a line that is no message, which would leave the person with no clue.
/// A program that prints nothing else is stopped.
fn logging_strays(
    stdout: impl AsyncRead + Unpin,
    log: Log,
    stop: CancellationToken,
) -> impl AsyncRead + Unpin {
    let (mut is_stray, mut lines_in_a_row) = (None, 0);
    InspectReader::new(stdout, move |bytes: &[u8]| {
        for piece in
            bytes.split_inclusive(|byte| *byte == b'\n').take_while(|_| !stop.is_cancelled())
        {
            if is_stray.is_none() {
                is_stray = piece.trim_ascii_start().first().map(|first| *first != b'{');
                if is_stray == Some(true) {
                    log.push(b"[Not MCP, on stdout:] ");
                }
            }
            if is_stray == Some(true) {
                log.push(piece);
            }
            if piece.ends_with(b"\n") {
                lines_in_a_row =
                    if is_stray.take() == Some(false) { 0 } else { lines_in_a_row + 1 };
            }
            if lines_in_a_row > MOST_STRAY_LINES {
                log.line("[It was stopped, as it printed only lines that are not MCP.]");
                stop.cancel();
            }
        }
    })
}

/// A shell leads the program's process group, and ends the group once its pipe from PiDesk closes.
#[cfg(unix)]
mod tether {
    use std::{io, process::Stdio};

    use tokio::process::{Child, Command};

    const WATCH: &str = "trap '' TERM HUP TTIN TTOU; read _; kill -TERM 0; sleep 2; kill -KILL 0";

    pub fn spawn(mut program: Command) -> io::Result<(Child, impl Send)> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH]).env_clear().current_dir("/").process_group(0);
        let leader =
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = leader.id().ok_or(io::ErrorKind::NotFound)?;
        Ok((program.process_group(group.cast_signed()).spawn()?, leader))
    }
}

/// The program is in a job, which Windows ends with its last handle.
#[cfg(windows)]
mod tether {
    use std::io;

    use tokio::process::{Child, Command};
    use win32job::{ExtendedLimitInfo, Job};

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    pub fn spawn(mut program: Command) -> io::Result<(Child, impl Send)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child = program.creation_flags(CREATE_NO_WINDOW).kill_on_drop(true).spawn()?;
        job.assign_process(child.raw_handle().ok_or(io::ErrorKind::NotFound)? as isize)?;
        Ok((child, job))
    }
}
