//! What the end-to-end tests share. They drive the built programs, so build those first:
//! `cargo build -p pidesk-cli -p pidesk`.
//!
//! ```
//! let model = ScriptedModel::steps([Turn::bash("echo hi"), Turn::text("Done.")]);
//! let home = Home::new().with_env(model.env());
//! let id = home.new_session(&[]);
//! let asked = home.cli(&["ask", "--session", &id, "--json", "Say hi"]).succeeded();
//! assert_eq!(of_kind(&asked.lines(), "tool_result")[0]["status"], "ok");
//! ```

#[cfg(unix)]
pub mod engine_proxy;
#[cfg(target_os = "linux")]
pub mod engines;
pub mod fixture;
mod home;
pub mod installs;
pub mod measure;
mod process;
pub mod project;
pub mod servers;
#[cfg(target_os = "linux")]
pub mod window;

use std::{
    cell::Cell,
    env,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

pub use home::Home;
pub use process::{Finished, Running};
use serde_json::Value;

thread_local! {
    static PATIENCE: Cell<Duration> = const { Cell::new(Duration::from_secs(180)) };
}

/// Long enough for a slow, busy machine. Only a failing test waits this long.
pub fn patience() -> Duration {
    PATIENCE.get()
}

/// For the rest of this test: on a slow machine a real model or a large image takes that long.
pub fn allow_for_minutes() {
    PATIENCE.set(Duration::from_secs(900));
}

/// A program of this workspace, from the same build as the running test or example.
pub fn program(name: &str) -> PathBuf {
    let test = env::current_exe().expect("the path of this test");
    let folder = test.ancestors().nth(2).expect("a test in cargo's target folder");
    let path = folder.join(name).with_extension(env::consts::EXE_EXTENSION);
    assert!(path.is_file(), "{} is not built: run scripts/test", path.display());
    path
}

/// A path in the repository.
pub fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Polls until `found` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(start.elapsed() < patience(), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Runs a tool that must succeed, and returns its stdout.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    Running::start(command).finish().succeeded().stdout
}

#[track_caller]
pub fn docker(arguments: &[&str]) -> String {
    output_of(Command::new("docker").args(arguments))
}

/// Runs git in `folder`, apart from the person's own configuration.
#[track_caller]
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    output_of(
        Command::new("git")
            .current_dir(folder)
            .env("GIT_CONFIG_GLOBAL", folder.join(".git/no-such-file"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments),
    )
}

pub fn of_kind<'a>(entries: &'a [Value], kind: &str) -> Vec<&'a Value> {
    entries.iter().filter(|entry| entry["kind"] == kind).collect()
}

/// The string at `field`, which must be there.
#[track_caller]
pub fn text_of<'a>(entry: &'a Value, field: &str) -> &'a str {
    entry[field].as_str().unwrap_or_else(|| panic!("no text in {field:?} of {entry}"))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
