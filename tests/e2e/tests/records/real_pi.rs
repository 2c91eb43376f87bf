//! The real Pi, offline, on a scripted model.

use std::{path::PathBuf, process::Command, sync::LazyLock};

use pidesk_e2e::{Home, Running, in_repo, output_of, wait_for};
use pidesk_scripted::ScriptedModel;
use serde_json::{Value, json};

/// Node.js, and Pi's script.
static PROGRAM: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let which = output_of(Command::new(in_repo("scripts/pi")).arg("--which"));
    which.lines().map(Into::into).collect()
});

pub struct Pi<'a>(&'a Home);

impl<'a> Pi<'a> {
    pub fn new(home: &'a Home, model: &ScriptedModel) -> Self {
        let local = json!({"baseUrl": model.base_url(), "api": "openai-completions", "apiKey": "none",
            "models": [{"id": "scripted", "input": ["text", "image"]}]});
        home.write("pi/models.json", json!({"providers": {"local": local}}).to_string());
        let settings = json!({"defaultProvider": "local", "defaultModel": "scripted",
            "compaction": {"keepRecentTokens": 1}});
        home.write("pi/settings.json", settings.to_string());
        Self(home)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(&PROGRAM[0]);
        command
            .env("PI_CODING_AGENT_DIR", self.0.path("pi"))
            .envs([("PI_OFFLINE", "1"), ("PI_SKIP_VERSION_CHECK", "1"), ("PI_TELEMETRY", "0")])
            .arg(&PROGRAM[1])
            .args(["--offline", "--no-context-files", "--no-skills"])
            .args(arguments);
        command
    }

    /// Continues the session in `file`, and returns the answer.
    #[track_caller]
    pub fn ask(&self, file: &str, prompt: &str) -> String {
        output_of(&mut self.command(&["--session", file, "-p", prompt]))
    }

    /// Gives Pi one of the commands that its terminal UI has.
    #[track_caller]
    pub fn tell(&self, file: &str, command: &Value) {
        let mut pi = Running::start(&mut self.command(&["--session", file, "--mode", "rpc"]));
        pi.send(format!("{command}\n"));
        let response: Value = wait_for("Pi's response", || {
            let lines = pi.stdout_so_far();
            let mut events = lines.lines().filter_map(|line| serde_json::from_str(line).ok());
            events.find(|event: &Value| event["type"] == "response")
        });
        assert_eq!(response["success"], true, "{response}");
        pi.finish();
    }

    /// Calls a method of Pi's session manager, as its tree view and its extensions do.
    #[track_caller]
    pub fn manage(&self, file: &str, method: &str, arguments: &Value) {
        let library = PROGRAM[1]
            .with_file_name("../@earendil-works/pi-coding-agent/dist/core/session-manager.js");
        let (library, file) = (json!(library), json!(self.0.path(file)));
        let call = format!(
            "import({library}).then(pi => pi.SessionManager.open({file}).{method}(...{arguments}))"
        );
        output_of(self.0.command(&PROGRAM[0]).args(["-e", &call]));
    }
}
