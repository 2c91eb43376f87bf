//! Changes that are applied only if the person names them.

use pidesk_history::{Source, Writer};
use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::changes::{Apart, RefusalCause};

use crate::fixture::{Session, refusals, shell, snapshot};

fn all(paths: &[&str], reason: Apart) -> Vec<(String, Apart)> {
    paths.iter().map(|path| (path.to_string(), reason)).collect()
}

#[test]
fn an_attachment_stays_out_when_it_is_edited_moved_or_copied() {
    let mut session = Session::new("");
    let names = ["changed", "copied", "moved", "removed"];
    shell(
        &session.workspace,
        "for f in changed copied moved removed; do seq -f \"$f %g\" 9 > $f; done",
    );
    session.history.add_to_baseline(&names.map(String::from), Source::Attached).unwrap();
    session.agent("echo two > changed; rm removed; mkdir d; cp copied d; mv moved d/a; echo 0 >> d/a; touch d/own; cp changed d/edited");
    assert!(session.history.project_moved_on().unwrap().is_empty());
    session.person("echo mine > removed");

    assert_eq!(
        session.apart(),
        all(&["changed", "d/a", "d/copied", "d/edited", "moved", "removed"], Apart::Attachment)
    );
    assert_eq!(session.apply_only(&["d"]).unwrap().commit_message, "Add d/own");
    assert_eq!(session.apply().passed_over.len(), 6);
    assert_eq!(session.apply_only(&["changed", "removed"]).unwrap().commit_message, "Add changed");
    assert_eq!(session.original("removed"), "mine\n");
}

#[test]
fn new_work_on_a_rewound_file_does_not_revert_what_was_applied() {
    let mut session = Session::new("seq 9 > a; seq 9 > b");
    session.agent("echo applied | tee -a a b");
    let applied_step = session.seq;
    session.apply();
    session.agent("echo later >> a");
    let later = session.seq;
    assert_eq!(session.apart(), []);

    session.rewind(0);
    session.agent("echo other >> a");
    assert_eq!(
        session.apart(),
        [("a".into(), Apart::TakesBackAndMore), ("b".into(), Apart::TakesBack)]
    );
    assert_eq!(refusals(&session.apply()), [("a", RefusalCause::Apart(Apart::TakesBackAndMore))]);

    for step in [later, applied_step] {
        session.rewind(step);
        session.agent("echo more >> b");
        assert_eq!(session.apart(), []);
    }
}

#[test]
fn a_refresh_does_not_hide_that_applied_work_is_taken_back() {
    let mut session = Session::new("seq 9 > a");
    session.agent("echo applied >> a");
    session.apply();
    session.rewind(0);
    session.person("(echo mine; cat a) > b; mv b a");
    session.refresh();
    assert_eq!(session.apart(), all(&["a"], Apart::TakesBack));

    session.apply_only(&["a"]).unwrap();
    session.agent("echo new >> a");
    assert_eq!(session.apart(), []);
}

#[test]
fn a_fork_from_before_an_apply_does_not_take_it_back() {
    let mut session = Session::new("echo one > a; echo old > gone");
    session.agent("echo two > a; echo new > b; rm gone");
    session.apply();
    let applied = snapshot(&session.project);
    let fork = session.sibling();
    session.history.fork_into(0, &fork.history).unwrap();

    assert_eq!(fork.apart(), all(&["a", "b", "gone"], Apart::TakesBack));
    fork.apply();
    assert_eq!(snapshot(&session.project), applied);
}

#[test]
fn what_no_step_wrote_is_known_through_a_rewind_and_until_a_step_writes_it() {
    let mut session = Session::new("echo one > a");
    shell(&session.workspace, "echo unseen | tee a b");
    session.checkpoint_for(Writer::Nobody);
    let unattended = session.seq;
    session.agent("echo step > b");
    assert_eq!(session.apart(), all(&["a"], Apart::NoStep));

    session.rewind(0);
    session.rewind(unattended);
    assert_eq!(session.apart(), all(&["a", "b"], Apart::NoStep));
    assert_eq!(session.apply_only(&["."]).unwrap().refused.len(), 2);
}

#[test]
fn a_file_that_changed_since_the_reviewed_checkpoint_is_refused() {
    let mut session = Session::new("");
    session.agent("echo reviewed | tee a b gone");
    let reviewed = ApplyChoice { checkpoint: Some(session.seq), ..ApplyChoice::default() };
    session.agent("echo unseen | tee b c; rm gone");

    let report = session.history.apply(&session.record, &reviewed).unwrap();
    assert_eq!(
        refusals(&report),
        ["b", "c", "gone"].map(|path| (path, RefusalCause::ChangedSinceReview))
    );
    let rest = ApplyChoice { except: ["b", "c", "gone"].map(String::from).into(), ..reviewed };
    assert_eq!(session.history.apply(&session.record, &rest).unwrap().commit_message, "Add a");
}
