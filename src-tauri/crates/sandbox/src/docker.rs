//! A connection to the engine, and the clean-up of what PiDesk left in it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use bollard::container::AttachContainerResults;
use bollard::models::{ContainerSummary, SystemInfo};
use bollard::query_parameters::{
    AttachContainerOptions, ListContainersOptions, RemoveContainerOptions,
};
use futures_util::StreamExt;
use pidesk_protocol::sandbox::{DockerStatus, EndpointSource};
use pidesk_settings::SandboxSettings;
use tokio::time::{Instant, sleep};

use crate::discovery::Search;
use crate::error::{Result, SandboxError, http_status};
use crate::patience::PATIENCE;

pub(crate) const DATA_FOLDER_LABEL: &str = "pidesk.data-folder";
pub(crate) const SESSION_LABEL: &str = "pidesk.session";
/// Docker Desktop boots a virtual machine.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const START_POLL: Duration = Duration::from_millis(500);
/// Moving gigabytes of small files outlasts the usual request timeout.
const BULK_TIMEOUT: Duration = Duration::from_secs(30 * 60);

impl Search {
    pub async fn status(&self) -> DockerStatus {
        let found = self.find(&SandboxSettings::default()).await;
        found.map_or_else(|status| status, |docker| docker.status())
    }

    pub async fn start_engine(&self) -> Result<DockerStatus> {
        let status = self.status().await;
        let command = match &status {
            DockerStatus::Ready { .. } => return Ok(status),
            DockerStatus::Stopped { endpoint, .. } => self.start_command(endpoint),
            _ => None,
        };
        let Some(command @ [program, arguments @ ..]) = command else {
            return Err(SandboxError::NoEngine(status));
        };
        let failed = |cause: String| SandboxError::Docker {
            doing: "be started",
            cause: format!("`{}` failed ({cause}). Run it in a terminal.", command.join(" ")),
        };
        let mut starter = tokio::process::Command::new(program)
            .args(arguments)
            .envs(crate::platform::path_beside(program).map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| failed(error.to_string()))?;
        let started = Instant::now();
        loop {
            sleep(START_POLL).await;
            let status = self.status().await;
            match status {
                DockerStatus::Ready { .. } => return Ok(status),
                DockerStatus::Stopped { .. } | DockerStatus::NotAnswering { .. }
                    if started.elapsed() < START_TIMEOUT => {}
                _ => return Err(SandboxError::NoEngine(status)),
            }
            if let Ok(Some(exit)) = starter.try_wait()
                && !exit.success()
            {
                return Err(failed(exit.to_string()));
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Docker {
    pub(crate) api: bollard::Docker,
    pub(crate) info: SystemInfo,
    pub(crate) endpoint: String,
    pub(crate) chosen_by: EndpointSource,
    pub(crate) settings: SandboxSettings,
}

impl Docker {
    pub(crate) fn for_bulk(&self) -> bollard::Docker {
        self.api.clone().with_timeout(BULK_TIMEOUT)
    }

    pub fn status(&self) -> DockerStatus {
        DockerStatus::Ready {
            endpoint: self.endpoint.clone(),
            chosen_by: self.chosen_by.clone(),
            version: self.info.server_version.clone().unwrap_or_default(),
        }
    }

    /// Returns once nothing of the session can write to its workspace any more.
    pub async fn remove_containers(&self, data_folder: &Path, session: &str) -> Result<usize> {
        self.remove_where(data_folder, |other, _| other == session).await
    }

    /// Removes this data folder's containers, except those of sessions that a process still owns.
    pub async fn reconcile(
        &self,
        data_folder: &Path,
        is_owned: impl Fn(&str) -> bool,
    ) -> Result<usize> {
        self.remove_where(data_folder, |session, _| !is_owned(session)).await
    }

    /// `unwanted` gets the session and the id of each of this data folder's containers.
    pub(crate) async fn remove_where(
        &self,
        data_folder: &Path,
        unwanted: impl Fn(&str, &str) -> bool,
    ) -> Result<usize> {
        let label = format!("{DATA_FOLDER_LABEL}={}", data_folder_label(data_folder));
        let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        let listed = self.api.list_containers(Some(options)).await;
        let mut removed = 0;
        for ContainerSummary { id, labels, .. } in
            listed.map_err(SandboxError::docker("list containers"))?
        {
            let session = labels.and_then(|mut labels| labels.remove(SESSION_LABEL));
            if let (Some(id), Some(session)) = (id, session)
                && unwanted(&session, &id)
            {
                self.remove(&id).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    pub(crate) async fn remove(&self, id: &str) -> Result<()> {
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let Err(error) = self.api.remove_container(id, Some(options)).await else { return Ok(()) };
        match http_status(&error) {
            Some(404) => Ok(()),
            // The engine is already removing it.
            Some(409) => {
                let condition = "removed".to_owned();
                let options = bollard::query_parameters::WaitContainerOptions { condition };
                let gone = self.api.wait_container(id, Some(options)).count();
                let gone = tokio::time::timeout(PATIENCE, gone).await;
                gone.map(drop).map_err(|_| SandboxError::docker("remove a container")(error))
            }
            _ => Err(SandboxError::docker("remove a container")(error)),
        }
    }

    /// Attaching before the start ties the container's stdin, and so its life, to this process.
    pub(crate) async fn attach_and_start(
        &self,
        id: &str,
    ) -> Result<AttachContainerResults, bollard::errors::Error> {
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let attached = self.api.attach_container(id, Some(options)).await?;
        self.api.start_container(id, None).await?;
        Ok(attached)
    }
}

pub(crate) fn labels(data_folder: &Path, session: &str) -> HashMap<String, String> {
    HashMap::from([
        (DATA_FOLDER_LABEL.to_owned(), data_folder_label(data_folder)),
        (SESSION_LABEL.to_owned(), session.to_owned()),
    ])
}

fn data_folder_label(data_folder: &Path) -> String {
    let real = dunce::canonicalize(data_folder);
    real.as_deref().unwrap_or(data_folder).to_string_lossy().into_owned()
}
