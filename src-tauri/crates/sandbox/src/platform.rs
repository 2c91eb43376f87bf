//! What differs between Linux, macOS and Windows.

use std::path::{Path, PathBuf};

use bollard::models::SystemInfo;
use pidesk_protocol::sandbox::EndpointSource;

use crate::error::{Result, SandboxError};

pub(crate) const INSTALL: &str = if cfg!(target_os = "macos") {
    "Install Docker Desktop (https://docs.docker.com/desktop/), or run `brew install colima docker`."
} else if cfg!(windows) {
    "Install Docker Desktop (https://docs.docker.com/desktop/): `winget install Docker.DockerDesktop`."
} else {
    "Install Docker Engine (https://docs.docker.com/engine/install/); on Debian and Ubuntu, \
     `sudo apt install docker.io`."
};

pub(crate) const GET_ACCESS: &str = if cfg!(target_os = "macos") {
    "The engine belongs to another user. Start Docker from your own account."
} else if cfg!(windows) {
    "Ask an administrator to add you to the docker-users group, then sign out and in again."
} else {
    "Run `sudo usermod -aG docker $USER`, then log out and in again; or use rootless Docker."
};

#[derive(Clone, Debug)]
pub struct KnownSocket {
    pub product: String,
    pub endpoint: String,
    /// Whether the product is there even when its socket is not.
    pub installed: bool,
    /// The command that starts it without asking for a password on a terminal. May be empty.
    pub start: Vec<String>,
}

impl KnownSocket {
    pub(crate) fn source(&self) -> EndpointSource {
        EndpointSource::KnownSocket { product: self.product.clone() }
    }
}

pub(crate) fn known_sockets(home: &Path) -> Vec<KnownSocket> {
    let known = |product: &str, endpoint: String, installed: bool, start: &[&str]| KnownSocket {
        product: product.to_owned(),
        endpoint,
        installed,
        start: start.iter().map(|&word| word.to_owned()).collect(),
    };
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).unwrap_or_default();
    let exists = |path: &str| Path::new(path).exists();
    let unix = |path: PathBuf| format!("unix://{}", path.display());
    let system = "unix:///var/run/docker.sock".to_owned();

    if cfg!(windows) {
        let for_all = folder("ProgramFiles").join(r"Docker\Docker\Docker Desktop.exe");
        let for_one = folder("LOCALAPPDATA").join(r"Programs\DockerDesktop\Docker Desktop.exe");
        let desktop = if for_one.exists() { for_one } else { for_all };
        let (installed, start) = (desktop.exists(), desktop.to_string_lossy());
        let pipe = |name| format!("npipe:////./pipe/{name}");
        return vec![
            known("Docker Desktop", pipe("docker_engine"), installed, &[&start]),
            known("Docker Desktop", pipe("dockerDesktopLinuxEngine"), installed, &[&start]),
            known("Podman", pipe("podman-machine-default"), false, &[]),
        ];
    }

    let colima = colima(home, folder);
    if cfg!(target_os = "macos") {
        let app = |product, name: &str, socket| {
            let installed = exists(&format!("/Applications/{name}.app"));
            known(product, unix(home.join(socket)), installed, &["open", "-a", name])
        };
        let podman = std::env::temp_dir().join("podman/podman-machine-default-api.sock");
        return vec![
            known("Docker", system, false, &[]),
            app("Docker Desktop", "Docker", ".docker/run/docker.sock"),
            colima,
            app("OrbStack", "OrbStack", ".orbstack/run/docker.sock"),
            app("Rancher Desktop", "Rancher Desktop", ".rd/docker.sock"),
            known("Podman", unix(podman), false, &[]),
        ];
    }

    let runtime = folder("XDG_RUNTIME_DIR");
    let user_unit = |unit| ["systemctl", "--user", "start", unit];
    let start_system: &[&str] =
        if exists("/run/systemd/system") { &["systemctl", "start", "docker"] } else { &[] };
    let mut sockets = vec![
        known(
            "Docker",
            system,
            ["/usr/bin/dockerd", "/usr/sbin/dockerd"].into_iter().any(exists),
            start_system,
        ),
        known(
            "Docker Desktop",
            unix(home.join(".docker/desktop/docker.sock")),
            exists("/opt/docker-desktop"),
            &user_unit("docker-desktop"),
        ),
        colima,
    ];
    if runtime.is_absolute() {
        let rootless = home.join(".config/systemd/user/docker.service").exists();
        let podman = unix(runtime.join("podman/podman.sock"));
        sockets.extend([
            known(
                "rootless Docker",
                unix(runtime.join("docker.sock")),
                rootless,
                &user_unit("docker"),
            ),
            known("Podman", podman, exists("/usr/bin/podman"), &user_unit("podman.socket")),
        ]);
    }
    sockets
}

/// It has no folder until it has first run.
fn colima(home: &Path, folder: impl Fn(&'static str) -> PathBuf) -> KnownSocket {
    // An app opened from the Finder does not have Homebrew on its PATH.
    let path = folder("PATH");
    let usual = ["/opt/homebrew/bin", "/usr/local/bin"].map(PathBuf::from);
    let mut programs = std::env::split_paths(&path).chain(usual).map(|it| it.join("colima"));
    let program = programs.find(|it| it.is_absolute() && it.exists());
    let homes = [
        folder("COLIMA_HOME"),
        home.join(".colima"),
        folder("XDG_CONFIG_HOME").join("colima"),
        home.join(".config/colima"),
    ];
    let own = homes.into_iter().find(|it| it.is_absolute() && it.exists());
    KnownSocket {
        product: "Colima".to_owned(),
        installed: program.is_some() || own.is_some(),
        endpoint: format!(
            "unix://{}/default/docker.sock",
            own.unwrap_or(home.join(".colima")).display()
        ),
        start: vec![program.map_or("colima".into(), |it| it.display().to_string()), "start".into()],
    }
}

pub(crate) fn has_security_option(info: &SystemInfo, name: &str) -> bool {
    let option = format!("name={name}");
    info.security_options.iter().flatten().any(|known| known.starts_with(&option))
}

/// The uid and gid whose files in the workspace belong to the person on the host.
pub(crate) fn container_user(info: &SystemInfo, workspace: &Path) -> Result<(u32, u32)> {
    // Under WSL, Docker Desktop keeps a file's real owner.
    let is_wsl =
        info.kernel_version.as_ref().is_some_and(|it| it.to_lowercase().contains("microsoft"));
    let desktop_on_linux = cfg!(target_os = "linux")
        && !is_wsl
        && info.operating_system.as_deref() == Some("Docker Desktop");
    if desktop_on_linux || has_security_option(info, "rootless") {
        return Ok((0, 0));
    }
    owner_of(workspace).map_err(SandboxError::file(workspace))
}

#[cfg(unix)]
fn owner_of(folder: &Path) -> std::io::Result<(u32, u32)> {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata(folder).map(|metadata| (metadata.uid(), metadata.gid()))
}

/// A file of Windows has no uid.
#[cfg(not(unix))]
fn owner_of(folder: &Path) -> std::io::Result<(u32, u32)> {
    std::fs::metadata(folder).map(|_| (1000, 1000))
}

/// A path as engines take it: absolute, without links (`/tmp` on macOS) or Windows's `\\?\`.
pub(crate) fn bind_source(path: &Path) -> Result<String> {
    let real = dunce::canonicalize(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => SandboxError::FolderMissing(path.to_owned()),
        _ => SandboxError::file(path)(cause),
    })?;
    real.into_os_string().into_string().map_err(|_| {
        SandboxError::Invalid(format!("Docker cannot mount {}: it is not UTF-8.", path.display()))
    })
}

/// `PATH` with the folder of `program` at its end, for a starter that calls its neighbours.
pub(crate) fn path_beside(program: &str) -> Option<std::ffi::OsString> {
    let folder = Path::new(program).parent().filter(|folder| folder.is_absolute())?;
    let path = std::env::var_os("PATH")?;
    std::env::join_paths(std::env::split_paths(&path).chain([folder.to_owned()])).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn colima_is_found_before_its_first_run_and_in_either_home() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        std::fs::write(home.join("colima"), "").unwrap();
        let found =
            || colima(home, |name| if name == "PATH" { home.into() } else { PathBuf::new() });
        assert!(found().installed && found().endpoint.ends_with("/.colima/default/docker.sock"));
        std::fs::create_dir_all(home.join(".config/colima")).unwrap();
        assert!(found().endpoint.ends_with("/.config/colima/default/docker.sock"));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn under_wsl_docker_desktop_keeps_the_owner() {
        let info = SystemInfo {
            operating_system: Some("Docker Desktop".into()),
            kernel_version: Some("6.6.87.2-microsoft-standard-WSL2".into()),
            ..SystemInfo::default()
        };
        assert!(container_user(&info, Path::new("it is consulted")).is_err());
    }

    #[test]
    fn root_in_a_rootless_engine_is_the_person() {
        let options = vec!["name=seccomp,profile=builtin".to_owned(), "name=rootless".to_owned()];
        let info = SystemInfo { security_options: Some(options), ..SystemInfo::default() };
        assert_eq!(container_user(&info, Path::new("not consulted")).unwrap(), (0, 0));
    }
}
