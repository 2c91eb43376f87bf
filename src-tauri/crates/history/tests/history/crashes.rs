//! Each test runs itself again as the process to kill, and kills it once its work is seen to have begun.

use std::{
    env, fs, os::unix::process::ExitStatusExt, path::Path, process::Stdio, thread, time::Duration,
};

use pidesk_history::History;
use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::{
    changes::{ApplyReport, RefusalCause},
    entry::Body,
};
use pidesk_settings::HistorySettings;
use pidesk_store::Store;

use crate::fixture::{Session, open, refusals, shell, snapshot, this_test};

const VICTIM: &str = "PIDESK_TEST_SESSION";
const FILES: usize = 400;
const FILL: &str = "for n in $(seq 100 499); do echo old $n > $n; done";
const CHANGE: &str = "for n in $(seq 100 499); do echo new $n > $n; done";

fn if_victim(work: impl FnOnce(&History, &Store)) {
    if let Some(folder) = env::var_os(VICTIM) {
        let (history, record) = open(Path::new(&folder), HistorySettings::default());
        work(&history, &record);
        std::process::exit(0);
    }
}

fn kill_when(session: &Session, has_begun: impl Fn() -> bool) {
    assert!(was_killed_when(session, has_begun));
}

fn was_killed_when(session: &Session, has_begun: impl Fn() -> bool) -> bool {
    let mut command = this_test(&env::current_exe().unwrap());
    let mut victim =
        command.env(VICTIM, session.folder.path()).stdout(Stdio::null()).spawn().unwrap();
    while !has_begun() && victim.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_micros(100));
    }
    victim.kill().unwrap();
    victim.wait().unwrap().signal() == Some(9)
}

/// Killed with its first files written and its last one not.
fn killed_apply() -> Session {
    if_victim(|history, record| drop(history.apply(record, &ApplyChoice::default()).unwrap()));
    let attempt = || {
        let mut session = Session::new(&format!("{FILL}; mkdir kept; echo gone > kept/deleted"));
        session.agent(&format!("{CHANGE}; rm kept/deleted; mkdir 0; echo new > 0/added"));
        let was_killed = was_killed_when(&session, || session.original("110").starts_with("new"));
        (was_killed && session.original("499").starts_with("old")).then_some(session)
    };
    (0..20).find_map(|_| attempt()).expect("an Apply that is caught half-way")
}

fn recover(session: &Session) -> ApplyReport {
    session.history.finish_apply(&session.record).unwrap();
    match session.record.entries().newest("apply").unwrap().unwrap().body {
        Body::Apply { report } if report.interrupted => *report,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_killed_apply_is_finished_and_can_be_undone() {
    let session = killed_apply();
    let report = recover(&session);
    assert_eq!((report.applied.len(), report.refused.len()), (FILES + 2, 0));
    assert!(snapshot(&session.project) == snapshot(&session.workspace));
    assert_eq!(session.undo(&report).unwrap().applied.len(), FILES + 2);
    assert_eq!(
        [session.original("499"), session.original("kept/deleted")],
        ["old 499\n", "gone\n"]
    );
}

#[test]
fn a_killed_apply_is_finished_although_the_person_tidied_up_and_built_on_it() {
    let session = killed_apply();
    session.person("rm .pidesk-*; echo mine >> 0/added");
    assert_eq!(recover(&session).refused, []);
    session.person("grep -q mine 0/added; echo new > 0/added");
    assert!(snapshot(&session.project) == snapshot(&session.workspace));
}

#[test]
fn a_killed_apply_is_taken_back_if_the_person_has_saved_in_its_way() {
    for tidy in ["true", "rm .pidesk-*"] {
        let mut session = killed_apply();
        session.person(&format!("{tidy}; echo mine > mine; mv mine 499"));
        let report = recover(&session);
        assert_eq!(refusals(&report), [("499", RefusalCause::OriginalChanged)]);
        session.rewind(0);
        session.agent("echo mine > 499");
        assert!(snapshot(&session.project) == snapshot(&session.workspace));
    }
}

#[test]
fn a_killed_apply_is_taken_back_if_the_person_has_reverted_a_part() {
    let mut session = killed_apply();
    session.person("echo old 100 > 100");
    assert_eq!(refusals(&recover(&session)), [("100", RefusalCause::OriginalChanged)]);
    session.rewind(0);
    assert!(snapshot(&session.project) == snapshot(&session.workspace));
}

#[test]
fn a_killed_apply_comes_to_an_end_and_says_so_if_the_person_has_moved_a_folder() {
    let session = killed_apply();
    session.person("mv kept elsewhere; echo mine > 499");
    assert!(
        refusals(&recover(&session)).contains(&("kept/deleted", RefusalCause::ChangedMeanwhile))
    );
    assert!(!session.history.has_unfinished_apply().unwrap());
    assert_eq!(session.original("100"), "old 100\n");
}

#[test]
fn a_killed_rewind_can_be_repeated_and_undone() {
    if_victim(|history, _| drop(history.restore(0).unwrap()));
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
fn a_killed_checkpoint_can_be_repeated() {
    if_victim(|history, _| drop(history.checkpoint(10).unwrap()));
    let mut session = Session::new("");
    shell(&session.workspace, "for n in $(seq 20); do head -c 1500000 /dev/urandom > $n; done");
    let files = snapshot(&session.workspace);
    let files_in = |folder: &str| {
        let listed =
            fs::read_dir(session.folder.path().join(folder)).into_iter().flatten().flatten();
        listed.map(|it| it.path()).collect::<Vec<_>>()
    };
    let drafts = || files_in("content/drafts").iter().flat_map(fs::read_dir).flatten().count();
    kill_when(&session, || drafts() > 0);

    session.history = session.reopened();
    assert_eq!(session.checkpoint().changed.total, 20);
    let left = "test $(find content -name '*.zst' | wc -l) = 20 && test -z \"$(find content/drafts -type f)\"";
    shell(session.folder.path(), left);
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
