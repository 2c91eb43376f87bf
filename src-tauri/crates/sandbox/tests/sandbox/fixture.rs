use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use pidesk_gate::{NoWorkspace, Permit};
use pidesk_record::{
    entry::{Body, Choice, Origin},
    sandbox::{CommandEnd, Environment, SandboxImage},
};
use pidesk_registries::Registries;
use pidesk_sandbox::{
    CommandOutput, Log, RunControl, Sandbox, SandboxSpec, Sandboxes, apply_env_overrides,
};
use pidesk_settings::SandboxSettings;
use pidesk_store::Store;
use tempfile::TempDir;

/// Only ever reached by a test that is failing.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn settings() -> SandboxSettings {
    let mut settings = SandboxSettings { memory_mb: 512, cpus: 1.0, ..SandboxSettings::default() };
    apply_env_overrides(&mut settings, |name| std::env::var(name).ok()).unwrap();
    SandboxSettings { image: None, ..settings }
}

/// For images, which belong to no data folder.
pub fn engine() -> Sandboxes {
    let registries = Registries::read(
        |name| std::env::var(name).ok(),
        None,
        settings().build_ca_file.as_deref(),
    );
    Sandboxes::new(settings(), Path::new("")).with_registries(registries.unwrap())
}

pub async fn ensure(environment: &Environment) -> SandboxImage {
    engine().ensure_image(environment).await.unwrap()
}

/// A scratch data folder with one session.
pub struct Desk {
    pub folder: TempDir,
    pub spec: SandboxSpec,
}

impl Desk {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("workspace")).unwrap();
        Self { spec: spec_in(folder.path()), folder }
    }

    pub async fn on_busybox() -> Self {
        let mut desk = Self::new();
        desk.spec.image = Some(ensure(&Environment::Image { name: BUSYBOX.clone() }).await);
        desk
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.spec.clone())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.spec.workspace.join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        std::fs::write(self.file(name), content).unwrap();
    }

    pub fn containers(&self) -> Vec<String> {
        let folder = self.folder.path().canonicalize().unwrap();
        let filter = format!("label=pidesk.data-folder={}", folder.display());
        docker(&["ps", "-aq", "--filter", &filter]).lines().map(str::to_owned).collect()
    }
}

pub fn spec_in(folder: &Path) -> SandboxSpec {
    SandboxSpec {
        session: "one".to_owned(),
        data_folder: folder.to_owned(),
        workspace: folder.join("workspace"),
        runtime_dir: folder.join("runtime"),
        waiting_room: folder.join("arriving"),
        folders: Vec::new(),
        copy_limit_bytes: 1 << 20,
        working_dir: "/workspace".to_owned(),
        image: None,
        settings: settings(),
        stack: Default::default(),
        is_ephemeral: false,
        registries: Default::default(),
        build_log: None,
    }
}

/// The person's "run it anyway", since these commands are hostile on purpose.
pub fn permit(command: &str) -> Permit {
    let blocked = serde_json::json!({
        "verdict": "block",
        "command": command,
        "builtin": {"verdict": "block", "version": "", "micros": 0},
        "thresholds": {},
    });
    let (store, check) = (Store::scratch().unwrap(), serde_json::from_value(blocked).unwrap());
    let gate = store.commit(|commit| {
        let gate =
            commit.append(Body::Gate { call_id: "1".into(), origin: Origin::Person, check })?.seq;
        commit.append(Body::Override { gate, choice: Choice::Run }).map(|_| gate)
    });
    let approval = store.gates().approval(gate.unwrap()).unwrap().unwrap();
    Permit::overridden(approval, &NoWorkspace).unwrap()
}

pub async fn run_with(sandbox: &Sandbox, command: &str, control: RunControl) -> CommandOutput {
    sandbox.run(permit(command), control).await.unwrap()
}

pub async fn run(sandbox: &Sandbox, command: &str) -> CommandOutput {
    run_with(sandbox, command, RunControl::new(PATIENCE)).await
}

/// The output of a command that must succeed.
pub async fn ok(sandbox: &Sandbox, command: &str) -> String {
    let output = run(sandbox, command).await;
    assert_eq!(output.end, CommandEnd::Exited { code: 0 }, "{command}: {}", output.text);
    output.text
}

pub async fn refusal(sandbox: &Sandbox, command: &str) -> String {
    sandbox.run(permit(command), RunControl::new(PATIENCE)).await.unwrap_err().to_string()
}

/// Calls `action` once the command has printed `word`.
pub fn when_printed(word: &'static str, action: impl Fn() + Send + Sync + 'static) -> Log {
    Arc::new(move |text| {
        if text.contains(word) {
            action();
        }
    })
}

pub fn recorder() -> (Log, Arc<Mutex<String>>) {
    let recorded = Arc::new(Mutex::new(String::new()));
    let writer = recorded.clone();
    (Arc::new(move |text| writer.lock().push_str(text)), recorded)
}

pub async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.expect(what);
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn docker(arguments: &[&str]) -> String {
    output_of(Command::new("docker").args(arguments))
}

/// Imports an image that holds nothing but a static BusyBox, which is all of Alpine's shell.
pub fn import_busybox(host: &[&str]) -> String {
    let root = TempDir::new().unwrap();
    let bin = root.path().join("bin");
    std::fs::create_dir(&bin).unwrap();
    std::fs::copy("/bin/busybox", bin.join("busybox")).unwrap();
    let applets = output_of(Command::new("/bin/busybox").arg("--list"));
    for applet in applets.lines().filter(|&applet| applet != "busybox") {
        std::os::unix::fs::symlink("busybox", bin.join(applet)).unwrap();
    }
    let archive = root.path().join("root.tar");
    output_of(Command::new("tar").arg("-cf").arg(&archive).arg("-C").arg(root.path()).arg("bin"));
    let name = "pidesk-test-busybox";
    docker(&[host, &["import", archive.to_str().unwrap(), name]].concat());
    name.to_owned()
}

pub static BUSYBOX: LazyLock<String> =
    LazyLock::new(|| match docker(&["images", "-q", "pidesk-test-busybox"]).as_str() {
        "" => import_busybox(&[]),
        _ => "pidesk-test-busybox".to_owned(),
    });

/// An image that is removed when the test ends.
pub struct ScratchImage(pub SandboxImage);

impl Drop for ScratchImage {
    fn drop(&mut self) {
        Command::new("docker").args(["rmi", "--force", &self.0.name]).output().ok();
    }
}
