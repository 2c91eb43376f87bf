//! What an engine can do: share this computer's files, and enforce each limit.

use bollard::models::SystemInfo;
use pidesk_settings::{FilesMode, SandboxSettings};

use crate::platform::has_security_option;
use crate::settings::MB;

/// The engine's kernel needs the rest.
const TENTHS_OF_MEMORY: u64 = 9;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub is_podman: bool,
    pub has_this_kernel: bool,
    pub limits_memory: bool,
    pub limits_swap: bool,
    pub limits_cpus: bool,
    pub limits_processes: bool,
    memory_mb: u64,
}

impl Abilities {
    pub fn of(info: &SystemInfo, is_podman: bool) -> Self {
        // A rootless engine that has no cgroups of its own still reports what the kernel could do.
        let is_first_version =
            info.cgroup_version.is_some_and(|version| version.to_string() == "1");
        let has_cgroups = info.cgroup_driver.is_none_or(|driver| driver.to_string() != "none")
            && !(is_first_version && has_security_option(info, "rootless"));
        let can = |flag: Option<bool>| has_cgroups && flag != Some(false);
        let total = info.mem_total.and_then(|bytes| u64::try_from(bytes).ok()).filter(|it| *it > 0);
        Self {
            is_podman,
            // Under WSL, Docker Desktop has the kernel, but its files come through a share.
            has_this_kernel: info.operating_system.as_deref() != Some("Docker Desktop")
                && this_kernel().is_some_and(|ours| info.kernel_version.as_ref() == Some(&ours)),
            limits_memory: can(info.memory_limit),
            limits_swap: can(info.memory_limit) && can(info.swap_limit),
            limits_cpus: can(info.cpu_cfs_quota),
            limits_processes: can(info.pids_limit),
            memory_mb: total.map_or(u64::MAX, |bytes| bytes / MB * TENTHS_OF_MEMORY / 10),
        }
    }

    pub fn memory_within(&self, megabytes: u64) -> u64 {
        megabytes.min(self.memory_mb)
    }

    pub fn syncs(&self, mode: FilesMode, is_remote: bool) -> bool {
        match mode {
            FilesMode::Auto => is_remote || !self.has_this_kernel,
            mode => mode == FilesMode::Synced,
        }
    }

    /// Where a sandbox differs from the settings, in sentences.
    pub fn shortfalls(&self, settings: &SandboxSettings) -> Vec<String> {
        let limits = [
            (self.limits_memory, "memory"),
            (self.limits_swap || !self.limits_memory, "swap"),
            (self.limits_cpus, "CPUs"),
            (self.limits_processes, "processes"),
        ];
        let lacking: Vec<_> =
            limits.iter().filter(|(can, _)| !can).map(|(_, name)| *name).collect();
        let unenforced = format!("This engine enforces no limit on: {}.", lacking.join(", "));
        let lowered = format!(
            "The sandbox gets {} MB of memory, not {}, as the engine has no more.",
            self.memory_mb, settings.memory_mb
        );
        let is_lowered = self.limits_memory && self.memory_mb < settings.memory_mb;
        [(!lacking.is_empty()).then_some(unenforced), is_lowered.then_some(lowered)]
            .into_iter()
            .flatten()
            .collect()
    }
}

#[cfg(target_os = "linux")]
fn this_kernel() -> Option<String> {
    rustix::system::uname().release().to_str().ok().map(str::to_owned)
}

#[cfg(not(target_os = "linux"))]
fn this_kernel() -> Option<String> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_engine_on_this_kernel_shares_files() {
        let syncs = |system: &str, kernel: Option<String>, is_remote| {
            let info = SystemInfo {
                operating_system: Some(system.into()),
                kernel_version: kernel,
                ..Default::default()
            };
            Abilities::of(&info, false).syncs(FilesMode::Auto, is_remote)
        };
        assert_eq!(syncs("Debian", this_kernel(), false), !cfg!(target_os = "linux"));
        assert!(syncs("Debian", this_kernel(), true));
        assert!(syncs("Docker Desktop", this_kernel(), false));
        assert!(syncs("Ubuntu", Some("another".into()), false));
    }

    #[test]
    fn a_small_machine_with_no_cpu_controller_says_so() {
        let info = SystemInfo {
            mem_total: Some(2 << 30),
            cpu_cfs_quota: Some(false),
            ..Default::default()
        };
        assert_eq!(
            Abilities::of(&info, false).shortfalls(&SandboxSettings::default()),
            [
                "This engine enforces no limit on: CPUs.",
                "The sandbox gets 1843 MB of memory, not 4096, as the engine has no more."
            ]
        );
    }
}
