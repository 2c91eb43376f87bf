//! Faults of the engine itself, on a private `dockerd`. Starting one takes root, or `sudo -n`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use pidesk_protocol::sandbox::SandboxState;
use pidesk_record::sandbox::CommandEnd;
use pidesk_settings::FilesMode;
use tempfile::TempDir;

use crate::fixture::{Desk, eventually, import_busybox, ok, output_of, refusal};
use crate::lifecycle::interrupted;

/// In network and mount namespaces of its own, it cannot disturb the machine's engine. It sees an
/// empty folder in place of `$2`, as an engine in a virtual machine would, and ends with its stdin.
const DAEMON: &str = r#"
    mount -t tmpfs none "$2" && mkdir "$2/workspace" || exit
    echo {} >"$1/daemon.json"
    PATH=$PATH:/usr/sbin dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
        --config-file "$1/daemon.json" --host "unix://$1/socket" --group "$3" --pidfile "$1/pid" \
        --data-root "$1/data" --exec-root "$1/run" --containerd-namespace "pidesk-test-$$" \
        </dev/null >"$1/log" 2>&1 &
    cat; kill $!; wait
"#;

fn as_root(program: &str) -> Command {
    let is_root = Path::new("/proc/self").metadata().unwrap().uid() == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("-n")).arg(program);
    command
}

struct PrivateEngine {
    folder: TempDir,
    daemon: Option<Child>,
}

impl PrivateEngine {
    fn host(&self) -> String {
        format!("unix://{}/socket", self.folder.path().display())
    }

    async fn start(&mut self, hidden: &Path) {
        let group = self.folder.path().metadata().unwrap().gid().to_string();
        let mut command = as_root("unshare");
        command.args(["--net", "--mount", "sh", "-c", DAEMON, "sh"]);
        command.arg(self.folder.path()).arg(hidden).arg(group).stdin(Stdio::piped());
        self.daemon = Some(command.spawn().unwrap());
        let host = self.host();
        let answers = || {
            Command::new("docker").args(["-H", &host, "version"]).output().unwrap().status.success()
        };
        eventually("a private dockerd", answers).await;
    }

    fn stop(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.wait().unwrap();
        }
    }
}

impl Drop for PrivateEngine {
    fn drop(&mut self) {
        self.stop();
        output_of(as_root("rm").arg("-rf").arg(self.folder.path()));
    }
}

#[tokio::test]
async fn an_engine_that_restarts_or_cannot_see_the_workspace() {
    let (mut desk, mut unshared) = (Desk::new(), Desk::new());
    let mut engine = PrivateEngine { folder: TempDir::new().unwrap(), daemon: None };
    engine.start(unshared.folder.path()).await;
    desk.spec.settings.image = Some(import_busybox(&["-H", &engine.host()]));
    desk.spec.settings.docker_host = Some(engine.host());
    unshared.spec.settings = desk.spec.settings.clone();

    unshared.spec.settings.files = FilesMode::Shared;
    desk.spec.settings.files = FilesMode::Shared;
    assert!(refusal(&unshared.sandbox(), "true").await.contains("cannot see"));

    let sandbox = desk.sandbox();
    assert_eq!(interrupted(&sandbox, async || engine.stop()).await, CommandEnd::EngineLost);
    assert!(refusal(&sandbox, "true").await.contains("Docker is not running"));
    assert_eq!(*sandbox.state().borrow(), SandboxState::Stopped);

    engine.start(unshared.folder.path()).await;
    assert_eq!(ok(&sandbox, "cat runs").await, "once\n");
    sandbox.stop().await.unwrap();
}
