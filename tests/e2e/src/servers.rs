//! MCP servers for connectors: the protocol's reference ones, and one that writes down what it is asked.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
};

use serde_json::{Value, json};

use crate::{Home, Running, in_repo, output_of, wait_until};

/// The Node.js servers would listen on every interface.
const ONLY_LOOPBACK: &str = "data:text/javascript,import {Server} from 'node:net';const listen=Server.prototype.listen;\
    Server.prototype.listen=function(port,...rest){return listen.call(this,Number(port),'127.0.0.1',...rest)}";

/// Node.js, the folder of its packages, and Python.
static INSTALLED: LazyLock<Vec<String>> = LazyLock::new(|| {
    output_of(&mut Command::new(in_repo("scripts/reference-servers")))
        .lines()
        .map(Into::into)
        .collect()
});

/// A program and its arguments.
pub struct Program(Vec<String>);

impl Program {
    /// The reference server in Node.js.
    pub fn everything() -> Self {
        Self(vec![
            INSTALLED[0].clone(),
            format!("{}/server-everything/dist/index.js", INSTALLED[1]),
        ])
    }

    /// The reference server in Python.
    pub fn time() -> Self {
        Self::python(&["-m", "mcp_server_time"])
    }

    fn python(arguments: &[&str]) -> Self {
        Self([&*INSTALLED[2], "-B"].iter().chain(arguments).map(ToString::to_string).collect())
    }

    /// The lines of its section in `settings.toml`.
    pub fn toml(&self) -> String {
        format!("command = {}\nargs = {}\n", json!(self.0[0]), json!(self.0[1..]))
    }

    pub fn json(&self) -> Value {
        json!({"command": self.0[0], "args": self.0[1..]})
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).env_clear();
        command
    }
}

/// A server on the loopback, which ends when this is dropped.
pub struct Web {
    pub url: String,
    _running: Running,
}

impl Web {
    pub fn everything() -> Self {
        Self::node("server-everything/dist/index.js", "streamableHttp", "PORT")
    }

    /// The Node.js SDK's own example, with its authorization server.
    pub fn with_sign_in() -> Self {
        let mut web = Self::node(
            "sdk/dist/esm/examples/server/simpleStreamableHttp.js",
            "--oauth",
            "MCP_PORT",
        );
        web.url = web.url.replace("127.0.0.1", "localhost");
        web
    }

    pub fn time() -> Self {
        let (port, script) = (free_port(), in_repo("tests/e2e/servers/time_over_http.py"));
        Self::listening(
            &mut Program::python(&[&script.to_string_lossy(), &port.to_string()]).command(),
            port,
        )
    }

    fn node(script: &str, argument: &str, port_variable: &str) -> Self {
        let (port, mut node) = (free_port(), Command::new(&INSTALLED[0]));
        node.args(["--import", ONLY_LOOPBACK, &format!("{}/{script}", INSTALLED[1]), argument])
            .env_clear();
        Self::listening(
            node.env(port_variable, port.to_string()).env("MCP_AUTH_PORT", free_port().to_string()),
            port,
        )
    }

    fn listening(command: &mut Command, port: u16) -> Self {
        let mut running = Running::start(command);
        wait_until("the server to listen", || {
            assert!(!running.has_ended(), "{}", running.stderr_so_far());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { url: format!("http://127.0.0.1:{port}/mcp"), _running: running }
    }

    pub fn toml(&self) -> String {
        format!("url = {}\n", json!(self.url))
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.local_addr())
        .expect("a free port")
        .port()
}

/// `servers/tracker.py`, which says what its flags do.
pub struct Tracker {
    folder: PathBuf,
}

impl Tracker {
    pub fn beside(home: &Home, name: &str) -> Self {
        let folder = home.path(name);
        fs::create_dir(&folder).expect("a scratch folder");
        Self { folder }
    }

    pub fn program(&self, flags: &[&str]) -> Program {
        let (script, folder) =
            (in_repo("tests/e2e/servers/tracker.py"), self.folder.to_string_lossy());
        Program::python(&[&[&*script.to_string_lossy(), &*folder], flags].concat())
    }

    pub fn web(&self, flags: &[&str]) -> Web {
        let running = Running::start(&mut self.program(&[&["--http"], flags].concat()).command());
        running.wait_for_stdout("/mcp\n");
        Web { url: running.stdout_so_far().trim().into(), _running: running }
    }

    /// Each is a tool and its arguments, or `cancelled`.
    pub fn calls(&self) -> Vec<String> {
        self.read("calls").lines().map(Into::into).collect()
    }

    /// The ids of its processes so far.
    pub fn starts(&self) -> Vec<String> {
        self.read("starts").lines().map(Into::into).collect()
    }

    /// Empty if it is not there.
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).expect("a scratch file");
    }
}
