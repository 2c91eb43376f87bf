//! Times the copy, a checkpoint and `grep` against `cp -r`, `git status` and ripgrep.
//!
//! `cargo run --release -p pidesk-history --example workspace_cost -- TREE`
//!
//! TREE is only read. A copy of it in the temporary folder, with every file committed, is the
//! project. The two sides take turns on a warm cache, and each figure is a median.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use pidesk_history::{History, Origin};
use pidesk_protocol::{changes::HistorySettings, workspace::WorkspaceSettings};
use pidesk_store::Db;
use pidesk_workspace::{Cancel, FileTool, Fingerprints, Workspace, import};
use serde_json::json;

const COPY_ROUNDS: u64 = 5;
const ROUNDS: u64 = 21;
const NOTE: &str = "note.txt";
/// Each matches the note alone, so that both sides have to search every file.
const PATTERNS: [&str; 2] = ["quarterly_walrus", r"quarterly_\w+ = \d+"];

fn main() -> Result<()> {
    let tree = PathBuf::from(env::args_os().nth(1).context("usage: workspace_cost TREE")?);
    let scratch = tempfile::tempdir()?;
    let [project, workspace] = ["project", "workspace"].map(|name| scratch.path().join(name));
    make_project(&tree, &project)?;
    let plan = import::plan(&project, &[], &Cancel::new())?;
    println!("{} files, {} MB", plan.summary().files, plan.summary().bytes / 1_000_000);

    compare_copies(&project, scratch.path())?;
    import::copy(&plan, &workspace, &|_| {}, &Cancel::new())?;
    let db = Db::create(&scratch.path().join("session.db"))?;
    let objects = scratch.path().join("objects");
    let history = History::open(db, &objects, &workspace, HistorySettings::default());
    history.set_origin(Origin { project, include: vec![], ignore: plan.ignore_rules().clone() })?;
    println!("baseline: {:.0?}", time(|| Ok(history.baseline()?))?);
    run(&mut Command::new("sync"))?;

    compare_checkpoints(&history, &workspace)?;
    PATTERNS.iter().try_for_each(|pattern| compare_searches(pattern, &workspace))
}

fn make_project(tree: &Path, project: &Path) -> Result<()> {
    run(Command::new("cp").arg("-r").args([tree, project]))?;
    fs::write(project.join(NOTE), "")?;
    run(git(project).args(["init", "-q"]))?;
    // Straight into a pack, as in a fresh clone.
    run(git(project).args(["-c", "core.bigFileThreshold=1", "add", "-Af"]))?;
    run(git(project).args(["commit", "-qm", "Start"]))?;
    run(git(project).args(["repack", "-dq", "--window=0"]))
}

/// The copies stay until the end: ext4 is slow to create files just after many were deleted.
fn compare_copies(project: &Path, scratch: &Path) -> Result<()> {
    compare("copy", "cp -r", COPY_ROUNDS, |round| {
        run(&mut Command::new("sync"))?;
        let ours = time(|| {
            let plan = import::plan(project, &[], &Cancel::new())?;
            import::copy(&plan, &scratch.join(format!("ours-{round}")), &|_| {}, &Cancel::new())?;
            Ok(())
        })?;
        run(&mut Command::new("sync"))?;
        let destination = scratch.join(format!("theirs-{round}"));
        Ok((ours, time(|| run(Command::new("cp").arg("-r").args([project, &destination])))?))
    })
}

fn compare_checkpoints(history: &History, workspace: &Path) -> Result<()> {
    // Git reads every file of a new copy once, and notes that in its index.
    run(git(workspace).arg("status"))?;
    history.checkpoint(1)?;
    compare("checkpoint", "git status", ROUNDS, |round| {
        fs::write(workspace.join(NOTE), format!("quarterly_walrus = {round}\n"))?;
        let ours = time(|| {
            ensure!(history.checkpoint(round + 2)?.changed.total == 1, "the change was missed");
            Ok(())
        })?;
        // Without optional locks git leaves its index alone, so the change stays a single file.
        Ok((ours, time(|| run(git(workspace).args(["--no-optional-locks", "status"])))?))
    })
}

fn compare_searches(pattern: &str, folder: &Path) -> Result<()> {
    let workspace = Workspace::open(folder, &[], &WorkspaceSettings::default())?;
    let call = FileTool::parse("grep", &json!({"pattern": pattern}))?;
    let mut ripgrep = Command::new("rg");
    ripgrep.args(["--no-config", "--hidden", "-n", "-g", "!.git", pattern, "."]);
    compare(&format!("grep {pattern}"), "rg", ROUNDS, |_| {
        let ours = time(|| {
            let found = workspace.run(&call, &mut Fingerprints::default(), &Cancel::new())?;
            ensure!(found.text.starts_with(NOTE), "grep found {}", found.text);
            Ok(())
        })?;
        Ok((ours, time(|| run(ripgrep.current_dir(folder)))?))
    })
}

fn compare(
    ours: &str,
    theirs: &str,
    rounds: u64,
    round: impl FnMut(u64) -> Result<(Duration, Duration)>,
) -> Result<()> {
    let times: (Vec<_>, Vec<_>) = (0..rounds).map(round).collect::<Result<_>>()?;
    let [our_time, their_time] = [times.0, times.1].map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    let ratio = our_time.div_duration_f64(their_time);
    println!("{ours}: {our_time:.1?}, {theirs}: {their_time:.1?}, ratio {ratio:.2}");
    Ok(())
}

fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| started.elapsed())
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=benchmark", "-c", "user.email=", "-c", "gc.auto=0"]);
    git
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
