//! Engines besides this machine's own. Starting one takes root, or `sudo -n`.

use std::{
    env, fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Running, docker, engine_proxy::EngineProxy, output_of, wait_until};

/// In namespaces of its own it cannot disturb the machine's engine, and it sees none of the tests'
/// folders. Its TLS port is behind the socket `tls`.
const DOCKER: &str = r#"
    mount -t tmpfs none "$TESTS" && ip link set lo up && echo {} >daemon.json || exit
    socat -t 60 "UNIX-LISTEN:tls,fork,group=$GROUP,mode=660" TCP:127.0.0.1:2376,nodelay </dev/null &
    also=$!
    dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false --group "$GROUP" \
        --config-file "$PWD/daemon.json" --host "unix://$PWD/socket" --pidfile "$PWD/pid" \
        --host tcp://127.0.0.1:2376 --tlsverify --tlscacert ca.pem --tlscert server.pem --tlskey server.key \
        --data-root "$PWD/data" --exec-root "$PWD/run" --containerd-namespace "pidesk-test-$$" \
        </dev/null >log 2>&1 &
"#;
const PODMAN: &str = r#"
    podman --root "$PWD/data" --runroot "$PWD/run" --tmpdir "$PWD/tmp" --cgroup-manager cgroupfs \
        --runtime runc --events-backend file system service --time 0 "unix://$PWD/socket" </dev/null >log 2>&1 &
    until chgrp "$GROUP" socket 2>/dev/null; do sleep 0.1; done; chmod 660 socket
"#;
/// So it ends with the test's process, however that ends.
const UNTIL_STDIN_CLOSES: &str = r#"cat; kill $! $also; wait; umount -R "$PWD"/run/netns/* "$PWD"/data/overlay 2>/dev/null; rm -rf "$PWD""#;
const CERTIFICATES: &str = r#"
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    for ca in ca stranger; do openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
    leaf="-x509 $key -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    openssl req $leaf -subj /CN=engine -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem
    openssl req $leaf -subj /CN=client -addext extendedKeyUsage=clientAuth -keyout key.pem -out cert.pem
"#;

pub fn as_root(program: &str) -> Command {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("-n")).arg(program);
    command
}

/// It has the default image, and ends when it is dropped.
pub struct SecondEngine {
    pub folder: PathBuf,
    _keeper: std::process::Child,
}

impl SecondEngine {
    pub fn docker() -> Self {
        Self::start(DOCKER)
    }

    pub fn podman() -> Self {
        Self::start(PODMAN)
    }

    fn start(script: &str) -> Self {
        let folder =
            TempDir::with_prefix_in("pidesk-engine-", "/var/tmp").expect("a folder").keep();
        output_of(Command::new("sh").current_dir(&folder).args(["-ec", CERTIFICATES]));
        let owner = folder.metadata().expect("a folder");
        let mut keeper = as_root("env");
        keeper.arg("PATH=/usr/sbin:/usr/bin:/sbin:/bin");
        keeper.args([
            format!("GROUP={}", owner.gid()),
            format!("TESTS={}", env::temp_dir().display()),
        ]);
        keeper.args([
            "unshare",
            "--net",
            "--mount",
            "sh",
            "-c",
            &format!("{script}{UNTIL_STDIN_CLOSES}"),
        ]);
        let keeper = keeper
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let engine = Self { _keeper: keeper.spawn().expect("unshare"), folder };
        wait_until("a second engine", || {
            Running::start(Command::new("docker").args(["-H", &engine.address(), "version"]))
                .finish()
                .code
                == Some(0)
        });
        let images = docker(&["images", "--format", "{{.Repository}}:{{.Tag}}", "pidesk-sandbox"]);
        let copy = format!(
            "docker save {} | docker -H {} load",
            images.replace('\n', " "),
            engine.address()
        );
        output_of(Command::new("sh").args(["-c", &copy]));
        engine
    }

    pub fn address(&self) -> String {
        format!("unix://{}/socket", self.folder.display())
    }

    /// `ca.pem`, `cert.pem` and `key.pem` are in its folder.
    pub fn tls_address(&self) -> String {
        format!("tcp://127.0.0.1:{}", EngineProxy::over_tcp(self.folder.join("tls")))
    }

    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> String {
        docker(&[&["-H", &self.address()], arguments].concat())
    }
}

/// A real `sshd` on the loopback, on whose far side `docker` finds an engine. The `ssh` of
/// [`Self::env`] is the real one, with a configuration in which the server is called `big`.
pub struct SshServer {
    folder: TempDir,
    _server: Running,
}

impl SshServer {
    pub fn before(engine: &SecondEngine) -> Self {
        let folder = TempDir::new().expect("a folder");
        let at = folder.path().display();
        for key in ["host", "person", "impostor"] {
            output_of(
                Command::new("ssh-keygen")
                    .current_dir(&folder)
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", key]),
            );
        }
        let port =
            TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port();
        let ssh = output_of(Command::new("sh").args(["-c", "command -v ssh"]));
        let files = [
            (
                "server",
                format!(
                    "ListenAddress 127.0.0.1:{port}\nHostKey {at}/host\nAuthorizedKeysFile {at}/person.pub\n\
                 StrictModes no\nUsePAM yes\nPidFile none\nSetEnv DOCKER_HOST={} PATH={}\n",
                    engine.address(),
                    env::var("PATH").expect("a PATH")
                ),
            ),
            (
                "client",
                format!(
                    "Host big\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias big\nIdentityFile {at}/person\n\
                 IdentitiesOnly yes\nUserKnownHostsFile {at}/known\nGlobalKnownHostsFile /dev/null\n"
                ),
            ),
            ("ssh", format!("#!/bin/sh\nexec {} -F {at}/client \"$@\"\n", ssh.trim())),
        ];
        for (name, content) in files {
            let file = folder.path().join(name);
            fs::write(&file, content)
                .and(fs::set_permissions(&file, PermissionsExt::from_mode(0o700)))
                .expect("a file");
        }
        // Only a server that runs as root needs it.
        let _ = fs::create_dir_all("/run/sshd");
        let server = Running::start(Command::new("/usr/sbin/sshd").args([
            "-De",
            "-f",
            &format!("{at}/server"),
        ]));
        wait_until("sshd", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let server = Self { folder, _server: server };
        server.know_key(Some("host"));
        server
    }

    /// Which key the person has on record for the server: `host`, `impostor` or none.
    pub fn know_key(&self, name: Option<&str>) {
        let key =
            |name| fs::read_to_string(self.path().join(format!("{name}.pub"))).expect("a key");
        fs::write(
            self.path().join("known"),
            name.map(|it| format!("big {}", key(it))).unwrap_or_default(),
        )
        .expect("a file");
    }

    pub fn env(&self) -> [(&'static str, String); 1] {
        [("PATH", format!("{}:{}", self.path().display(), env::var("PATH").expect("a PATH")))]
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }
}
