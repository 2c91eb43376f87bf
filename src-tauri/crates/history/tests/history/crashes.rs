//! Each test runs itself again as the process to kill, and kills it once its work is seen to have begun.

use std::{
    env, fs, os::unix::process::ExitStatusExt, path::Path, process::Stdio, thread, time::Duration,
};

use pidesk_history::History;
use pidesk_protocol::changes::HistorySettings;

use crate::fixture::{Session, open, shell, snapshot, this_test};

const VICTIM: &str = "PIDESK_TEST_SESSION";
const FILES: usize = 400;
const FILL: &str = "for n in $(seq 100 499); do echo old $n > $n; done";
const CHANGE: &str = "for n in $(seq 100 499); do echo new $n > $n; done";

fn if_victim(work: impl FnOnce(&History)) {
    if let Some(folder) = env::var_os(VICTIM) {
        work(&open(Path::new(&folder), HistorySettings::default()));
        std::process::exit(0);
    }
}

fn kill_when(session: &Session, has_begun: impl Fn() -> bool) {
    let mut command = this_test(&env::current_exe().unwrap());
    let mut victim =
        command.env(VICTIM, session.folder.path()).stdout(Stdio::null()).spawn().unwrap();
    while !has_begun() && victim.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_micros(100));
    }
    victim.kill().unwrap();
    assert_eq!(victim.wait().unwrap().signal(), Some(9));
}

#[test]
fn a_killed_apply_leaves_whole_files_and_can_be_repeated_and_undone() {
    if_victim(|history| drop(history.apply(&[]).unwrap()));
    let mut session = Session::new(FILL);
    let originals = snapshot(&session.project);
    session.agent(CHANGE);
    let changed = snapshot(&session.workspace);
    kill_when(&session, || session.original("110").starts_with("new"));

    let left = snapshot(&session.project);
    assert!(originals.iter().all(|(path, old)| [old, &changed[path]].contains(&&left[path])));
    let report = session.apply();
    assert_eq!((report.applied.len(), report.refused.len()), (FILES, 0));
    assert!(snapshot(&session.project) == changed);
    session.history.undo_apply(report.id.unwrap()).unwrap();
    assert!(snapshot(&session.project) == originals);
}

#[test]
fn a_killed_rewind_can_be_repeated_and_undone() {
    if_victim(|history| drop(history.restore(0).unwrap()));
    let mut session = Session::new(FILL);
    let originals = snapshot(&session.workspace);
    session.agent(CHANGE);
    let changed = snapshot(&session.workspace);
    kill_when(&session, || session.copy("100").starts_with("old"));

    assert_eq!(session.rewind(0).changed.total, FILES as u64);
    assert!(snapshot(&session.workspace) == originals);
    session.rewind(10);
    assert!(snapshot(&session.workspace) == changed);
}

#[test]
fn a_killed_refresh_can_be_repeated() {
    if_victim(|history| drop(history.refresh().unwrap()));
    let mut session = Session::new(FILL);
    session.agent("echo agent > 100");
    session.person(CHANGE);
    kill_when(&session, || session.copy("110").starts_with("new"));

    assert_eq!(session.refresh().conflicts.len(), 1);
    assert_eq!(session.copy("100"), "<<<<<<< ours\nagent\n=======\nnew 100\n>>>>>>> theirs\n");
    assert_eq!(session.changes(), ["M 100"]);
}

#[test]
fn a_killed_checkpoint_can_be_repeated() {
    if_victim(|history| drop(history.checkpoint(10).unwrap()));
    let mut session = Session::new("");
    shell(&session.workspace, "for n in $(seq 20); do head -c 1500000 /dev/urandom > $n; done");
    let files = snapshot(&session.workspace);
    let objects = || fs::read_dir(session.folder.path().join("objects")).unwrap().count();
    let empty = objects();
    kill_when(&session, || objects() > empty);

    session.history = session.reopened();
    assert_eq!(session.checkpoint().changed.total, 20);
    assert_eq!(fs::read_dir(session.folder.path().join("objects")).unwrap().count(), empty + 20);
    session.rewind(0);
    session.rewind(10);
    assert!(snapshot(&session.workspace) == files);
}

#[test]
fn a_baseline_that_was_cut_short_starts_again() {
    let session = Session::bare(HistorySettings::default());
    shell(&session.workspace, "touch a b");
    session.sql(
        "CREATE TRIGGER cut BEFORE INSERT ON checkpoints BEGIN SELECT raise(ABORT, 'cut'); END",
    );
    assert!(session.history.baseline().is_err() && !session.history.has_baseline().unwrap());
    session.sql("DROP TRIGGER cut");
    shell(&session.workspace, "rm a");
    session.history.baseline().unwrap();
    assert!(session.history.checkpoint(1).unwrap().changed.is_empty());
    assert_eq!(session.changes(), [""; 0]);
}
