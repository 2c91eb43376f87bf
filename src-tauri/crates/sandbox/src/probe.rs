//! Asking one address for its engine, and telling apart the ways in which that fails.

use std::error::Error;
use std::io;
use std::time::Duration;

use bollard::errors::Error as ClientError;
use bollard::models::SystemInfo;
use pidesk_protocol::sandbox::EndpointSource;
use pidesk_settings::SandboxSettings;
use serde_json::Value;
use tokio::time::timeout;

use crate::abilities::Abilities;
use crate::docker::Docker;
use crate::error::{cause_of, root_cause};
use crate::reach::{Address, Endpoint, Transport, Unreachable};
use crate::route::Route;

/// How long an engine has to answer when its state is asked for, or another may be there.
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) enum Failure {
    NoSocket,
    Refused,
    NoAnswer,
    Forbidden,
    Unsupported(String),
}

impl From<Unreachable> for Failure {
    fn from(Unreachable(next_step): Unreachable) -> Self {
        Self::Unsupported(next_step)
    }
}

pub(crate) async fn probe_briefly(
    endpoint: &Endpoint,
    chosen_by: EndpointSource,
    settings: &SandboxSettings,
) -> Result<Docker, Failure> {
    let answer = timeout(PROBE_TIMEOUT, probe(endpoint, chosen_by, settings)).await;
    answer.unwrap_or(Err(Failure::NoAnswer))
}

pub(crate) async fn probe(
    endpoint: &Endpoint,
    chosen_by: EndpointSource,
    settings: &SandboxSettings,
) -> Result<Docker, Failure> {
    let address = endpoint.address().map_err(Failure::Unsupported)?;
    let first = Transport::to(&address)?;
    let ask = async {
        let version: Value = first.get("/version").await?;
        let transport = first.clone().speaking(version["ApiVersion"].as_str().unwrap_or_default());
        let api = transport.api()?;
        Ok::<_, ClientError>((read_info(transport.get("/info").await?)?, api, transport, version))
    };
    let (info, api, transport, version) = match ask.await {
        Ok(answer) => answer,
        Err(error) => {
            return Err(first
                .complaint()
                .await
                .map_or_else(|| classify(error, &address), Into::into));
        }
    };
    if info.os_type.as_deref() == Some("windows") {
        return Err(Failure::Unsupported("Switch it to Linux containers.".to_owned()));
    }
    let is_podman =
        version["Components"][0]["Name"].as_str().is_some_and(|it| it.contains("Podman"));
    Ok(Docker {
        abilities: Abilities::of(&info, is_podman),
        machine: address.machine().map(str::to_owned),
        endpoint: endpoint.text.clone(),
        settings: settings.clone(),
        route: Route::default(),
        api,
        transport,
        info,
        chosen_by,
    })
}

/// Podman says in a field of its own that it is rootless.
fn read_info(said: Value) -> serde_json::Result<SystemInfo> {
    let is_rootless = said["Rootless"] == true;
    let mut info: SystemInfo = serde_json::from_value(said)?;
    info.security_options
        .get_or_insert_default()
        .extend(is_rootless.then(|| "name=rootless".to_owned()));
    Ok(info)
}

fn classify(error: ClientError, address: &Address) -> Failure {
    let mut causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let kind = causes.find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
    match (error, kind) {
        (_, Some(io::ErrorKind::PermissionDenied)) => Failure::Forbidden,
        (_, Some(io::ErrorKind::NotFound)) => Failure::NoSocket,
        (error, Some(io::ErrorKind::InvalidData))
            if matches!(address, Address::Tcp { tls: Some(_), .. }) =>
        {
            Failure::Unsupported(format!(
                "TLS failed: {}. Check ca.pem, cert.pem and key.pem.",
                root_cause(&error)
            ))
        }
        (ClientError::DockerResponseServerError { status_code: 401 | 403, .. }, _) => {
            Failure::Forbidden
        }
        (error @ ClientError::DockerResponseServerError { status_code: 400..500, .. }, _) => {
            Failure::Unsupported(format!("It answered: {}", cause_of(error).trim()))
        }
        // The socket's queue is full.
        (_, Some(io::ErrorKind::WouldBlock)) => Failure::NoAnswer,
        (ClientError::HyperLegacyError { err }, _) if !err.is_connect() => Failure::NoAnswer,
        (ClientError::DockerResponseServerError { .. } | ClientError::RequestTimeoutError, _) => {
            Failure::NoAnswer
        }
        _ => Failure::Refused,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rootless_podman_on_the_first_cgroups_enforces_none_of_what_it_claims() {
        let said = serde_json::json!({"Rootless": true, "CgroupVersion": "1", "MemoryLimit": true, "PidsLimit": true});
        let abilities = Abilities::of(&read_info(said).unwrap(), true);
        assert_eq!(
            abilities.shortfalls(&SandboxSettings::default()),
            ["This engine enforces no limit on: memory, CPUs, processes."]
        );
    }
}
