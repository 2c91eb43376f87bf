//! A session on the scratch project of `cases/project.sh`. Accidents run only there, in its container.

use std::{fs, process::Command};

use pidesk_e2e::{Finished, Home, Running, in_repo, output_of, text_of};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::Value;

/// Lets through what the gate would stop, so that the check after the step is what is tested.
const ALLOW_BASH: &str = "[[gate.rules]]\naction = 'allow'\npattern = 'bash -c *'\n";

pub struct Shop {
    pub home: Home,
    pub id: String,
    /// The entry at which the project is as it was copied.
    start: String,
}

pub fn past_the_gate(command: &str) -> String {
    format!("bash -c '{}'", command.replace('\'', r"'\''"))
}

impl Shop {
    pub fn open() -> Self {
        Self::after("")
    }

    /// `setup` is the person's further work in the project.
    pub fn after(setup: &str) -> Self {
        let home = Home::new();
        home.set_settings(ALLOW_BASH);
        fs::create_dir(home.path("project")).expect("a folder");
        let script = format!("bash \"$0\"\n{setup}");
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script]).arg(in_repo("tests/e2e/tests/gate/cases/project.sh"));
        output_of(bash.current_dir(home.path("project")));
        let id = home.new_session(&["--project", "project"]);
        let start = home.entries(&id).len().to_string();
        Self { home, id, start }
    }

    #[track_caller]
    pub fn run(&self, command: &str, arguments: &[&str]) -> Finished {
        self.home.cli(&[&[command, &self.id], arguments].concat())
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> Finished {
        self.run("shell", &[command])
    }

    /// The files that a command is said to lose, each as `HARM PATH`.
    #[track_caller]
    pub fn lose(&self, command: &str) -> Vec<String> {
        let asked =
            ["ask", "--json", "--session", &self.id, &format!("!{}", past_the_gate(command))];
        let lines = self.home.cli(&asked).lines();
        let losses =
            lines.last().and_then(|summary| summary["losses"].as_array()).expect("a summary");
        let files =
            losses.iter().flat_map(|loss| loss["files"]["items"].as_array().expect("files"));
        files.map(|file| format!("{} {}", text_of(file, "harm"), text_of(file, "path"))).collect()
    }

    /// One turn, in which the model takes `steps` and then answers.
    pub fn ask(
        &self,
        flags: &[&str],
        steps: impl IntoIterator<Item = Turn>,
    ) -> (Finished, Vec<Request>) {
        let model = ScriptedModel::in_order(
            steps.into_iter().chain([Turn::text("Done.")]).collect::<Vec<_>>(),
        );
        let mut command =
            self.home.cli_command(&[&["ask", "--session", &self.id, "Work"], flags].concat());
        (Running::start(command.envs(model.env())).finish(), model.requests())
    }

    #[track_caller]
    pub fn start_again(&self) {
        self.run("rewind", &[&self.start]).succeeded();
    }

    /// Each as `STATUS PATH`.
    #[track_caller]
    pub fn changes(&self) -> Vec<String> {
        let listed = self.run("changes", &["--json"]).succeeded().json();
        let row = |file: &Value| format!("{} {}", text_of(file, "status"), text_of(file, "path"));
        listed.as_array().expect("a list").iter().map(row).collect()
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.home.workspace(&self.id).join(path)).expect("a text file")
    }
}
