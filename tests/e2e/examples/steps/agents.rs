//! How each agent is started on a project.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use pidesk_e2e::Home;
use serde_json::json;
use tempfile::TempDir;

/// So large that neither agent compacts.
const WINDOW_TOKENS: u64 = 100_000_000;
const FILES_IN_A_FOLDER: usize = 50;

pub struct Project(TempDir);

impl Project {
    pub fn of(files: usize) -> Self {
        let folder = TempDir::new().expect("a scratch folder");
        for number in 0..files {
            let path = folder.path().join(Self::file(number));
            fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
            let line = |line| format!("file {number}, line {line}: some ordinary text\n");
            fs::write(path, (0..20).map(line).collect::<String>()).expect("a file");
        }
        Self(folder)
    }

    pub fn file(number: usize) -> String {
        format!("part{}/file{number}.txt", number / FILES_IN_A_FOLDER)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }
}

pub enum Agent {
    Pidesk,
    Pi { node: PathBuf, script: PathBuf },
}

impl Agent {
    /// Sets up all that comes before an ask, and returns the command that asks.
    pub fn prepare(&self, home: &Home, project: &Project, base_url: &str) -> Command {
        match self {
            Self::Pidesk => {
                home.set_settings(&format!(
                    "[model]\nprovider = 'openai-compatible'\nmodel = 'scripted'\n\
                     context_window = {WINDOW_TOKENS}\n[limits]\nmax_steps = 0"
                ));
                let id = home.new_session(&["--project", &project.path().to_string_lossy()]);
                let mut ask = home.cli_command(&["ask", "--session", &id, "go"]);
                ask.env("PI_BASE_URL", base_url);
                ask
            }
            Self::Pi { node, script } => {
                let models = json!({"providers": {"local": {
                    "baseUrl": base_url, "api": "openai-completions", "apiKey": "none",
                    "models": [{"id": "scripted", "contextWindow": WINDOW_TOKENS}],
                }}});
                home.write("pi/models.json", models.to_string());
                let mut ask = home.command(node);
                ask.current_dir(project.path())
                    .env("PI_CODING_AGENT_DIR", home.path("pi"))
                    .envs([
                        ("PI_OFFLINE", "1"),
                        ("PI_SKIP_VERSION_CHECK", "1"),
                        ("PI_TELEMETRY", "0"),
                    ])
                    .arg(script)
                    .args(["--offline", "--no-mcp", "--no-context-files", "--no-skills"])
                    .args([
                        "--model",
                        "local/scripted",
                        "--tools",
                        "read,bash,edit,write,grep,find,ls",
                    ])
                    .args(["-p", "go"]);
                ask
            }
        }
    }
}
