//! What all of PiDesk's containers have in common.

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, ResourcesUlimits,
};
use pidesk_gate::WORKSPACE;
use pidesk_record::sandbox::SandboxImage;

use crate::docker::Docker;
use crate::platform::has_security_option;
use crate::settings::bytes;

/// A container that runs `script`, and whose stdin closes when this process ends.
pub(crate) fn attached_shell(image: &SandboxImage, script: &str) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.digest.clone()),
        entrypoint: Some(vec!["sh".to_owned()]),
        cmd: Some(vec!["-c".to_owned(), script.to_owned()]),
        working_dir: Some(WORKSPACE.to_owned()),
        healthcheck: Some(HealthConfig {
            test: Some(vec!["NONE".to_owned()]),
            ..Default::default()
        }),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        ..Default::default()
    }
}

/// For a container that holds the person's files: no network, no rights, and the settings' limits.
pub(crate) fn hardened_host_config(docker: &Docker) -> HostConfig {
    let (settings, can) = (&docker.settings, &docker.abilities);
    let mut limited = limited_host_config(docker);
    let ulimits = [ulimit("core", 0), ulimit("fsize", bytes(settings.workspace_limit_mb))];
    limited.ulimits.get_or_insert_default().extend(ulimits);
    let cpus = settings.cpus.min(docker.info.ncpu.unwrap_or(1) as f64);
    HostConfig {
        network_mode: Some("none".to_owned()),
        cap_drop: Some(vec!["ALL".to_owned()]),
        readonly_rootfs: Some(true),
        memory_swap: limited.memory.filter(|_| can.limits_swap),
        nano_cpus: can.limits_cpus.then_some((cpus * 1e9) as i64),
        ..limited
    }
}

/// A limit that the engine cannot enforce is left out, since some refuse it.
pub(crate) fn limited_host_config(docker: &Docker) -> HostConfig {
    let (settings, can) = (&docker.settings, &docker.abilities);
    HostConfig {
        memory: can.limits_memory.then(|| bytes(can.memory_within(settings.memory_mb))),
        pids_limit: can.limits_processes.then_some(settings.pids.into()),
        ..common_host_config(docker)
    }
}

pub(crate) fn common_host_config(docker: &Docker) -> HostConfig {
    let mut security = vec!["no-new-privileges".to_owned()];
    // The alternative is to relabel the person's own folders.
    if has_security_option(&docker.info, "selinux") {
        security.push("label=disable".to_owned());
    }
    HostConfig {
        init: Some(true),
        ulimits: Some(podman_ulimits(docker)),
        auto_remove: Some(true),
        security_opt: Some(security),
        // A remapped uid could not open the session's private folder.
        userns_mode: has_security_option(&docker.info, "userns").then(|| "host".to_owned()),
        // The engine would otherwise keep all output on disk.
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        ..Default::default()
    }
}

/// Podman's defaults may be more than this computer allows, and then no container starts.
#[cfg(target_os = "linux")]
pub(crate) fn podman_ulimits(docker: &Docker) -> Vec<ResourcesUlimits> {
    use rustix::process::{Resource, getrlimit};
    const PODMANS_OWN: u64 = 1 << 20;
    if !(docker.abilities.is_podman && docker.abilities.has_this_kernel) {
        return Vec::new();
    }
    // When Podman cannot raise its own limit of processes, it takes the kernel's.
    let kernels = std::fs::read_to_string("/proc/sys/kernel/pid_max").ok();
    let processes = kernels.and_then(|it| it.trim().parse().ok()).unwrap_or(PODMANS_OWN);
    let lowered = |(name, resource, podmans): (_, _, u64)| {
        let most = getrlimit(resource).maximum.filter(|most| *most < PODMANS_OWN)?;
        Some(ulimit(name, most.min(podmans) as i64))
    };
    let limits = [("nofile", Resource::Nofile, PODMANS_OWN), ("nproc", Resource::Nproc, processes)];
    limits.into_iter().filter_map(lowered).collect()
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn podman_ulimits(_: &Docker) -> Vec<ResourcesUlimits> {
    Vec::new()
}

fn ulimit(name: &str, limit: i64) -> ResourcesUlimits {
    ResourcesUlimits { name: Some(name.to_owned()), soft: Some(limit), hard: Some(limit) }
}
