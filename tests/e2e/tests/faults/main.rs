//! Crashes, hostile commands, full disks, secrets and environments, against real processes and Docker.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod bad_values;
mod caches;
mod commands;
mod crashes;
mod environments;
mod full_disk;
mod killed_copies;
mod kills;
mod long_lived;
mod many_sessions;
mod mounted_folders;
mod old_applies;
mod old_formats;
mod prepare;
mod secrets;
mod slow_engine;
mod stores;

use std::{collections::BTreeMap, fs, path::Path};

use pidesk_e2e::{Home, Running, of_kind, text_of, wait_until};
use serde_json::Value;

/// Starts an ask, and returns once a command of it has made the file `begun`.
fn ask_until_begun(home: &Home, id: &str) -> Running {
    let asking = home.start_cli(&["ask", "--session", id, "--json", "Go"]);
    wait_until("the command to begin", || home.workspace(id).join("begun").exists());
    asking
}

/// What the model was told of each call.
fn results(entries: &[Value]) -> Vec<&str> {
    of_kind(entries, "tool_result").into_iter().map(|result| text_of(result, "text")).collect()
}

/// The content of every file beneath `folder`, by its relative path.
fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let read = |file: walkdir::DirEntry| {
        let name = file.path().strip_prefix(folder).unwrap().display().to_string();
        (name, fs::read(file.path()).unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
}
