//! Discarding changes, and settling conflicts.

use pidesk_history::HistoryError;
use pidesk_protocol::changes::Revision;
use pidesk_record::review::Kept;
use pidesk_settings::HistorySettings;

use crate::fixture::{Session, diff, snapshot};

#[test]
fn discarding_everything_gives_the_project_and_a_rewind_gives_the_work_back() {
    let mut session = Session::new(
        "mkdir -p docs/old lib; seq 30 > docs/old/a; echo b > lib/b; echo c > c; echo d > run; ln -s c link",
    );
    session.agent(
        "mkdir -p new/deep; mv docs/old/a new/deep; rm -r docs lib c; echo file > lib
         mkdir c; echo inner > c/inner; chmod +x run; ln -sf run link",
    );
    let work = snapshot(&session.workspace);

    session.discard(&["."], &[]).unwrap();
    assert_eq!(snapshot(&session.workspace), snapshot(&session.project));
    assert!(session.changes().is_empty());
    session.rewind(10);
    assert_eq!(snapshot(&session.workspace), work);
}

#[test]
fn a_move_goes_back_whole_and_a_hunk_by_itself() {
    let mut session = Session::new("seq 100 130 > old; seq 40 > a");
    session.agent("mv old new; sed -i 's/^5$/five/; s/^35$/last/' a; echo mine > other");
    let hunks = session.hunks("a");

    let discarded = session.discard(&["new"], &hunks[..1]).unwrap();
    assert_eq!(discarded, ["a (only @@ -2,7 +2,7 @@)", "new", "old"]);
    assert_eq!(session.changes(), ["M a", "A other"]);
    assert_eq!(session.copy("a"), session.original("a").replace("35", "last"));
    assert_eq!(diff(&session.history, "a").hunks[0].steps, [10]);
    assert!(matches!(session.discard(&[], &hunks), Err(HistoryError::OutdatedHunk(_))));
}

#[test]
fn nothing_is_discarded_that_was_not_named_or_could_not_come_back() {
    let settings = HistorySettings { max_file_bytes: 100, ..HistorySettings::default() };
    let mut session = Session::with_settings("echo a > a", settings);
    session.agent("rm a; mkdir a; echo other > a/inner; seq 1000 > large");
    let work = snapshot(&session.workspace);

    let refused = session.discard(&["large"], &[]).unwrap_err().to_string();
    assert!(refused.starts_with("large: its content was not saved"), "{refused}");
    assert!(matches!(session.discard(&["absent"], &[]), Err(HistoryError::NotChanged(_))));
    assert_eq!(snapshot(&session.workspace), work);
}

#[test]
fn each_conflict_is_settled_by_itself() {
    let mut session = Session::new("(echo top; seq 20; echo middle; seq 20; printf end) > a");
    session.agent("sed -i 's/^top$/Title\\n=======/; s/^middle$/agent/; s/^end$/agent end/' a");
    session.person("sed -i 's/^top$/mine/; s/^middle$/person/; s/^end$/my end/' a");
    session.refresh();

    let clashes = diff(&session.history, "a").clashes;
    assert_eq!(
        [clashes[0].agent.join("|"), clashes[0].person.join("|")],
        ["Title|=======", "mine"]
    );
    let settle =
        |id: &str, kept| Revision::Settle { path: "a".into(), clash: Some(id.into()), kept };
    for kept in [Kept::Agent, Kept::Person, Kept::Both] {
        let id = diff(&session.history, "a").clashes.remove(0).id;
        session.revise(settle(&id, kept)).unwrap();
    }
    let outdated = session.revise(settle(&clashes[1].id, Kept::Agent));
    assert!(matches!(outdated, Err(HistoryError::OutdatedConflict(_))));

    let expected = session
        .original("a")
        .replace("mine", "Title\n=======")
        .replace("my end", "agent end\nmy end");
    assert_eq!(session.apply().refused, []);
    assert_eq!(session.original("a"), expected);
}

#[test]
fn a_version_that_was_kept_takes_its_place_again_or_goes() {
    let mut session = Session::new(r"printf 'base\0' | tee a > b");
    session.agent(r"printf 'agent\0' | tee a > b");
    session.person(r"printf 'person\0' | tee a > b");
    session.refresh();
    assert_eq!(diff(&session.history, "a.sandbox-version").rival.as_deref(), Some("a"));

    for (name, kept) in [("a", Kept::Agent), ("b", Kept::Person)] {
        let path = format!("{name}.sandbox-version");
        assert_eq!(session.revise(Revision::Settle { path, clash: None, kept }).unwrap(), [name]);
    }
    assert_eq!(session.changes(), ["M a"]);
    assert_eq!([session.copy("a"), session.copy("b")], ["agent\0", "person\0"]);
}
