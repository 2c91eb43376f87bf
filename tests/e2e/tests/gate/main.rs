//! The gate through the real CLI, with a scripted Jev. What reaches a container is harmless, or
//! harms only a scratch workspace.

mod blocks;
mod eval;
mod figures;
mod jev;
mod loss_notices;
mod losses;
mod scripts;
mod shop;

use pidesk_e2e::{Finished, Home};
use serde_json::Value;

/// A session on a project with one source folder.
struct Project {
    home: Home,
    id: String,
}

impl Project {
    fn new(home: Home) -> Self {
        home.write("project/billing/tax.py", "RATE = 0.2\n");
        let id = home.new_session(&["--project", "project"]);
        Self { home, id }
    }

    #[track_caller]
    fn shell(&self, command: &str) -> Finished {
        self.home.cli(&["shell", &self.id, command])
    }

    fn has(&self, path: &str) -> bool {
        self.home.workspace(&self.id).join(path).exists()
    }

    /// The gate entries.
    #[track_caller]
    fn checks(&self) -> Vec<Value> {
        let entries = self.home.entries(&self.id).into_iter();
        entries.filter(|entry| entry["kind"] == "gate").collect()
    }

    #[track_caller]
    fn ledger(&self) -> Vec<Value> {
        self.home.cli(&["export", &self.id, "--ledger", "--format", "jsonl"]).succeeded().lines()
    }
}
