//! Opens a workspace, runs file tools on it and recovers from a stale file.
//!
//! `cargo run -p pidesk-workspace --example library`

use std::{error::Error, fs};

use pidesk_protocol::workspace::WorkspaceSettings;
use pidesk_workspace::{Cancel, FileTool, Fingerprints, ToolError, Workspace};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let workspace = Workspace::open(folder.path(), &[], &WorkspaceSettings::default())?;
    let mut seen = Fingerprints::default();
    let mut run = |tool: &str, arguments: &Value| -> Result<String, ToolError> {
        let call = FileTool::parse(tool, arguments)?;
        Ok(workspace.run(&call, &mut seen, &Cancel::new())?.text)
    };

    println!("{}", run("write", &json!({"path": "plan.md", "content": "status: draft\n"}))?);

    // Someone else changes the file.
    fs::write(folder.path().join("plan.md"), "owner: finance\nstatus: draft\n")?;

    let edit = json!({"path": "plan.md", "edits": [{"oldText": "draft", "newText": "final"}]});
    match run("edit", &edit) {
        Err(ToolError::Stale { path }) => {
            println!("{path} is stale. It now reads:\n{}", run("read", &json!({"path": path}))?);
            println!("{}", run("edit", &edit)?);
        }
        other => println!("{}", other?),
    }

    println!("{}", run("grep", &json!({"pattern": "status"}))?);
    Ok(())
}
