use pidesk_history::{Source, Writer};
use pidesk_record::changes::{Conflict, RefusalCause, Resolution};
use pidesk_settings::HistorySettings;

use crate::fixture::{Session, listed, refusals, snapshot};

#[test]
fn refresh_merges_newer_work_so_that_apply_succeeds() {
    let mut session =
        Session::new("seq 20 > both; mkdir old; touch theirs old/gone; echo '*.log' > .gitignore");
    assert!(session.history.project_moved_on().unwrap().is_empty());
    session.agent("echo agent >> both; touch ours");
    session.person("(echo person; seq 20) > both; echo new > theirs; rm -r old; mkdir dir; touch dir/added x.log");
    assert_eq!(
        listed(&session.history.project_moved_on().unwrap().items),
        ["M both", "A dir/added", "D old/gone", "M theirs"]
    );

    let report = session.refresh();
    assert_eq!(listed(&report.updated.items), ["D old/gone", "A dir/added", "M theirs"]);
    assert_eq!(
        (report.merged, report.conflicts, report.skipped),
        (vec!["both".into()], vec![], vec![])
    );
    assert!(session.history.project_moved_on().unwrap().is_empty());
    assert_eq!(session.changes(), ["M both", "A ours"]);
    assert_eq!(session.apply().refused, []);
    let merged = session.original("both");
    assert!(merged.starts_with("person\n1\n") && merged.ends_with("20\nagent\n"));
    session.person("rm x.log");
    assert_eq!(snapshot(&session.project), snapshot(&session.workspace));
}

#[test]
fn a_conflict_loses_neither_side_and_is_not_applied() {
    let mut session =
        Session::new(r"echo one | tee text we-delete they-delete; printf '\0' > binary");
    session.agent(r"echo agent | tee text they-delete file; printf '\0agent' > binary; rm we-delete; mkdir dir; touch dir/a");
    session.person(r"mkdir file; echo person | tee text we-delete dir file/a; printf '\0person' > binary; rm they-delete");
    let originals = snapshot(&session.project);

    let kept = |path: &str| Conflict {
        path: path.into(),
        resolution: Resolution::TookProject {
            agent_version: Some(format!("{path}.sandbox-version")),
        },
    };
    assert_eq!(
        session.refresh().conflicts,
        [
            kept("they-delete"),
            kept("binary"),
            kept("dir"),
            kept("file"),
            Conflict { path: "text".into(), resolution: Resolution::Markers },
            Conflict {
                path: "we-delete".into(),
                resolution: Resolution::TookProject { agent_version: None }
            },
        ]
    );
    assert_eq!(session.copy("text"), "<<<<<<< ours\nagent\n=======\nperson\n>>>>>>> theirs\n");
    assert_eq!(session.copy("binary.sandbox-version"), "\0agent");
    assert_eq!(refusals(&session.apply()), [("text", RefusalCause::UnresolvedConflict)]);
    assert_eq!(snapshot(&session.project), originals);

    session.agent("echo resolved > text");
    session.apply();
    assert_eq!(session.original("text"), "resolved\n");
    assert!(!session.project.join("binary.sandbox-version").exists());
}

#[test]
fn after_a_refresh_is_rewound_apply_cannot_revert_the_persons_work() {
    let mut session = Session::new("seq 20 > both; echo one > theirs");
    session.agent("echo agent >> both");
    let (before, files) = (session.seq, snapshot(&session.workspace));
    session.person("(echo person; seq 20) > both; echo two > theirs; touch added");
    session.refresh();
    session.apply();
    let (after, applied) = (session.seq, snapshot(&session.project));

    session.rewind(before);
    assert_eq!(snapshot(&session.workspace), files);
    assert_eq!(refusals(&session.apply()), [("both", RefusalCause::OriginalChanged)]);
    assert_eq!(snapshot(&session.project), applied);
    assert_eq!(session.history.project_moved_on().unwrap().total, 3);

    session.rewind(after);
    assert_eq!(session.changes(), [""; 0]);
}

#[test]
fn a_file_that_a_rewind_cannot_restore_keeps_its_baseline() {
    let settings = HistorySettings { max_file_bytes: 100, ..HistorySettings::default() };
    let mut session = Session::with_settings("echo one > a", settings);
    session.person("echo person > a");
    session.refresh();
    session.agent("seq 1000 > a");
    let uncovered_step = session.seq;
    session.rewind(0);

    assert_eq!(session.rewind(uncovered_step).not_covered.total, 1);
    session.apply();
    assert_eq!((session.copy("a"), session.original("a")), ("one\n".into(), "person\n".into()));
}

#[test]
fn refresh_follows_an_included_folder_until_a_rewind_takes_it_back() {
    let mut session = Session::new("echo data > .gitignore; mkdir -m 775 data; touch data/first");
    session.agent("mkdir data; touch data/first");
    session.history.add_to_baseline(&["data".into()], Source::Project).unwrap();
    session.checkpoint();
    session.person("touch data/second");
    assert_eq!(listed(&session.refresh().updated.items), ["A data/second"]);

    session.rewind(0);
    assert!(session.history.project_moved_on().unwrap().is_empty());
    session.refresh();
    assert!(!session.workspace.join("data").exists());
}

#[test]
fn a_file_with_the_size_and_time_of_its_copy_is_read_by_a_refresh_alone() {
    let mut session = Session::new("echo one > a; echo one > b; touch -t 200101010000 a b");
    // A copy's time is trusted only once the file system's clock has moved on from it.
    session.agent("sleep 0.1");
    session.history.checkpoint_by_scanning(session.seq, Writer::Step).unwrap();
    session.person("echo two > a; touch -t 200101010000 a; echo two > b");

    assert_eq!(listed(&session.history.project_moved_on().unwrap().items), ["M b"]);
    assert_eq!(listed(&session.refresh().updated.items), ["M a", "M b"]);
}

#[test]
fn a_second_conflict_in_a_file_adds_no_markers_to_the_first() {
    let mut session = Session::new("echo one > a");
    session.agent("echo agent > a");
    for newer in ["echo two > a", "echo three > a"] {
        session.person(newer);
        session.refresh();
    }
    assert_eq!(session.copy("a"), "three\n");
    assert_eq!(
        session.copy("a.sandbox-version"),
        "<<<<<<< ours\nagent\n=======\ntwo\n>>>>>>> theirs\n"
    );
}
