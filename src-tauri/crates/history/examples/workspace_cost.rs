//! Times the copy, a checkpoint and `grep` against `cp -r`, `git status` and ripgrep.
//!
//! `cargo run --release -p pidesk-history --example workspace_cost -- [TREE]`
//!
//! TREE is only read. Without one, crates from cargo's cache make up 10,000 files. The project is
//! a copy of it with every file committed, and then ten copies side by side. The two sides take
//! turns on a warm cache, and each figure is a median.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use pidesk_history::{History, Origin, Shelf};
use pidesk_settings::{HistorySettings, WorkspaceSettings};
use pidesk_store::Db;
use pidesk_workspace::{Cancel, FileTool, Fingerprints, Workspace, import};
use serde_json::json;

const FILES: u64 = 10_000;
/// A crate of larger files is mostly generated bindings, unlike a person's project.
const MAX_MEAN_FILE_BYTES: u64 = 16 * 1024;
/// Copies of the tree in the project, and how often that project is copied.
const SIZES: [(u32, u64); 2] = [(1, 5), (10, 1)];
const ROUNDS: u64 = 21;
const NOTE: &str = "note.txt";
/// A source file of ordinary length.
const EDITED: &str = "edited.rs";
/// Each matches the note alone, so that both sides have to search every file.
const PATTERNS: [&str; 2] = ["quarterly_walrus", r"quarterly_\w+ = \d+"];

fn main() -> Result<()> {
    let tree = match env::args_os().nth(1) {
        Some(tree) => vec![PathBuf::from(tree)],
        None => cached_crates()?,
    };
    // All stays until the end: ext4 is slow to create files just after many were deleted.
    let scratch = tempfile::tempdir()?;
    SIZES.into_iter().try_for_each(|(copies, copy_rounds)| {
        let scratch = scratch.path().join(copies.to_string());
        make_project(&tree, copies, &scratch.join("project"))?;
        measure(&scratch, copy_rounds)
    })
}

fn cached_crates() -> Result<Vec<PathBuf>> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("no cargo home")?;
    let mut crates = Vec::new();
    for registry in fs::read_dir(home.join("registry/src"))? {
        crates.extend(fs::read_dir(registry?.path())?.flatten().map(|it| it.path()));
    }
    crates.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    crates.dedup_by(|a, b| a.file_name() == b.file_name());
    let (mut chosen, mut files) = (Vec::new(), 0);
    for folder in crates {
        let size = import::plan(&folder, &[], &Cancel::new())?.summary().clone();
        if files < FILES && size.bytes <= size.files * MAX_MEAN_FILE_BYTES {
            files += size.files;
            chosen.push(folder);
        }
    }
    ensure!(files >= FILES, "cargo's cache has only {files} files: name a TREE");
    Ok(chosen)
}

fn measure(scratch: &Path, copy_rounds: u64) -> Result<()> {
    let [project, workspace] = ["project", "workspace"].map(|name| scratch.join(name));
    let plan = import::plan(&project, &[], &Cancel::new())?;
    println!("\n{} files, {} MB", plan.summary().files, plan.summary().bytes / 1_000_000);

    compare_copies(&project, scratch, copy_rounds)?;
    import::copy(&plan, &workspace, &|_| {}, &Cancel::new())?;
    let db = Db::create(&scratch.join("session.db"))?;
    let shelf = Shelf {
        pool: scratch.join("content"),
        session: "one".into(),
        own: scratch.join("objects"),
    };
    let history = History::open(db, shelf, &workspace, HistorySettings::default());
    history.set_origin(Origin { project, include: vec![], ignore: plan.ignore_rules().clone() })?;
    println!("baseline: {:.0?}", time(|| Ok(history.baseline()?))?);
    run(&mut Command::new("sync"))?;

    compare_checkpoints(&history, &workspace)?;
    PATTERNS.iter().try_for_each(|pattern| compare_searches(pattern, &workspace))
}

fn make_project(tree: &[PathBuf], copies: u32, project: &Path) -> Result<()> {
    for part in (0..copies).map(|copy| project.join(copy.to_string())) {
        fs::create_dir_all(&part)?;
        run(Command::new("cp").arg("-r").args(tree).arg(part))?;
    }
    fs::write(project.join(NOTE), "")?;
    fs::write(project.join(EDITED), include_str!("../src/history.rs"))?;
    run(git(project).args(["init", "-q"]))?;
    // Straight into a pack, as in a fresh clone.
    run(git(project).args(["-c", "core.bigFileThreshold=1", "add", "-Af"]))?;
    run(git(project).args(["commit", "-qm", "Start"]))?;
    run(git(project).args(["repack", "-dq", "--window=0"]))
}

fn compare_copies(project: &Path, scratch: &Path, rounds: u64) -> Result<()> {
    compare("copy", "cp -r", rounds, |round| {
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
    // Without optional locks git leaves its index alone, so the change stays a single file.
    let status = || time(|| run(git(workspace).args(["--no-optional-locks", "status"])));
    compare("checkpoint", "git status", ROUNDS, |round| {
        fs::write(workspace.join(NOTE), format!("quarterly_walrus = {round}\n"))?;
        let ours = time(|| {
            ensure!(history.checkpoint(round + 2)?.changed.total == 1, "the change was missed");
            Ok(())
        })?;
        Ok((ours, status()?))
    })?;
    let (edited, text) = (workspace.join(EDITED), fs::read_to_string(workspace.join(EDITED))?);
    compare("ruling out a loss after an edit", "the edit's checkpoint", ROUNDS, |round| {
        fs::write(&edited, format!("{text}// {round}\n"))?;
        let ours = time(|| {
            ensure!(!history.suspects_loss()?, "an edit was taken for a loss");
            Ok(())
        })?;
        Ok((ours, time(|| Ok(history.checkpoint(ROUNDS + round + 2).map(drop)?))?))
    })?;
    compare("checkpoint with no change", "git status", ROUNDS, |round| {
        Ok((time(|| Ok(history.checkpoint(2 * ROUNDS + round + 2).map(drop)?))?, status()?))
    })?;
    compare("has the project moved on", "git status", ROUNDS, |_| {
        Ok((time(|| Ok(history.project_moved_on().map(drop)?))?, status()?))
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
