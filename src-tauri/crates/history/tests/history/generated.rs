use pidesk_history::HistoryError;
use pidesk_protocol::changes::Since;
use pidesk_record::checkpoint::CheckpointSummary;
use pidesk_settings::HistorySettings;
use sha2::{Digest, Sha256};

use crate::fixture::{Session, changed, listed};

fn hash(content: &str) -> [u8; 32] {
    Sha256::digest(content).into()
}

fn generate(session: &mut Session, path: &str, content: &str) -> CheckpointSummary {
    session.history.mark_generated(&[(path.to_owned(), hash(content))]).unwrap();
    session.agent(&format!("printf {content} > {path}"))
}

#[test]
fn a_generated_file_is_no_change_until_it_is_edited() {
    let mut session = Session::new("echo '*.so' > .gitignore");
    for (path, content) in [("version.py", "one"), ("fast.so", "one"), ("version.py", "two")] {
        assert_eq!(generate(&mut session, path, content), CheckpointSummary::default());
    }
    for since in [Since::Baseline, Since::Seq(10)] {
        assert_eq!(changed(&session.reopened(), since, true), []);
    }
    let mut patch = Vec::new();
    session.history.write_patch(&mut patch).unwrap();
    assert_eq!((patch, session.apply().applied), (vec![], vec![]));

    let step = session.agent("printf edit | tee fast.so > version.py");
    assert_eq!(listed(&step.changed.items), ["M version.py", "M fast.so"]);
    assert_eq!(session.changes(), ["A version.py"]);
    let is_generated = |path, content| session.history.is_generated(path, hash(content)).unwrap();
    assert!(is_generated("version.py", "one") && is_generated("version.py", "two"));
    assert!(!is_generated("version.py", "edit") && !is_generated("other.py", "one"));

    session.rewind(10);
    assert_eq!((session.copy("version.py"), session.changes()), ("one".to_owned(), vec![]));
}

#[test]
fn a_fork_keeps_generated_files_with_or_without_a_project() {
    let no_project = Session::bare(HistorySettings::default());
    no_project.history.baseline().unwrap();
    for (mut session, has_project) in [(Session::new("touch a"), true), (no_project, false)] {
        generate(&mut session, "uv.lock", "locked");
        let fork = session.sibling();
        session.history.fork_into(session.seq, &fork.history).unwrap();

        assert_eq!(fork.copy("uv.lock"), "locked");
        for history in [session.reopened(), fork.reopened()] {
            assert_eq!(changed(&history, Since::Baseline, true), []);
            assert_eq!(history.check_project().is_ok(), has_project);
        }
    }
}

#[test]
fn a_refresh_takes_the_persons_own_file_in_place_of_a_generated_one() {
    let mut session = Session::new("touch a");
    generate(&mut session, "uv.lock", "ours");
    session.person("printf theirs > uv.lock");
    let report = session.refresh();
    assert!(report.conflicts.is_empty() && report.skipped.is_empty(), "{report:?}");
    assert_eq!((session.copy("uv.lock"), session.changes()), ("theirs".to_owned(), vec![]));

    assert!(!session.history.is_generated("uv.lock", hash("ours")).unwrap());
    generate(&mut session, "uv.lock", "again");
    assert_eq!(session.changes(), ["M uv.lock"]);
}

#[test]
fn marks_outlast_a_relocation_and_a_bad_path_marks_nothing() {
    let mut session = Session::new("touch a");
    generate(&mut session, "uv.lock", "locked");
    session.history.relocate(&session.project).unwrap();
    let files = ["b", "../c"].map(|path| (path.to_owned(), hash("")));
    assert!(matches!(session.history.mark_generated(&files), Err(HistoryError::BadPath(_))));

    let history = session.reopened();
    assert!(history.is_generated("uv.lock", hash("locked")).unwrap());
    assert!(!history.is_generated("b", hash("")).unwrap());
}
