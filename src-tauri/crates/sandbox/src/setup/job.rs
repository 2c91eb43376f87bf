//! A container in which a set-up runs its commands, as root, one after another.

use std::io::Write;
use std::path::Path;

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::exec::StartExecResults;
use bollard::models::ExecConfig;
use futures_util::StreamExt;
use pidesk_environment::SHELL_FUNCTIONS;
use pidesk_gate::WORKSPACE;
use pidesk_record::sandbox::SandboxImage;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::build_log::{BuildLog, Progress};
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::recipe::pack_files;
use crate::route::TRUST_EXTRA_CA;
use crate::settings::MB;
use crate::upload::{upload_archive, upload_selection};

pub(super) const EXTRA_CA: &str = "/tmp/pidesk-extra-ca.pem";
/// With an image's `production`, Node.js's installers would leave out what tests need.
pub(super) const FOR_DEVELOPMENT: &str = "NODE_ENV=";
/// What a command prints for PiDesk to read may come from code that nobody has checked.
const MAX_OUTPUT_MB: u64 = 512;
const START: &str = r#"PATH=$PIDESK_PATH_BEFORE$PATH$PIDESK_PATH_AFTER; shell=sh
command -v bash >/dev/null && shell=bash; exec $shell -ec "$0" set-up "$@""#;

/// The container's stdin, what tells its keeper to remove it, and that keeper.
type Tether = (AttachContainerResults, oneshot::Sender<()>, JoinHandle<Result<()>>);

pub(super) struct Job<'a> {
    docker: &'a Docker,
    id: String,
    /// Given to each command, since the container's own would end up in an image.
    variables: Vec<String>,
    log: Progress<'a>,
    tether: parking_lot::Mutex<Tether>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Command<'a> {
    /// For a failure's message, as in "Installing six".
    pub doing: &'a str,
    pub script: &'a str,
    pub arguments: &'a [String],
    /// Relative to the workspace.
    pub folder: &'a str,
}

impl<'a> Job<'a> {
    pub fn new(
        docker: &'a Docker,
        id: String,
        mut variables: Vec<String>,
        log: Progress<'a>,
        tether: Tether,
    ) -> Self {
        variables.push("DEBIAN_FRONTEND=noninteractive".to_owned());
        variables.push(format!(
            "PIDESK_PRELUDE=extra_ca={EXTRA_CA}; {TRUST_EXTRA_CA}\n{SHELL_FUNCTIONS}"
        ));
        Self { docker, id, variables, log, tether: tether.into() }
    }

    /// Shows the command's output as it comes.
    pub async fn run(&self, command: Command<'_>) -> Result<()> {
        self.execute(command, None).await
    }

    pub async fn output(&self, command: Command<'_>) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.execute(command, Some(&mut output)).await.map(|()| output)
    }

    pub async fn execute(
        &self,
        command: Command<'_>,
        mut stdout: Option<&mut (dyn Write + Send)>,
    ) -> Result<()> {
        let script = format!(r#"eval "$PIDESK_PRELUDE"; cd "$PIDESK_FOLDER"; {}"#, command.script);
        let words = ["sh", "-c", START, &script]
            .map(str::to_owned)
            .into_iter()
            .chain(command.arguments.iter().cloned());
        let folder = format!("PIDESK_FOLDER={WORKSPACE}/{}", command.folder);
        let config = ExecConfig {
            cmd: Some(words.collect()),
            env: Some(self.variables.iter().cloned().chain([folder]).collect()),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let (api, lost) = (&self.docker.api, || SandboxError::docker("run the set-up"));
        let id = api.create_exec(&self.id, config).await.map_err(lost())?.id;
        let (mut log, mut printed) = (BuildLog::new(self.log), 0);
        if let StartExecResults::Attached { mut output, .. } =
            api.start_exec(&id, None).await.map_err(lost())?
        {
            while let Some(chunk) = output.next().await {
                let chunk = chunk.map_err(lost())?;
                printed += chunk.as_ref().len() as u64;
                match (chunk, &mut stdout) {
                    _ if printed > MAX_OUTPUT_MB * MB => {
                        return Err(log.failure(
                            command.doing,
                            &format!("it made more than {MAX_OUTPUT_MB} MB."),
                        ));
                    }
                    (LogOutput::StdOut { message }, Some(stdout)) => stdout
                        .write_all(&message)
                        .map_err(|error| log.failure(command.doing, &error.to_string()))?,
                    (chunk, _) => log.write(&chunk.to_string()),
                }
            }
        }
        // The engine can close the output a moment before it notes the end.
        loop {
            let state = api.inspect_exec(&id).await.map_err(lost())?;
            match state.exit_code.filter(|_| state.running != Some(true)) {
                Some(0) => return Ok(()),
                Some(137) => {
                    return Err(
                        log.failure(command.doing, "it was killed, perhaps for lack of memory.")
                    );
                }
                Some(code) => {
                    return Err(
                        log.failure(command.doing, &format!("its command ended with code {code}."))
                    );
                }
                None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            }
        }
    }

    /// Each file has its whole path in the container.
    pub async fn put<'f>(&self, files: impl IntoIterator<Item = (String, &'f [u8])>) -> Result<()> {
        let archive = pack_files(files).map_err(SandboxError::file(Path::new(WORKSPACE)))?;
        upload_archive(self.docker, &self.id, archive).await
    }

    /// Fills `/workspace` with the project's [selection](crate::selection).
    pub async fn put_project(&self, project: &Path) -> Result<()> {
        upload_selection(self.docker, &self.id, project).await
    }

    /// Saves what was changed outside the volumes. `from` is the image that it was started from.
    pub async fn commit(&self, tag: String, from: &SandboxImage) -> Result<SandboxImage> {
        self.docker.commit(&self.id, tag, from).await
    }

    /// Returns once nothing that it started is running.
    pub async fn end(self) -> Result<()> {
        let (_stdin, in_use, keeper) = self.tether.into_inner();
        drop(in_use);
        keeper.await.map_err(|_| SandboxError::Cancelled)?
    }
}
