//! A project's folder, its session, and a model that makes the calls that it is asked to.

use std::fs;

use crate::{Home, of_kind, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

pub struct Project {
    pub home: Home,
    pub id: String,
    pub model: ScriptedModel,
}

impl Project {
    pub fn prepared(files: &[(&str, &str)]) -> Self {
        let project = Self::open(Home::new(), files);
        project.prepare();
        project
    }

    /// With no files, the session has no project.
    pub fn open(home: Home, files: &[(&str, &str)]) -> Self {
        let model = ScriptedModel::start(|request| {
            let calls: Vec<(String, Value)> =
                serde_json::from_str(request.last_user_text()).expect("what the test put there");
            match calls.get(request.results_since_user()) {
                Some((name, arguments)) => Turn::tool(name, arguments.clone()),
                None => Turn::text("Done."),
            }
        });
        let home = home.with_env(model.env());
        for (path, content) in files {
            home.write(&format!("project/{path}"), content);
        }
        let id = home.new_session(if files.is_empty() { &[] } else { &["--project", "project"] });
        Self { home, id, model }
    }

    /// What it printed on stderr.
    #[track_caller]
    pub fn prepare(&self) -> String {
        self.home.cli(&["prepare", &self.id, "--yes"]).succeeded().stderr
    }

    pub fn open_next_session(&mut self) {
        self.id = self.home.new_session(&["--project", "project"]);
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> String {
        self.home.cli(&["shell", &self.id, command]).succeeded().stdout
    }

    #[track_caller]
    pub fn fails(&self, command: &str) -> String {
        self.home.cli(&["shell", &self.id, command]).exited(1).stdout
    }

    /// The results of a turn that makes these calls, each a name and its arguments.
    #[track_caller]
    pub fn turn(&self, calls: Value) -> Vec<Value> {
        let asked = self.home.cli(&[
            "ask",
            "--session",
            &self.id,
            "--json",
            "--allow-install",
            &calls.to_string(),
        ]);
        of_kind(&asked.succeeded().lines(), "tool_result").into_iter().cloned().collect()
    }

    /// What the model is told of a request, which must end as `status`.
    #[track_caller]
    pub fn request(&self, arguments: Value, status: &str) -> String {
        let result = self.turn(json!([["install", arguments]])).remove(0);
        let text = text_of(&result, "text");
        assert_eq!(result["status"], status, "{text}");
        text.to_owned()
    }

    #[track_caller]
    pub fn install(&self, manager: &str, packages: &[&str]) -> String {
        self.request(json!({"manager": manager, "packages": packages}), "ok")
    }

    #[track_caller]
    pub fn assert_changes(&self, expected: &[&str]) {
        let listed = self.home.cli(&["changes", &self.id, "--json"]).succeeded().json();
        let paths: Vec<_> = listed
            .as_array()
            .expect("what the test put there")
            .iter()
            .map(|file| text_of(file, "path"))
            .collect();
        assert_eq!(paths, expected);
    }

    /// Makes what set-up generated, such as a lockfile, the person's own, and starts anew.
    pub fn adopt(&mut self, path: &str) {
        self.home.write(&format!("project/{path}"), self.read(path));
        self.open_next_session();
        self.prepare();
    }

    /// A file of the workspace.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.workspace(&self.id).join(path))
            .expect("what the test put there")
    }
}
