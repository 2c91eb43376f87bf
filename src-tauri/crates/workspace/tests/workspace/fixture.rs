use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use pidesk_record::workspace::{Mount, MountSource};
use pidesk_settings::WorkspaceSettings;
use pidesk_workspace::{
    Cancel, FileTool, Fingerprints, HostMount, ToolError, ToolOutput, Workspace,
};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Three folders side by side: `workspace`, `data`, which is mounted, and `outside`.
pub struct Scene {
    pub workspace: Workspace,
    pub seen: Fingerprints,
    folder: TempDir,
}

impl Scene {
    /// `setup` is a shell script that starts in the workspace.
    pub fn new(setup: &str) -> Self {
        Self::with_settings(setup, &WorkspaceSettings::default())
    }

    pub fn with_settings(setup: &str, settings: &WorkspaceSettings) -> Self {
        let folder = TempDir::new().unwrap();
        shell(folder.path(), &format!("mkdir workspace data outside; cd workspace\n{setup}"));
        let source = MountSource::Folder { path: folder.path().join("data") };
        let mounts = [HostMount::new(&Mount::new("data", source).unwrap(), folder.path())];
        let workspace = Workspace::open(&folder.path().join("workspace"), &mounts, settings);
        Self { workspace: workspace.unwrap(), seen: Fingerprints::default(), folder }
    }

    /// On the host, from the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("workspace").join(path)
    }

    pub fn shell(&self, script: &str) -> String {
        shell(&self.path(""), script)
    }

    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<ToolOutput, ToolError> {
        self.workspace.run(&FileTool::parse(tool, &arguments)?, &mut self.seen, &Cancel::new())
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).unwrap().text
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).unwrap_err().to_string()
    }

    #[track_caller]
    pub fn read(&mut self, path: &str) -> String {
        self.ok("read", json!({"path": path}))
    }

    pub fn write(&mut self, path: &str, content: &str) -> Result<ToolOutput, ToolError> {
        self.call("write", json!({"path": path, "content": content}))
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> Result<ToolOutput, ToolError> {
        self.call("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
    }
}

/// Returns what the script printed. Git has an identity and no configuration of the machine's.
#[track_caller]
pub fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", &format!("umask 022\n{script}")])
        .current_dir(folder)
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C")])
        .envs([("GIT_AUTHOR_NAME", "test"), ("GIT_COMMITTER_NAME", "test")])
        .env("EMAIL", "test@example.invalid")
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Every file and link under `folder` but those in a `.git`, sorted, with a space between.
pub fn files_in(folder: &Path) -> String {
    let found = shell(folder, "find . -name .git -prune -o ! -type d -print | sort | cut -c3-");
    found.lines().collect::<Vec<_>>().join(" ")
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(bytes).collect()
}

#[track_caller]
pub fn assert_holds(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
