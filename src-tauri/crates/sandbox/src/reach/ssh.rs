//! A connection through the person's own `ssh`, as the `docker` command makes it.

use std::io;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::task::{Context, Poll};

use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;
use url::Url;

/// Nobody could answer a prompt, and the other computer has no use for the person's agent. A
/// connection that has been silent for 30 seconds is ended.
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "RemoteCommand=none",
];
const MAX_COMPLAINT_BYTES: u64 = 8 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub host: String,
    arguments: Vec<String>,
}

/// What the last `ssh` that has ended printed.
pub(super) type Complaint = Arc<watch::Sender<Option<String>>>;

impl Destination {
    pub(super) fn of(host: String, url: &Url) -> Result<Self, String> {
        if url.password().is_some() {
            return Err("Take the password out of the address: ssh signs in with a key.".to_owned());
        }
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut arguments = vec!["-T".to_owned()];
        arguments.extend(OPTIONS.map(|option| format!("-o{option}")));
        arguments.extend(url.port().map(|port| format!("-p{port}")));
        if !url.username().is_empty() {
            arguments.extend(["-l".to_owned(), decoded(url.username())]);
        }
        let socket = match url.path() {
            "" | "/" => String::new(),
            path => {
                let address = format!("unix://{}", decoded(path));
                format!(" --host {}", shlex::try_quote(&address).map_err(|it| it.to_string())?)
            }
        };
        arguments.extend(["--".into(), host.clone(), format!("docker{socket} system dial-stdio")]);
        Ok(Self { host, arguments })
    }

    pub(super) fn dial(
        &self,
        complaint: Complaint,
    ) -> io::Result<impl AsyncRead + AsyncWrite + use<>> {
        let mut command = Command::new("ssh");
        // Ctrl-C is for PiDesk, which needs the connection to stop the command.
        #[cfg(unix)]
        command.process_group(0);
        #[cfg(windows)]
        command.creation_flags(0x0800_0000 /* CREATE_NO_WINDOW */);
        command.args(&self.arguments).kill_on_drop(true);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().inspect_err(|error| {
            complaint.send_replace(Some(format!("ssh could not be run: {error}.")));
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), mut errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        tokio::spawn(async move {
            let mut printed = Vec::new();
            (&mut errors).take(MAX_COMPLAINT_BYTES).read_to_end(&mut printed).await.ok();
            complaint.send_replace(Some(explained(&String::from_utf8_lossy(&printed))));
            tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok();
        });
        Ok(tokio::io::join(Output { output, _ssh: child }, input))
    }
}

fn explained(printed: &str) -> String {
    let last = printed.lines().map(str::trim).rfind(|line| !line.is_empty());
    let advice = if printed.contains("HAS CHANGED") {
        "That computer's host key has changed. Find out why before you accept the new one."
    } else if printed.contains("Host key verification failed") {
        "Connect to it once with ssh in a terminal, and check its host key there."
    } else if printed.contains("Permission denied (") {
        "PiDesk cannot ask for a password: put a key in your ssh agent."
    } else {
        "Check that `docker version` works there when you run it through ssh."
    };
    format!("ssh said: {} {advice}", last.map_or("nothing.".into(), |it| format!("\"{it}\"")))
}

/// `ssh` ends when this is dropped.
struct Output {
    output: ChildStdout,
    _ssh: Child,
}

impl AsyncRead for Output {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.output).poll_read(context, buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_an_address_becomes_an_option_or_a_command() {
        let url = Url::parse("ssh://-oProxyCommand%3Dx@-G:2222/run/a%20b;c.sock").unwrap();
        assert_eq!(
            Destination::of("-G".into(), &url).unwrap().arguments[OPTIONS.len() + 1..],
            [
                "-p2222",
                "-l",
                "-oProxyCommand=x",
                "--",
                "-G",
                "docker --host 'unix:///run/a b;c.sock' system dial-stdio"
            ]
        );
    }
}
