use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Finished, Running, docker, program};

/// Variables that could lead a test to the person's own keys or to a real provider.
const PRIVATE_PREFIXES: &[&str] = &[
    "PI_",
    "TYPESAFE_",
    "CLOUDFLARE_",
    "JEV_GATEWAY_",
    "OPENROUTER_",
    "AI_GATEWAY_",
    "AWS_",
    "OPENAI_",
    "ANTHROPIC_",
    "GEMINI_",
    "AZURE_",
    "PIDESK_JEV_",
];

/// A scratch data folder, with room beside it for a test's own files.
pub struct Home {
    root: TempDir,
    variables: BTreeMap<String, String>,
    cli: Option<PathBuf>,
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Home {
    /// Dependencies and synced files are in Docker's volumes, which would outlive the folder.
    fn drop(&mut self) {
        let sessions = fs::read_dir(self.data().join("sessions")).into_iter().flatten().flatten();
        let mut signs =
            sessions.map(|it| it.path().join("runtime/synced")).chain([self.data().join("layers")]);
        let Some(data) = self.data().canonicalize().ok().filter(|_| signs.any(|it| it.exists()))
        else {
            return;
        };
        let label = format!("label=pidesk.data-folder={}", data.display());
        let listed =
            Command::new("docker").args(["volume", "ls", "--quiet", "--filter", &label]).output();
        let names =
            listed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        let _ =
            Command::new("docker").args(["volume", "rm", "--force"]).args(names.lines()).output();
    }
}

impl Home {
    pub fn new() -> Self {
        Self {
            root: TempDir::new().expect("a scratch folder"),
            variables: BTreeMap::new(),
            cli: None,
        }
    }

    pub fn with_env<K: Into<String>, V: Into<String>>(
        mut self,
        variables: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        self.variables.extend(variables.into_iter().map(|(k, v)| (k.into(), v.into())));
        self
    }

    /// In place of the one that was built with the tests.
    pub fn with_cli(mut self, program: PathBuf) -> Self {
        self.cli = Some(program);
        self
    }

    /// Its browser follows a link to its end at once, as a person who agrees would.
    #[cfg(unix)]
    pub fn with_browser(self) -> Self {
        let browser = self.write("bin/xdg-open", "#!/bin/sh\nexec curl -sL --noproxy '*' \"$1\"\n");
        fs::set_permissions(&browser, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .expect("a scratch file");
        let path = format!("{}:{}", self.path("bin").display(), env::var("PATH").expect("a PATH"));
        self.with_env([("PATH", path)])
    }

    /// Replaces `settings.toml`.
    pub fn set_settings(&self, toml: &str) {
        self.write("data/settings.toml", toml);
    }

    /// `PIDESK_HOME`.
    pub fn data(&self) -> PathBuf {
        self.path("data")
    }

    /// A path in the scratch folder, which is also where programs start.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    /// Writes a file in the scratch folder, making its parents.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a parent")).expect("scratch folders");
        fs::write(&path, content).expect("a scratch file");
        path
    }

    pub fn session_folder(&self, id: &str) -> PathBuf {
        self.data().join("sessions").join(id)
    }

    /// The host's side of `/workspace`.
    pub fn workspace(&self, id: &str) -> PathBuf {
        self.session_folder(id).join("workspace")
    }

    /// Any program, set up to use this data folder, no keyring and no model server of the person's.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if PRIVATE_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        let no_bus = format!("unix:path={}", self.path("no-bus").display());
        command
            .current_dir(self.root.path())
            .env("PIDESK_HOME", self.data())
            .env("DBUS_SESSION_BUS_ADDRESS", no_bus)
            .env("PIDESK_LOCAL_SERVERS", "none")
            .envs(&self.variables);
        command
    }

    pub fn cli_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.cli.clone().unwrap_or_else(|| program("pidesk-cli")));
        command.args(arguments);
        command
    }

    pub fn start_cli(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.cli_command(arguments))
    }

    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Finished {
        self.start_cli(arguments).finish()
    }

    /// `pidesk-cli new`, with `flags`. Returns the id.
    #[track_caller]
    pub fn new_session(&self, flags: &[&str]) -> String {
        self.cli(&[&["new"], flags].concat()).succeeded().stdout.trim().to_owned()
    }

    /// Every entry of a session, from its JSONL export.
    #[track_caller]
    pub fn entries(&self, id: &str) -> Vec<Value> {
        let mut lines = self.cli(&["export", id, "--format", "jsonl"]).succeeded().lines();
        lines.pop();
        lines
    }

    #[track_caller]
    pub fn assert_in_no_file(&self, secret: &str) {
        let mut grep = Command::new("grep");
        Running::start(grep.args(["-rlF", secret]).arg(self.data())).finish().exited(1);
    }

    /// The ids of a session's containers, running or not.
    pub fn containers(&self, id: &str) -> Vec<String> {
        let label = format!("label=pidesk.session={id}");
        docker(&["ps", "--all", "--quiet", "--filter", &label]).lines().map(Into::into).collect()
    }
}
