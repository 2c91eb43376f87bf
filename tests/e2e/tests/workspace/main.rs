//! The workspace through the real CLI: import, mounts, the file tools, Apply and rewind.
#![cfg(unix)]

mod apply;
mod apply_databases;
mod apply_faults;
mod branches;
mod faults;
mod fresh_code;
mod import;
mod import_databases;
mod import_git;
mod import_secrets;
mod interleaving;
mod killed;
mod mounts;
mod refresh_git;
mod review;
mod rewind;
mod s3;
mod tools;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use pidesk_e2e::{Finished, Home, git, of_kind, output_of, text_of};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::{Value, json};

/// A session on the folder `project` in a scratch home.
struct Work {
    home: Home,
    id: String,
}

/// A finished ask.
struct Asked {
    entries: Vec<Value>,
    requests: Vec<Request>,
    stderr: String,
}

impl Work {
    /// `setup` is a shell script that fills the project.
    fn on(setup: &str) -> Self {
        Self::start(home_with(setup), &[])
    }

    fn start(home: Home, flags: &[&str]) -> Self {
        let id = home.new_session(&[&["--project", "project"], flags].concat());
        Self { home, id }
    }

    fn project(&self) -> PathBuf {
        self.home.path("project")
    }

    fn workspace(&self) -> PathBuf {
        self.home.workspace(&self.id)
    }

    /// The person at work in the project.
    fn person(&self, script: &str) {
        host_shell(&self.project(), script);
    }

    /// `pidesk-cli COMMAND ID ARGUMENTS`.
    #[track_caller]
    fn run(&self, command: &str, arguments: &[&str]) -> Finished {
        self.home.cli(&[&[command, &self.id], arguments].concat())
    }

    /// A command in the sandbox that must succeed. Returns its output.
    #[track_caller]
    fn shell(&self, command: &str) -> String {
        self.run("shell", &[command]).succeeded().stdout
    }

    /// One ask, in a process of its own, in which the model takes `steps` and then answers.
    #[track_caller]
    fn ask(&self, prompt: &str, steps: impl IntoIterator<Item = Turn>) -> Asked {
        let turns: Vec<_> = steps.into_iter().chain([Turn::text("Done.")]).collect();
        let model = ScriptedModel::in_order(turns);
        let mut command = self.home.cli_command(&["ask", "--session", &self.id, "--json", prompt]);
        let asked = pidesk_e2e::Running::start(command.envs(model.env())).finish().succeeded();
        Asked { entries: asked.lines(), requests: model.requests(), stderr: asked.stderr }
    }

    /// Each as `STATUS PATH`.
    #[track_caller]
    fn changes(&self, flags: &[&str]) -> Vec<String> {
        let listed = self.run("changes", &[&["--json"], flags].concat()).succeeded().json();
        let row = |file| format!("{} {}", text_of(file, "status"), text_of(file, "path"));
        listed.as_array().expect("a list").iter().map(row).collect()
    }

    #[track_caller]
    fn rewind(&self, seq: &Value) -> Finished {
        self.run("rewind", &[&seq.to_string()]).succeeded()
    }

    /// Runs the command that a rewind or a refresh gave for taking it back.
    #[track_caller]
    fn undo(&self, done: &Finished) {
        let (_, rest) = done.stderr.split_once("To undo this: pidesk-cli ").expect("a way back");
        self.home.cli(&rest.split_whitespace().take(3).collect::<Vec<_>>()).succeeded();
    }

    #[track_caller]
    fn original(&self, path: &str) -> String {
        fs::read_to_string(self.project().join(path)).expect("a file of the project")
    }

    #[track_caller]
    fn copy(&self, path: &str) -> String {
        fs::read_to_string(self.workspace().join(path)).expect("a file of the workspace")
    }
}

impl Asked {
    fn results(&self) -> Vec<&Value> {
        of_kind(&self.entries, "tool_result")
    }

    fn statuses(&self) -> Vec<&str> {
        self.results().into_iter().map(|result| text_of(result, "status")).collect()
    }

    #[track_caller]
    fn text(&self, call: usize) -> &str {
        text_of(self.results()[call], "text")
    }
}

fn home_with(setup: &str) -> Home {
    let home = Home::new();
    fs::create_dir(home.path("project")).expect("a scratch folder");
    host_shell(&home.path("project"), setup);
    home
}

#[track_caller]
fn host_shell(folder: &Path, script: &str) {
    output_of(
        Command::new("sh").current_dir(folder).args(["-ec", &format!("umask 022\n{script}")]),
    );
}

fn commit_all(folder: &Path) {
    git(folder, &["init", "-q"]);
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-qm", "Start"]);
}

fn read(path: &str) -> Turn {
    Turn::tool("read", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Turn {
    Turn::tool("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Turn {
    Turn::tool("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
}

/// Every path under `root`, with its mode and its bytes or target.
fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).expect("a folder") {
            let path = entry.expect("an entry").path();
            let metadata = path.symlink_metadata().expect("metadata");
            let content = if metadata.is_file() {
                fs::read(&path).expect("a file").escape_ascii().to_string()
            } else {
                fs::read_link(&path).unwrap_or_default().display().to_string()
            };
            let name = path.strip_prefix(root).expect("a path inside").to_owned();
            found.insert(name, format!("{:o} {content}", metadata.permissions().mode()));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}

/// How many temporary files of PiDesk's are under `folder`, which may be changing.
fn spares(folder: &Path) -> usize {
    let count = |entry: fs::DirEntry| {
        usize::from(entry.file_name().to_string_lossy().starts_with(".pidesk-"))
            + spares(&entry.path())
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(count).sum()
}
