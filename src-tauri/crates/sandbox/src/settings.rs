use pidesk_settings::SandboxSettings;

use crate::error::{Result, SandboxError};

pub(crate) const MB: u64 = 1024 * 1024;
/// Below these the sandbox's own shell does not fit. Docker reads 0 as "no limit".
const MIN_MEMORY_MB: u64 = 32;
const MIN_PIDS: u32 = 16;
const MIN_CPUS: f64 = 0.1;

/// Applies `PIDESK_FILES`, `PIDESK_IMAGE`, `PIDESK_BUILD_NETWORK`, `PIDESK_BUILD_CA_FILE` and `DOCKER_HOST`.
pub fn apply_env_overrides(
    settings: &mut SandboxSettings,
    var: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let var = |name| var(name).filter(|value| !value.is_empty());
    if let Some(mode) = var("PIDESK_FILES") {
        let invalid = |_| {
            SandboxError::Invalid(format!("PIDESK_FILES is {mode:?}, not auto, shared or synced."))
        };
        settings.files = serde_json::from_value(mode.as_str().into()).map_err(invalid)?;
    }
    if let Some(image) = var("PIDESK_IMAGE") {
        settings.image = Some(image);
    }
    if let Some(network) = var("PIDESK_BUILD_NETWORK") {
        settings.build_network = Some(network);
    }
    if let Some(file) = var("PIDESK_BUILD_CA_FILE") {
        settings.build_ca_file = Some(file.into());
    }
    // Discovery reads the variable itself, and can then say where the address came from.
    if var("DOCKER_HOST").is_some() {
        settings.agreed_engines.extend(settings.docker_host.take());
    }
    Ok(())
}

pub(crate) fn check_limits(settings: &SandboxSettings) -> Result<()> {
    let too_low = if settings.memory_mb < MIN_MEMORY_MB {
        format!("memory_mb must be at least {MIN_MEMORY_MB}")
    } else if settings.pids < MIN_PIDS {
        format!("pids must be at least {MIN_PIDS}")
    } else if settings.cpus.is_nan() || settings.cpus < MIN_CPUS {
        format!("cpus must be at least {MIN_CPUS}")
    } else if settings.workspace_limit_mb == 0 {
        "workspace_limit_mb must be at least 1".to_owned()
    } else {
        return Ok(());
    };
    Err(SandboxError::Invalid(format!("The sandbox setting {too_low}.")))
}

/// Megabytes as the bytes that Docker's API takes.
pub(crate) fn bytes(megabytes: u64) -> i64 {
    i64::try_from(megabytes.saturating_mul(MB)).unwrap_or(i64::MAX)
}
