//! A move is one change.

use pidesk_protocol::changes::Since;
use pidesk_record::changes::{Apart, RefusalCause};

use crate::fixture::{Session, changed, refusals, snapshot};

const PROJECT: &str =
    r"printf 'archive\ntarget\n' > .gitignore; seq 50 > text; printf '\0one' > binary";

fn moves(session: &Session) -> Vec<String> {
    let files = changed(&session.history, Since::Baseline, false);
    files
        .into_iter()
        .filter_map(|file| Some(format!("{} {}", file.moved_from?, file.path)))
        .collect()
}

#[test]
fn a_move_into_an_ignored_folder_is_found_however_it_was_made() {
    for (steps, found) in [
        (&["mv text archive/renamed"][..], "text archive/renamed"),
        (&["mv text archive/old; echo fresh > text"], "text archive/old"),
        (&["mv text archive/renamed; echo 51 >> archive/renamed"], "text archive/renamed"),
        (&["mv binary archive; echo more >> archive/binary"], "binary archive/binary"),
        (&["mv binary a", "mv a archive/b", "echo more >> archive/b"], "binary archive/b"),
        (&["cp text archive; mv text renamed"], "text renamed"),
    ] {
        let mut session = Session::new(PROJECT);
        session.agent("mkdir archive");
        steps.iter().for_each(|step| drop(session.agent(step)));
        assert_eq!(moves(&session), [found], "{steps:?}");
        assert_eq!(session.apply().applied.len(), 2, "{steps:?}");
    }
}

#[test]
fn other_content_under_the_same_name_is_no_move() {
    let mut session = Session::new(PROJECT);
    session.agent("rm text; mkdir archive; echo other > archive/text; seq 900 999 > new");
    assert_eq!(session.changes(), ["A new", "D text"]);
    assert_eq!(moves(&session), [""; 0]);
}

#[test]
fn a_move_into_a_folder_that_is_not_saved_holds_apply_up() {
    let mut session = Session::new(PROJECT);
    session.agent("mkdir -p target/deep; mv text target/deep/renamed; rm binary");
    assert_eq!(refusals(&session.apply()), [("text", RefusalCause::Apart(Apart::IgnoredCopy))]);
}

#[test]
fn neither_end_is_applied_or_undone_alone() {
    let mut session = Session::new(PROJECT);
    session.agent("mv text moved; echo two > binary");
    let originals = snapshot(&session.project);
    for (end, other) in [("text", "moved"), ("moved", "text")] {
        let report = session.apply_only(&[end, "binary"]).unwrap();
        assert_eq!(refusals(&report), [(end, RefusalCause::GoesWith(other.into()))]);
        assert_eq!(snapshot(&session.project), originals);
    }

    let applied = session.apply();
    session.person("echo mine > text");
    let undone = session.undo(&applied).unwrap();
    assert_eq!(
        refusals(&undone),
        [
            ("moved", RefusalCause::GoesWith("text".into())),
            ("text", RefusalCause::ChangedSinceApply)
        ]
    );
    assert_eq!(
        [session.original("moved"), session.original("binary")],
        [session.copy("moved"), "\0one".into()]
    );
}

#[test]
fn a_rewind_never_leaves_half_of_an_applied_move_to_take_back() {
    let mut session = Session::new(PROJECT);
    session.person("echo mine >> text");
    session.refresh();
    session.agent("mv text moved");
    session.apply();
    session.rewind(0);
    assert_eq!(session.changes(), [""; 0]);
}

#[test]
fn the_persons_edit_follows_a_moved_file() {
    let mut session = Session::new(PROJECT);
    session.agent(
        "mkdir archive; mv text archive/moved; echo agent >> archive/moved; mv binary renamed",
    );
    session.person(r"(echo mine; seq 50) > text; printf '\0two' > binary");

    assert_eq!(session.refresh().merged, ["renamed", "archive/moved"]);
    assert_eq!(session.apply().applied.len(), 4);
    let merged = session.original("archive/moved");
    assert!(merged.starts_with("mine\n1\n") && merged.ends_with("50\nagent\n"));
    assert_eq!(session.original("renamed"), "\0two");
}

#[test]
fn an_ignored_copy_from_before_the_deletion_is_neither_written_nor_overlooked() {
    let mut session = Session::new(PROJECT);
    session.agent("mkdir archive; cp text archive; echo secret >> archive/text");
    session.agent("rm text");
    assert_eq!(refusals(&session.apply()), [("text", RefusalCause::Apart(Apart::IgnoredCopy))]);
    assert_eq!(session.apply_only(&["text"]).unwrap().commit_message, "Remove text");
}

#[test]
fn an_edit_with_a_backup_is_no_move() {
    let mut session = Session::new(PROJECT);
    session.agent("sed -i.bak s/50/fifty/ text; cp binary binary.bak; echo more >> binary");
    assert_eq!(moves(&session), [""; 0]);
}

#[test]
fn moves_that_follow_each_other_are_one() {
    let mut session = Session::new("seq 100 110 > current; seq 200 210 > next");
    session.agent("mv current past; mv next current");
    assert_eq!(session.apply_only(&["current", "next"]).unwrap().refused.len(), 2);
    assert_eq!(session.apply().applied.len(), 3);
}

#[test]
fn edited_moves_are_all_found_among_many_files_that_are_alike() {
    let notes = "for n in $(seq 100 129); do (seq 40; echo note $n) > $n; done";
    let mut session = Session::new(&format!("{PROJECT}; {notes}"));
    session.agent(
        "mkdir archive; for n in $(seq 1000); do seq $n $((n + 40)) | tr 0-9 a-j > archive/build-$n; done
         for n in 1??; do mv $n archive/old-$n; echo archived >> archive/old-$n; done",
    );
    assert_eq!(
        moves(&session),
        (100..130).map(|n| format!("{n} archive/old-{n}")).collect::<Vec<_>>()
    );
}
