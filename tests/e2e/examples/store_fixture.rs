//! Writes the fixture for the present format of the store. Run it once for each new format.

use std::process::Command;

use pidesk_e2e::{Home, fixture, output_of};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::json;

fn main() {
    let archive = fixture::archive(pidesk_store::FORMAT_VERSION);
    assert!(!archive.exists(), "{} exists, and a released one never changes", archive.display());
    let model = ScriptedModel::steps([
        Turn::tool("read", json!({"path": "notes.txt"})),
        Turn::tool("write", json!({"path": "notes.txt", "content": "second\n"})),
        Turn::bash("echo third > notes.txt && echo made > made.txt"),
        Turn::bash("rm -rf /workspace"),
        Turn::text("The notes are rewritten."),
    ]);
    let jev = ScriptedJev::start(|_| JevTurn::ok());
    let home = Home::new().with_env(model.env()).with_env(jev.env());
    home.set_settings("[limits]\nmax_steps = 40\n");
    home.write("project/notes.txt", "first\n");
    home.write("tickets.csv", "id,subject\n1,Refund\n2,Login\n");

    let id = home.new_session(&["--project", "project"]);
    home.cli(&["board", "import", &id, "tickets.csv"]).succeeded();
    home.cli(&["board", "run", &id]).succeeded();
    home.cli(&["ask", "--session", &id, "Rewrite the notes"]).succeeded();
    for (file, command) in fixture::PRINTED {
        home.write(file, home.cli(&[command, &[&id]].concat()).succeeded().stdout);
    }
    let mut tar = Command::new("tar");
    tar.current_dir(home.path("")).args(["--numeric-owner", "-czf"]).arg(archive);
    output_of(tar.args(["data", "printed"]));
}
