//! Finds the engine the way the `docker` command does, then tries the usual sockets.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use pidesk_protocol::sandbox::{DockerStatus, EndpointSource, RemoteEngine};
use pidesk_settings::SandboxSettings;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, timeout};

use crate::docker::{Docker, remote};
use crate::error::{Result, SandboxError};
use crate::patience::PATIENCE;
use crate::platform::{self, KnownSocket};
use crate::probe::{Failure, probe, probe_briefly};
use crate::reach::{Certificates, Endpoint};

/// Docker's name for the context that names no engine. PiDesk then tries this computer's sockets.
const OWN_ENGINE: &str = "default";
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Docker Desktop boots a virtual machine.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const START_POLL: Duration = Duration::from_millis(500);

/// Everywhere an engine may be named, in order of precedence.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub setting: Option<String>,
    /// `DOCKER_HOST`.
    pub docker_host: Option<String>,
    /// `DOCKER_CONTEXT`.
    pub context: Option<String>,
    /// The `docker` command's configuration folder.
    pub config_dir: Option<PathBuf>,
    /// `DOCKER_CERT_PATH`.
    pub certificates: Option<PathBuf>,
    /// Whether `DOCKER_TLS_VERIFY` or `DOCKER_TLS` is set.
    pub wants_tls: bool,
    pub known: Vec<KnownSocket>,
}

impl Search {
    pub fn on_this_machine(settings: &SandboxSettings) -> Self {
        let known = platform::known_sockets(&std::env::home_dir().unwrap_or_default());
        Self { known, ..Self::by_name_only(settings) }
    }

    /// Without the usual sockets, which take a look at many folders.
    pub(crate) fn by_name_only(settings: &SandboxSettings) -> Self {
        let var = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let home = std::env::home_dir().unwrap_or_default();
        Self {
            setting: settings.docker_host.clone().filter(|host| !host.is_empty()),
            docker_host: var("DOCKER_HOST"),
            context: var("DOCKER_CONTEXT"),
            config_dir: Some(var("DOCKER_CONFIG").map_or(home.join(".docker"), PathBuf::from)),
            certificates: var("DOCKER_CERT_PATH").map(PathBuf::from),
            wants_tls: var("DOCKER_TLS_VERIFY").or(var("DOCKER_TLS")).is_some(),
            known: Vec::new(),
        }
    }

    pub async fn status(&self) -> DockerStatus {
        let found = self.find(&SandboxSettings::default()).await;
        found.map_or_else(|status| status, |docker| docker.status())
    }

    /// The engine, if it is on another computer. It is not contacted.
    pub(crate) fn remote(&self, settings: &SandboxSettings) -> Option<RemoteEngine> {
        let (endpoint, source) = self.named().ok()??;
        remote(&endpoint.text, endpoint.address().ok()?.machine(), &source, settings)
    }

    /// The names of the person's Docker contexts, sorted.
    pub fn contexts(&self) -> Vec<String> {
        let folders =
            self.config_dir.iter().flat_map(|dir| std::fs::read_dir(dir.join("contexts/meta")));
        let name =
            |folder: std::fs::DirEntry| json_string(&folder.path().join("meta.json"), "/Name");
        let mut names: Vec<_> = folders.flatten().flatten().filter_map(name).collect();
        names.sort();
        names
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
            .envs(platform::path_beside(program).map(|path| ("PATH", path)))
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

    /// An engine that the person named is the only one tried: their work must not land on another.
    pub(crate) async fn find(&self, settings: &SandboxSettings) -> Result<Docker, DockerStatus> {
        if let Some((endpoint, source)) = self.named()? {
            let found = probe_briefly(&endpoint, source, settings).await;
            return found.map_err(|failure| self.explain(endpoint.text, failure));
        }
        let mut failures = Vec::new();
        for known in &self.known {
            match probe_briefly(&self.at(&known.endpoint), known.source(), settings).await {
                Ok(docker) => return Ok(docker),
                Err(Failure::NoSocket) if !known.installed => {}
                Err(failure) => failures.push(self.explain(known.endpoint.clone(), failure)),
            }
        }
        // An engine that runs but refuses us is closer to working than one that is stopped.
        let closest = failures.into_iter().min_by_key(|status| match status {
            DockerStatus::Stopped { can_start: true, .. } => 1,
            DockerStatus::Stopped { .. } => 2,
            _ => 0,
        });
        Err(closest.unwrap_or(DockerStatus::Absent { next_step: platform::INSTALL.to_owned() }))
    }

    /// Like [`Self::find`], but an engine that is there and does not answer is waited for.
    pub(crate) async fn wait_for(
        &self,
        settings: &SandboxSettings,
    ) -> Result<Docker, DockerStatus> {
        let (endpoint, source) = match self.named()? {
            Some(named) => named,
            None => {
                let found = self.find(settings).await;
                let Err(DockerStatus::NotAnswering { endpoint }) = &found else { return found };
                let known = self.known.iter().find(|known| known.endpoint == *endpoint);
                let Some(known) = known else { return found };
                (self.at(&known.endpoint), known.source())
            }
        };
        let retrying = async {
            loop {
                match probe(&endpoint, source.clone(), settings).await {
                    Err(Failure::NoAnswer) => sleep(RETRY_PAUSE).await,
                    answer => return answer,
                }
            }
        };
        let found = timeout(PATIENCE, retrying).await.unwrap_or(Err(Failure::NoAnswer));
        found.map_err(|failure| self.explain(endpoint.text, failure))
    }

    fn start_command(&self, endpoint: &str) -> Option<&[String]> {
        let startable = |known: &&KnownSocket| known.installed && !known.start.is_empty();
        let known = self.known.iter().filter(startable).find(|known| known.endpoint == endpoint)?;
        Some(&known.start)
    }

    fn named(&self) -> Result<Option<(Endpoint, EndpointSource)>, DockerStatus> {
        match &self.setting {
            Some(host) if host.contains("://") => {
                return Ok(Some((self.at(host), EndpointSource::Setting)));
            }
            Some(name) if name == OWN_ENGINE => return Ok(None),
            Some(name) => return Ok(Some((self.of_context(name)?, EndpointSource::Setting))),
            None => {}
        }
        if let Some(host) = &self.docker_host {
            return Ok(Some((self.at(host), EndpointSource::DockerHost)));
        }
        let current =
            || json_string(&self.config_dir.as_ref()?.join("config.json"), "/currentContext");
        let context = self.context.clone().or_else(current);
        let Some(name) = context.filter(|name| !name.is_empty() && name != OWN_ENGINE) else {
            return Ok(None);
        };
        Ok(Some((self.of_context(&name)?, EndpointSource::Context { name })))
    }

    fn at(&self, address: &str) -> Endpoint {
        let certificates = match self.certificates.clone().or(self.config_dir.clone()) {
            Some(folder) if self.wants_tls => Certificates::Required(folder),
            folder => folder.map_or(Certificates::None, Certificates::AtHand),
        };
        Endpoint { text: address.to_owned(), certificates }
    }

    fn of_context(&self, name: &str) -> Result<Endpoint, DockerStatus> {
        let (contexts, id) = (
            self.config_dir.clone().unwrap_or_default().join("contexts"),
            hex::encode(Sha256::digest(name)),
        );
        let described =
            json_at(&contexts.join("meta").join(&id).join("meta.json"), "/Endpoints/docker")
                .unwrap_or_default();
        let Some(host) = described["Host"].as_str() else {
            return Err(DockerStatus::Unsupported {
                endpoint: format!("the context {name}"),
                next_step: "That context does not exist. `docker context ls` lists those that do, \
                            and an address begins with ssh://, tcp:// or unix://."
                    .to_owned(),
            });
        };
        let certificates = match contexts.join("tls").join(id).join("docker") {
            _ if described["SkipTLSVerify"] == true => Certificates::Unchecked,
            folder if folder.is_dir() => Certificates::Required(folder),
            _ => Certificates::None,
        };
        Ok(Endpoint { text: host.to_owned(), certificates })
    }

    fn explain(&self, endpoint: String, failure: Failure) -> DockerStatus {
        match failure {
            Failure::NoAnswer => DockerStatus::NotAnswering { endpoint },
            Failure::NoSocket | Failure::Refused => {
                let known = self.known.iter().find(|known| known.endpoint == endpoint);
                let command = self.start_command(&endpoint);
                let next_step = match (known, command) {
                    (Some(known), Some(command)) => {
                        format!("Start {}: `{}`.", known.product, command.join(" "))
                    }
                    (Some(known), None) => format!("Start {}.", known.product),
                    (None, _) => "Start that engine, or correct the docker_host setting, \
                                  DOCKER_HOST or Docker context that names it."
                        .to_owned(),
                };
                DockerStatus::Stopped { can_start: command.is_some(), endpoint, next_step }
            }
            Failure::Forbidden => {
                DockerStatus::Forbidden { endpoint, next_step: platform::GET_ACCESS.to_owned() }
            }
            Failure::Unsupported(next_step) => DockerStatus::Unsupported { endpoint, next_step },
        }
    }
}

fn json_at(file: &Path, pointer: &str) -> Option<Value> {
    let mut json: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
    json.pointer_mut(pointer).map(Value::take)
}

fn json_string(file: &Path, pointer: &str) -> Option<String> {
    json_at(file, pointer)?.as_str().map(str::to_owned)
}
